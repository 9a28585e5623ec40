"""Pure statistical functions, on the standard library alone."""
