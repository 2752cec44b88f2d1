"""What makes one set of items better than another."""
