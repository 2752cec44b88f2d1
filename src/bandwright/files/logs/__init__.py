"""Logs of past decisions, in tables and in Vowpal Wabbit's formats, as pieces of events."""
