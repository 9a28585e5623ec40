"""The tables that single commands print."""
