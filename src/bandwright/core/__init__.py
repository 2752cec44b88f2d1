"""Dispatch, the registry of parts, random streams, errors and saved files."""
