"""Weighted supervised learners, which know nothing of bandits."""
