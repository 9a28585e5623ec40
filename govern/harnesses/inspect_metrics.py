"""Finds the scores of Inspect whose metrics give their values another meaning."""

from collections.abc import Iterator
from typing import Any

CONVERTED = "its metric has its own `to_float`, so a value may not mean what it does by default"
_CONVERSIONS = {"to_float", "value_to_float"}


def converted(scorer: str, metrics: Any) -> Iterator[str]:
    """Patterns for the names of those scores. `metrics` are the scorer's, as a log's header holds them."""
    for entry in metrics if isinstance(metrics, list) else [metrics or {}]:
        if not isinstance(entry.get("name"), str):  # The metrics for each part of a dictionary.
            yield from (name for part, own in entry.items() for name in converted(f"{scorer}/{part}", own))
        elif any((entry.get("options") or {}).get(key) for key in _CONVERSIONS):
            yield scorer
