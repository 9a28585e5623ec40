"""An import path of release 0.1, kept for plugins."""
