"""Turns a verified ledger into what a person is told about it."""
