"""Stores a search's work as it goes, and gives it back."""
