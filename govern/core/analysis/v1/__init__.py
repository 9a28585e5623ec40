"""Analysis 1. Signed results are recomputed with it, so no figure that it gives may ever change."""
