"""Learners that wrap the models of other libraries. They run in Python."""
