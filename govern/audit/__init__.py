"""Checks a ledger against its surroundings: git's history, today's files, other studies, and a replay."""
