"""Errors, findings, digests and file writes that every layer uses."""
