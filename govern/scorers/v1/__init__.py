"""Version 1 of the rule scorers, for the studies that were frozen with it. No score here may change."""
