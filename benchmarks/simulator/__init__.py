"""Attacks the whole analysis with models that are just on the wrong side of a rule."""
