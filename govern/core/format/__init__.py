"""The models of everything that govern stores."""
