"""Proposes the points of each generation. Knows no estimators."""
