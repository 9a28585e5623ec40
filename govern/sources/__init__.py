"""Hub facts, pinned files, items, selection and overlap."""
