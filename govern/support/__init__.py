"""Errors, file writes and wording that every package but the core uses."""
