"""Decide before you look, and let anyone check that you did."""
