"""Poisson regression with absorbed effects, which are profiled out of every fit."""
