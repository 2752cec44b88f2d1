"""Ensemble selection from a library of calibrated batch models."""
