"""Bytes, trusted keys and a time in; a verified ledger and its verdict out. Start at `verify.py`.

This package imports nothing else of govern, and touches no disk, clock, process or network.
"""
