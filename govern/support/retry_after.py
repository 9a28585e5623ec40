"""Reads how long a server asks its caller to wait."""

import math
from collections.abc import Mapping


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that a server asks to be left alone, or None if it does not say."""
    from email.utils import mktime_tz, parsedate_tz  # Slow to import.

    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(header, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0.0, mktime_tz(date) - now) if date else None
    except (ValueError, OverflowError):
        return None
