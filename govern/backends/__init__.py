"""Ways to get responses, behind one interface."""
