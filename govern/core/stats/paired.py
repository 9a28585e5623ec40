"""Comparisons of two arms on the same items."""

from collections.abc import Sequence

from govern.core.stats import bounded
from govern.core.stats.distributions import binomial_at_least
from govern.core.stats.interval import Interval


def paired(
    differences: Sequence[float], confidence: float, totals: Sequence[float] | None = None
) -> Interval:
    """The mean of per-item differences in [-1, 1].

    With `totals`, each entry is a cluster's summed difference over that many parts.
    """
    clusters = bounded.tally(differences, totals, worst=-1)
    method = "paired Gaffke" if all(size == 1 for _, size in clusters) else "paired, clustered Gaffke"
    return Interval(*bounded.bounds(clusters, -1.0, confidence), method)


def mcnemar(broke: int, mended: int) -> float:
    """The exact two-sided p-value that items are as likely to break as to mend."""
    return min(1.0, 2 * binomial_at_least(max(broke, mended), broke + mended, 0.5))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted = [0.0] * len(p_values)
    largest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        largest = max(largest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, largest)
    return adjusted
