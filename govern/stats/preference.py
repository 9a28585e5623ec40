"""A win rate with the judge's taste for length taken out.

Pairs are banded by the size of their length gap. Within a band, length is taken to add as much to the
log-odds of a longer answer as it takes from a shorter one, and what is common to both is the arm's own
merit. No curve is assumed, so nothing is extrapolated from gaps that only ever favour one arm.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import frexp, fsum, sqrt
from typing import NamedTuple

from govern.stats.distributions import crossing, normal_critical
from govern.stats.interval import Interval

_METHOD = "length-matched score"


class _Band(NamedTuple):
    longer: float
    longer_wins: float
    shorter: float
    shorter_wins: float

    @property
    def possible_wins(self) -> tuple[float, float]:
        """The range of `longer_wins` that leaves the apparent effect of length as it is."""
        lead = self.longer_wins - self.shorter_wins
        return max(0.0, lead), min(self.longer, self.shorter + lead)


def length_controlled(
    wins: Sequence[float], length_differences: Sequence[float], confidence: float
) -> Interval | None:
    """The win rate at equal length, or None where merit and length cannot be told apart.

    That is so when no longer answer has a shorter counterpart with a similar gap.
    """
    z = normal_critical(confidence)
    matched = _bands(wins, length_differences)
    if not matched:
        return None
    bands = [band for band in matched if band.possible_wins[1] - band.possible_wins[0] > 1e-9]
    if not bands:  # Length alone explains every verdict.
        return Interval(0.5, 0.0, 1.0, _METHOD)
    value = round(crossing(lambda rate: _score(bands, rate) < 0, 0, 1), 12)
    low = crossing(lambda rate: _score(bands, rate) < z, 0, value)
    high = crossing(lambda rate: _score(bands, rate) < -z, value, 1)
    return Interval(value, low, high, _METHOD)


def _bands(wins: Sequence[float], length_differences: Sequence[float]) -> list[_Band]:
    """Gaps within a factor of two share a band; a band needs both longer and shorter answers."""
    longer: dict[int, list[float]] = defaultdict(list)
    shorter: dict[int, list[float]] = defaultdict(list)
    equal = []
    for win, gap in zip(wins, length_differences, strict=True):
        if not 0 <= win <= 1:
            raise ValueError(f"a win lies between 0 and 1, not {win}")
        if gap == 0:
            equal.append(win)
        else:
            (longer if gap > 0 else shorter)[frexp(gap)[1]].append(win)
    bands = [
        _Band(len(longer[size]), fsum(longer[size]), len(shorter[size]), fsum(shorter[size]))
        for size in sorted(longer.keys() & shorter.keys())
    ]
    if equal:  # Split evenly over both sides, they give Wilson's interval when they stand alone.
        bands.append(_Band(len(equal) / 2, fsum(equal) / 2, len(equal) / 2, fsum(equal) / 2))
    return bands


def _score(bands: Sequence[_Band], rate: float) -> float:
    """By how many standard errors the wins exceed those expected at this controlled rate."""
    fits = [_fit(band, rate) for band in bands]
    return fsum(excess for excess, _ in fits) / sqrt(fsum(variance for _, variance in fits))


def _fit(band: _Band, rate: float) -> tuple[float, float]:
    """A band's excess wins and their variance, with the effect of length fitted (Cornfield's method)."""

    def cells(wins: float) -> tuple[float, float, float, float]:
        shorter_wins = wins - (band.longer_wins - band.shorter_wins)
        return wins, shorter_wins, band.longer - wins, band.shorter - shorter_wins

    def enough(wins: float) -> bool:
        won_long, won_short, lost_long, lost_short = cells(wins)
        return won_long * won_short * (1 - rate) ** 2 > lost_long * lost_short * rate**2

    expected = crossing(enough, *band.possible_wins)
    return band.longer_wins - expected, 1 / fsum(1 / max(cell, 1e-30) for cell in cells(expected))
