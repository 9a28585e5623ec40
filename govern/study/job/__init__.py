"""The work of an attempt, in a folder that needs no key, git or network."""
