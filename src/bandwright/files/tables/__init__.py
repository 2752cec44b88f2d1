"""Tables: their cells as the file holds them, and the column types that those cells show."""
