"""Prints reports and findings as text, Markdown, JUnit or CSV."""
