"""An estimate with its uncertainty."""

from typing import NamedTuple


class Interval(NamedTuple):
    value: float
    low: float
    high: float
    method: str  # A short name, shown in reports.
