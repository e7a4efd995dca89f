"""A task in, its results out: the work that is done on a worker."""
