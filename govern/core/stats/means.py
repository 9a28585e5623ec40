"""Intervals for scores that have no bounds. Each is None where the spread cannot be estimated."""

from collections.abc import Sequence
from math import fsum, inf, sqrt

from govern.core.stats.distributions import t_above, t_critical
from govern.core.stats.interval import Interval


def mean(values: Sequence[float], confidence: float) -> Interval | None:
    if not values:
        return None
    value, residuals = _linearised(values, [1.0] * len(values))
    return _interval(value, residuals, abs(value), confidence, "Student's t")


def mean_p_value(values: Sequence[float]) -> float | None:
    """One-sided: small when the true mean is surely above zero."""
    if not values:
        return None
    value, residuals = _linearised(values, [1.0] * len(values))
    error = _standard_error(residuals, abs(value))
    return None if error is None else t_above(value / error, len(values) - 1)


def ratio(amounts: Sequence[float], totals: Sequence[float], confidence: float) -> Interval | None:
    """Summed amounts over summed totals, such as bits per byte, with the item as the unit."""
    if not any(totals):
        return None
    value, residuals = _linearised(amounts, totals)
    return _interval(value, residuals, abs(value), confidence, "jackknife")


def ratio_difference(
    amounts_a: Sequence[float],
    totals_a: Sequence[float],
    amounts_b: Sequence[float],
    totals_b: Sequence[float],
    confidence: float,
) -> Interval | None:
    """Ratio a less ratio b, on the same items in the same order."""
    if not (any(totals_a) and any(totals_b)):
        return None
    a, residuals_a = _linearised(amounts_a, totals_a)
    b, residuals_b = _linearised(amounts_b, totals_b)
    residuals = [left - right for left, right in zip(residuals_a, residuals_b, strict=True)]
    return _interval(a - b, residuals, abs(a) + abs(b), confidence, "paired jackknife")


def _linearised(amounts: Sequence[float], totals: Sequence[float]) -> tuple[float, list[float]]:
    """A ratio of sums, and how far leaving out each item would move it.

    Dividing by the other items' total, not by all, allows for a long item pulling the ratio to itself.
    """
    whole = fsum(totals)
    value = fsum(amounts) / whole
    return value, [
        (amount - value * total) / (whole - total) if total < whole else inf
        for amount, total in zip(amounts, totals, strict=True)
    ]


def _standard_error(residuals: Sequence[float], magnitude: float) -> float | None:
    n = len(residuals)
    if n < 2:
        return None
    error = sqrt(fsum(residual * residual for residual in residuals) * (n - 1) / n)
    # Rounding alone must not pass for a spread: it would give an interval of no width.
    return error if 1e-12 * magnitude < error < inf else None


def _interval(
    value: float, residuals: Sequence[float], magnitude: float, confidence: float, method: str
) -> Interval | None:
    error = _standard_error(residuals, magnitude)
    if error is None:
        return None
    reach = t_critical(confidence, len(residuals) - 1) * error
    return Interval(value, value - reach, value + reach, method)
