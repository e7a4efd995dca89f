"""Support vector machines: one decomposition loop, its solvers, and its two users."""
