"""The models of every file that people write, and YAML with line numbers."""
