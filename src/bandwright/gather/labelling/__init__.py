"""Active learning: which rows are worth a label."""
