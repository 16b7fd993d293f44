"""A two-link arm that moves in a plane."""
