"""Rule scorers and model judges behind one interface."""
