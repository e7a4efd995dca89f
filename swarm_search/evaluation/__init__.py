"""Scores candidates on folds. It knows nothing of swarms."""
