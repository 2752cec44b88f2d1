"""Reductions turn bandit feedback into examples for a learner. With its learner, one is a model."""
