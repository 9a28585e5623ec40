"""Finds shared content: equal, contained or nearly equal. Every search is exact."""

from govern.sources.overlap.cells import flatten
from govern.sources.overlap.scan import Matches, compare_pools, scan_training
from govern.sources.overlap.words import normalise

__all__ = ["Matches", "compare_pools", "flatten", "normalise", "scan_training"]
