"""Runs a model folder with transformers."""
