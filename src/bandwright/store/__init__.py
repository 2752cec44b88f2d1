"""The decision service's log and models, in SQLite or PostgreSQL. docs/store.md has the format."""
