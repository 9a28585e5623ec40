"""A workspace's files: YAML with positions, on disk or in git's index."""
