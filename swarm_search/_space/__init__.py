"""The user's ``param_grid``: checked, and laid out as a unit cube."""
