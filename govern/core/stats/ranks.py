"""Statistics of ranks."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import atanh, cos, exp, fsum, log, pi, sin, sqrt, tanh

from govern.core.stats import bounded
from govern.core.stats.distributions import error_rate, normal_critical
from govern.core.stats.interval import Interval

_NODES = 64


def spearman(xs: Sequence[float], ys: Sequence[float], confidence: float) -> Interval | None:
    """The rank correlation with Bonett and Wright's interval; None under three points or with no order."""
    pairs = list(zip(_centred_ranks(xs), _centred_ranks(ys), strict=True))
    spread = sqrt(fsum(x * x for x, _ in pairs) * fsum(y * y for _, y in pairs))
    n = len(pairs)
    if n < 3 or not spread:
        return None
    value = max(-1.0, min(1.0, fsum(x * y for x, y in pairs) / spread))
    low, high = -1.0, 1.0
    if n > 3:
        # A perfect order would give no width, so it is treated as one swap short of perfect.
        nearly_perfect = 1 - 12 / (n * (n * n - 1))
        centre = max(-nearly_perfect, min(nearly_perfect, value))
        reach = normal_critical(confidence) * sqrt((1 + centre * centre / 2) / (n - 3))
        low, high = tanh(atanh(centre) - reach), tanh(atanh(centre) + reach)
    return Interval(value, min(low, value), max(high, value), "Spearman, Fisher's z")


def _centred_ranks(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [
        (bisect_left(ordered, value) + bisect_right(ordered, value) - len(values)) / 2 for value in values
    ]


def uniformity_p_value(ranks: Sequence[float]) -> float:
    """The Cramér-von Mises test that ranks are uniform on [0, 1].

    Spread each rank at random over its ties and its step first: ranks on a grid are not uniform.
    The large-sample distribution is used, which errs on the quiet side with few ranks.
    """
    if not all(0 <= rank <= 1 for rank in ranks):
        raise ValueError("a rank lies between 0 and 1")
    n = len(ranks)
    if not n:
        return 1.0
    distance = 1 / (12 * n) + fsum((rank - (i + 0.5) / n) ** 2 for i, rank in enumerate(sorted(ranks)))
    if distance < 0.005:  # The series is slow here, and its sum is 1 to ten places.
        return 1.0
    return min(1.0, fsum((-1) ** k * _smirnov_term(distance, k) for k in range(16)))


def _smirnov_term(distance: float, k: int) -> float:
    """One integral of Smirnov's series, on Chebyshev nodes, which absorb the poles at its ends."""
    total = 0.0
    for node in range(_NODES):
        angle = pi * (node + 0.5) / _NODES
        u = pi * (2 * k + 1.5 + cos(angle) / 2)
        total += exp(-distance * u * u / 2) * sin(angle) / sqrt(-u * sin(u))
    return pi * total / _NODES


def distance_from_uniform(ranks: Sequence[float], independent: float, confidence: float) -> Interval:
    """Kolmogorov's distance: the most by which the share of ranks below some x differs from x.

    The interval is the Dvoretzky-Kiefer-Wolfowitz band for that many independent ranks.
    """
    n = len(ranks)
    value = max(max(rank - i / n, (i + 1) / n - rank) for i, rank in enumerate(sorted(ranks)))
    reach = sqrt(log(2 / error_rate(confidence)) / (2 * independent))
    return Interval(value, max(0.0, value - reach), min(1.0, value + reach), "Kolmogorov distance, DKW band")


def bounded_mean(values: Sequence[float], confidence: float) -> Interval:
    """The mean of scores in [0, 1]; narrower than Wilson's interval when they keep away from the ends."""
    return Interval(*bounded.bounds(bounded.tally(values, None, worst=0), 0.0, confidence), "Gaffke")
