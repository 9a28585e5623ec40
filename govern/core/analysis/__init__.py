"""Scores to metrics to verdicts. Pure."""
