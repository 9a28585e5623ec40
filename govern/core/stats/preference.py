"""A win rate with the judge's taste for length taken out.

Pairs are banded by their two lengths, whichever arm wrote which. Within a band, length is taken to add as
much to the log-odds of the longer answer as it takes from the shorter one, so it cancels in the product of
the two odds, which is the square of the arm's own. No curve is fitted, so nothing is extrapolated from
lengths that only ever favour one arm.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import floor, fsum, log2, sqrt
from typing import NamedTuple

from govern.core.stats.distributions import normal_critical
from govern.core.stats.interval import Interval

Lengths = tuple[int, int]
"""Of the arm's answer, and of the one that it was judged against."""

_METHOD = "length-matched Mantel-Haenszel"


class _Band(NamedTuple):
    won_longer: float
    lost_longer: float
    won_shorter: float
    lost_shorter: float


def length_controlled(
    wins: Sequence[float], lengths: Sequence[Lengths], confidence: float, design_effect: float = 1
) -> Interval | None:
    """The win rate at equal length, or None when no pair has a like one with the lengths reversed."""
    z = normal_critical(confidence) * sqrt(design_effect)
    # Bands narrow as items grow, so that the effect of length left inside one stays under the noise.
    bands = _bands(wins, lengths, per_doubling=max(1, round(sqrt(len(wins) / design_effect) / 8)))
    if not bands:
        return None
    won, lost, variance = map(fsum, zip(*map(_evidence, bands), strict=True))
    if not variance:  # Length alone explains every verdict.
        return Interval(0.5, 0.0, 1.0, _METHOD)
    # Sato's (1990) limits, which hold with sparse bands and empty cells, as rates.
    pivot = (z * sqrt(variance) + sqrt(z * z * variance + 4 * won * lost)) / 2
    return Interval(
        sqrt(won) / (sqrt(won) + sqrt(lost)), won / (won + pivot), pivot / (pivot + lost), _METHOD
    )


def _bands(wins: Sequence[float], lengths: Sequence[Lengths], per_doubling: int) -> list[_Band]:
    """The bands that hold both longer and shorter answers, and one for answers of equal length."""
    longer: dict[tuple[int, ...], list[float]] = defaultdict(list)
    shorter: dict[tuple[int, ...], list[float]] = defaultdict(list)
    equal = []
    for win, (ours, theirs) in zip(wins, lengths, strict=True):
        if not 0 <= win <= 1:
            raise ValueError(f"a win lies between 0 and 1, not {win}")
        if ours == theirs:
            equal.append(win)
            continue
        # The gap alone would not do: a lead of 100 over a short answer is worth more than over a long one.
        sizes = abs(ours - theirs), min(ours, theirs) + 1
        band = tuple(floor(per_doubling * log2(size)) for size in sizes)
        (longer if ours > theirs else shorter)[band].append(win)
    bands = [
        _Band(*_record(longer[band]), *_record(shorter[band])) for band in longer.keys() & shorter.keys()
    ]
    if equal:  # Half of each stands on either side.
        won, lost = _record(equal)
        bands.append(_Band(won / 2, lost / 2, won / 2, lost / 2))
    return bands


def _record(wins: Sequence[float]) -> tuple[float, float]:
    won = fsum(wins)
    return won, len(wins) - won


def _evidence(band: _Band) -> tuple[float, float, float]:
    """A band's weight for winning at either length, its weight for losing at either, and their variance."""
    n = fsum(band)
    won, lost = band.won_longer * band.won_shorter / n, band.lost_longer * band.lost_shorter / n
    wins, losses = band.won_longer + band.won_shorter, band.lost_longer + band.lost_shorter
    return won, lost, (won * (losses + 1) + lost * (wins + 1)) / n
