"""Values and intervals of scores that have no bounds. Every analysis shares them, so they never change.

`amounts` and `totals` have an entry for each independent unit.
"""

import math
from collections.abc import Sequence

from govern.core.format.figures import Estimate
from govern.core.format.metric import Metric
from govern.core.stats import means
from govern.core.stats.interval import Interval

_LARGEST_EXPONENT = 1000  # Bits per token. Beyond it a perplexity is no float.

Units = tuple[Sequence[float], Sequence[float]]


def as_estimate(interval: Interval | None, value: float | None = None) -> Estimate:
    """With no interval the value stands alone: an error bar that cannot be computed is never zero."""
    if interval is None:
        return Estimate(value=value)
    return Estimate(value=interval.value, low=interval.low, high=interval.high, method=interval.method)


def unbounded_value(metric: Metric, units: Units, confidence: float) -> Estimate:
    amounts, totals = units
    value, interval = math.fsum(amounts) / math.fsum(totals), means.ratio(amounts, totals, confidence)
    if metric.kind != "perplexity":
        return as_estimate(interval, value)
    if interval is not None:
        interval = Interval(
            _perplexity(value), _perplexity(interval.low), _perplexity(interval.high), interval.method
        )
    return as_estimate(interval, _perplexity(value))


def unbounded_difference(metric: Metric, ours: Units, theirs: Units, confidence: float) -> Estimate:
    if metric.kind == "perplexity":
        differences = [a - b for a, b in zip(_linearised(*ours), _linearised(*theirs), strict=True)]
        return as_estimate(means.mean(differences, confidence), math.fsum(differences) / len(differences))
    value = math.fsum(ours[0]) / math.fsum(ours[1]) - math.fsum(theirs[0]) / math.fsum(theirs[1])
    return as_estimate(means.ratio_difference(*ours, *theirs, confidence), value)


def _perplexity(bits_per_token: float) -> float:
    return math.exp2(min(bits_per_token, _LARGEST_EXPONENT))


def _linearised(bits: Sequence[float], tokens: Sequence[float]) -> list[float]:
    """Terms whose mean is the perplexity, and whose variance is its variance by the delta method."""
    rate, mean_tokens = math.fsum(bits) / math.fsum(tokens), math.fsum(tokens) / len(tokens)
    slope = math.log(2) / mean_tokens
    return [
        _perplexity(min(rate, 300)) * (1 + slope * (b - rate * t)) for b, t in zip(bits, tokens, strict=True)
    ]
