"""The cases that `everything.py` times, one module for each family of features."""
