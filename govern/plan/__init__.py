"""The steps from a draft to a signed plan."""
