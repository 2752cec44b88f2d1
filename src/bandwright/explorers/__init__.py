"""Explorers turn a model's outlook into a distribution; bounds tell some how far to trust it."""
