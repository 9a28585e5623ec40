"""Gaffke's interval for the mean of bounded scores, which holds at any sample size.

Each end adds one imagined item with the worst possible score, gives all items random (flat Dirichlet)
weights, and takes a quantile of the weighted mean. On pass/fail scores that is Clopper-Pearson; on paired
ones it leaves out zero when the exact McNemar test does. The quantile comes from a saddlepoint formula,
so nothing is sampled.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import copysign, fsum, log, log1p, sqrt

from govern.core.stats.distributions import crossing, error_rate, normal_cdf

# How many clusters have each (summed score, number of parts). A lone item is a cluster of one part.
Tally = Mapping[tuple[float, float], int]

_ROUNDING = 1e-9


def tally(amounts: Sequence[float], totals: Sequence[float] | None, worst: float) -> Tally:
    """Count equal clusters, checking that each part can have scored between `worst` and 1."""
    sizes = [1.0] * len(amounts) if totals is None else totals
    clusters = Counter(zip(amounts, sizes, strict=True))
    for amount, size in clusters:
        if not worst * size - _ROUNDING <= amount <= size + _ROUNDING:
            raise ValueError(f"a score of {amount} is out of range for {size} part(s)")
    filled = {cluster: times for cluster, times in sorted(clusters.items()) if cluster[1] > 0}
    if not filled:
        raise ValueError("an interval needs at least one item")
    return filled


def bounds(clusters: Tally, worst: float, confidence: float) -> tuple[float, float, float]:
    """The mean score per part and its two-sided bounds, for scores between `worst` and 1."""
    tail = error_rate(confidence) / 2
    mirrored = {(-amount, size): times for (amount, size), times in clusters.items()}
    summed = fsum(amount * times for (amount, _), times in clusters.items())
    value = min(1.0, max(worst, summed / fsum(size * times for (_, size), times in clusters.items())))
    low = crossing(lambda mean: p_value(clusters, mean, worst) > tail, worst, value)
    high = -crossing(lambda mean: p_value(mirrored, mean, -1.0) > tail, -1.0, -value)
    return value, low, high + 0.0  # Adding zero turns -0.0 into 0.0.


def p_value(clusters: Tally, mean: float, worst: float) -> float:
    """One-sided: small when the true mean is surely above `mean`."""
    gaps = [(amount - mean * size, times) for (amount, size), times in clusters.items() if times]
    gaps.append(((worst - mean) * max(size for _, size in clusters), 1))
    least, most = min(gaps)[0], max(gaps)[0]
    if most <= 0:
        return 1.0
    if least >= 0:
        return 0.0
    tilt, curvature = _saddlepoint(gaps, 1 / least, 1 / most)
    root = copysign(sqrt(max(0.0, 2 * fsum(times * log1p(-tilt * gap) for gap, times in gaps))), tilt)
    if abs(root) < 1e-4:  # The correction below is 0/0 at the centre.
        return 0.5
    return normal_cdf(root + log(tilt * sqrt(curvature) / root) / root)  # Barndorff-Nielsen's r*.


def _saddlepoint(gaps: Sequence[tuple[float, int]], low: float, high: float) -> tuple[float, float]:
    """The tilt at which the weighted gaps balance, and the curvature there, by bracketed Newton steps."""
    tilt = 0.0
    while True:
        slope = curvature = 0.0
        for gap, times in gaps:
            tilted = gap / (1 - tilt * gap)
            slope += times * tilted
            curvature += times * tilted * tilted
        if slope * slope <= 1e-20 * curvature:
            return tilt, curvature
        low, high = (low, tilt) if slope > 0 else (tilt, high)
        step = tilt - slope / curvature
        # The bracket starts at two poles, which a step must keep well clear of.
        step = min(max(step, tilt + 0.9 * (low - tilt)), tilt + 0.9 * (high - tilt))
        if not low < step < high:
            return tilt, curvature
        tilt = step
