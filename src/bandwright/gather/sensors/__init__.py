"""Where to measure a field, and what the measurements say about the rest of it."""
