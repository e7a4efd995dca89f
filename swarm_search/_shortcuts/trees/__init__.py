"""Compiled trees, forests and boosting."""
