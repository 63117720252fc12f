"""Least squares: the fast paths that work from the triangular factor of [1 X y] alone."""
