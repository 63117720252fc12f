"""Generalised linear models: their losses, their fits, and the exact search among them."""
