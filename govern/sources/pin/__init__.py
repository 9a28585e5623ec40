"""`govern pin`. It asks the validator and the scorers, so it stands above the rest of this package."""
