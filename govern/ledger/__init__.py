"""Reads and writes ledgers through files, git, ssh-keygen and timestamp authorities."""
