"""Analysis 2. A model on the wrong side of a blocking rule passes at most 1 - `confidence` of the time."""
