"""The search's engine for k nearest neighbours."""
