"""The few distribution functions that the intervals need."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from math import erfc, exp, lgamma, log, log1p, sqrt
from statistics import NormalDist

_HALVINGS = 52  # The bits of a float.


def crossing(reached: Callable[[float], bool], low: float, high: float) -> float:
    """Where `reached`, false at `low` and true at `high`, turns true. Neither end is evaluated."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if middle in (low, high):
            break
        if reached(middle):
            high = middle
        else:
            low = middle
    return (low + high) / 2


def error_rate(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"a confidence lies between 0 and 1, not {confidence}")
    return 1 - confidence


def normal_cdf(z: float) -> float:
    return erfc(-z / sqrt(2)) / 2


def normal_critical(confidence: float) -> float:
    """The half-width of a two-sided normal interval, in standard errors."""
    return -NormalDist().inv_cdf(error_rate(confidence) / 2)


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function."""
    if x <= 0:
        return 0.0
    if x >= 1:
        return 1.0
    density = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x))
    # The fraction converges quickly only below the mean, so the other side is mirrored.
    if x < (a + 1) / (a + b + 2):
        return density / (a * _beta_fraction(x, a, b))
    return 1 - density / (b * _beta_fraction(1 - x, b, a))


def _beta_fraction(x: float, a: float, b: float) -> float:
    """The continued fraction of DLMF 8.17.22, by Lentz's method."""
    value, above, below = 1.0, 1.0, 0.0
    for step in count(1):
        m = step // 2
        term = (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) * x / ((a + step - 1) * (a + step))
        above = (1 + term / above) or 1e-300
        below = 1 / ((1 + term * below) or 1e-300)
        value *= above * below
        if not abs(above * below - 1) > 1e-15:
            break
    return value


def binomial_at_least(successes: float, n: float, rate: float) -> float:
    """The chance of `successes` or more in `n` trials, interpolated between whole numbers."""
    if successes <= 0:
        return 1.0
    if successes > n:
        return 0.0
    return beta_cdf(rate, successes, n - successes + 1)


def t_above(t: float, freedom: int) -> float:
    """The chance that Student's t exceeds `t`."""
    tail = beta_cdf(freedom / (freedom + t * t), freedom / 2, 0.5) / 2
    return tail if t > 0 else 1 - tail


@lru_cache
def t_critical(confidence: float, freedom: int) -> float:
    """The half-width of a two-sided t interval, in standard errors."""
    tail = error_rate(confidence) / 2
    # Searched on a log scale: with one degree of freedom it can run to millions.
    return exp(crossing(lambda size: t_above(exp(size), freedom) < tail, -40, 40))
