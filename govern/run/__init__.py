"""Runs a frozen plan or a pilot. The work itself is a job, in a folder that needs no key, git or network."""
