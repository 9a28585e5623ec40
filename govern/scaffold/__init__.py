"""Sets up a new workspace, and the demo."""
