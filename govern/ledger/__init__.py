"""Records, signatures, git and witnesses."""
