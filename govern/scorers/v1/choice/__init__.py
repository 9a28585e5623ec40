"""Version 1 of the multiple-choice scorer."""
