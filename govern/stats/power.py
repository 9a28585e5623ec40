"""What a rule can show with a given number of items, worked out on the intervals that will judge it.

`instability` is the chance that one item's verdict differs between two runs of the same model. It is
modelled as twice that share of items being a coin toss on every repeat, and the rest never changing.
"""

from bisect import bisect_left
from collections.abc import Callable
from math import ceil, exp, fsum, lgamma, log, log1p, sqrt
from statistics import NormalDist

from govern.stats import bounded
from govern.stats.distributions import binomial_at_least, error_rate, normal_critical
from govern.stats.rates import gate_interval

_MOST_ITEMS = 2**24  # Past this, a search for power gives up.
_MOST_PERFECT_ITEMS = 2**40
_MOST_COUNTS = 64  # A binomial with more likely counts than this is read at even steps.


def fewest_items(threshold: float, *, at_least: bool, paired: bool, confidence: float) -> int | None:
    """The fewest items with which a perfect result passes, or None if no number is enough.

    For a paired rule that is two equal arms where the threshold allows it, and else every item mended.
    """

    def passes(n: int) -> bool:
        if paired:
            floor = threshold if at_least else -threshold
            return bounded.bounds({(0 if floor < 0 else 1, 1): n}, -1.0, confidence)[1] >= floor
        if at_least:
            return gate_interval(n, n, confidence).low >= threshold
        return gate_interval(0, n, confidence).high <= threshold

    return _fewest(passes, _MOST_PERFECT_ITEMS)


def items_needed(chance: Callable[[int], float], target: float = 0.8) -> int | None:
    """A number of items at which `chance(n)` reaches the target and one fewer does not; None if out of reach.

    Counts are whole, so the chance rises in a sawtooth: a few more or fewer items can land on either side.
    """
    return _fewest(lambda n: chance(n) >= target, _MOST_ITEMS)


def rate_chance(
    rate: float, n: int, confidence: float, *, at_least: float | None = None, at_most: float | None = None
) -> float:
    """The chance that a rule on one arm passes, if its true rate is `rate`."""
    _check_share("rate", rate)
    counts = range(n + 1)
    first, beyond = 0, n + 1
    if at_least is not None:
        first = bisect_left(counts, True, key=lambda k: gate_interval(k, n, confidence).low >= at_least)
    if at_most is not None:
        beyond = bisect_left(counts, True, key=lambda k: gate_interval(k, n, confidence).high > at_most)
    return max(0.0, binomial_at_least(first, n, rate) - binomial_at_least(beyond, n, rate))


def paired_chance(
    difference: float,
    discordance: float,
    n: int,
    confidence: float,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> float:
    """The chance that a paired rule passes, if the arms truly disagree on a share `discordance` of items."""
    _check_share("discordance", discordance)
    if not abs(difference) <= discordance:
        raise ValueError(f"arms that differ by {difference} must disagree on at least that share of items")
    upward = (1 + difference / discordance) / 2 if discordance else 0.5

    def chance(changed: int) -> float:
        first = 0 if at_least is None else _fewest_mended(changed, n, at_least, confidence)
        last = changed if at_most is None else changed - _fewest_mended(changed, n, -at_most, confidence)
        return max(
            0.0, binomial_at_least(first, changed, upward) - binomial_at_least(last + 1, changed, upward)
        )

    return _expected(chance, n, discordance)


def flips_none_chance(instability: float, n: int, repeats: int) -> float:
    """The chance that an unchanged model passes `flips: none`."""
    return (1 - _breaks(instability, repeats)) ** n


def flips_noise_chance(instability: float, n: int, repeats: int) -> float:
    """The chance that an unchanged model passes `flips: noise`."""
    breaks = _breaks(instability, repeats)
    wavers = _tossed(instability) * (1 - 2 * 0.5**repeats)
    if not breaks:
        return 1.0
    # No item both breaks and wavers in the baseline, so a pass is half or more of them wavering.
    share = wavers / (wavers + breaks)
    return _expected(lambda either: binomial_at_least(ceil(either / 2), either, share), n, wavers + breaks)


def max_failures_chance(allowed: int, failure_rate: float, instability: float, n: int, repeats: int) -> float:
    """The chance that at most `allowed` items are wrong in any repeat, at this failure rate per response."""
    _check_share("failure rate", failure_rate)
    tossed = _tossed(instability)
    ever_wrong = max(0.0, failure_rate - tossed / 2) + tossed * (1 - 0.5**repeats)
    return 1 - binomial_at_least(allowed + 1, n, min(1.0, ever_wrong))


def unpaired_items(rate: float, difference: float, confidence: float, target: float = 0.8) -> int | None:
    """Items per arm to tell `rate` from `rate + difference` when the arms share none; None if equal."""
    other = rate + difference
    _check_share("rate", rate)
    _check_share("rate plus difference", other)
    if not difference:
        return None
    between = (rate + other) / 2
    if_equal = normal_critical(confidence) * sqrt(2 * between * (1 - between))
    if_apart = NormalDist().inv_cdf(target) * sqrt(rate * (1 - rate) + other * (1 - other))
    return ceil(((if_equal + if_apart) / difference) ** 2)


def zero_failure_bound(n: int, confidence: float) -> float:
    """The highest failure rate that `n` clean items leave open (exact, one-sided)."""
    return 1 - exp(log(error_rate(confidence)) / n)


def _fewest(enough: Callable[[int], bool], limit: int) -> int | None:
    n = 1
    while not enough(n):
        if n >= limit:
            return None
        n *= 2
    return bisect_left(range(n), True, lo=n // 2 + 1, key=enough)


def _fewest_mended(changed: int, n: int, floor: float, confidence: float) -> int:
    """How many of the changed items must be mended to clear `floor`; one more than all if none will do."""
    tail = error_rate(confidence) / 2

    def clears(mended: int) -> bool:
        items = {(-1.0, 1.0): changed - mended, (0.0, 1.0): n - changed, (1.0, 1.0): mended}
        return bounded.p_value(items, floor, -1.0) <= tail

    return bisect_left(range(changed + 1), True, key=clears)


def _expected(outcome: Callable[[int], float], n: int, rate: float) -> float:
    """The mean outcome of a binomial count."""
    if rate in (0, 1):
        return outcome(round(n * rate))
    reach = 5 * sqrt(n * rate * (1 - rate)) + 5
    first, last = max(0, int(n * rate - reach)), min(n, int(n * rate + reach))
    step = ceil((last - first + 1) / _MOST_COUNTS) | 1  # Odd, so that even and odd counts both take part.
    weights = {
        k: exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(rate) + (n - k) * log1p(-rate))
        for k in range(first, last + 1, step)
    }
    return fsum(weight * outcome(k) for k, weight in weights.items()) / fsum(weights.values())


def _breaks(instability: float, repeats: int) -> float:
    """The chance that an item is right in every repeat of the baseline, and not of its twin."""
    return _tossed(instability) * 0.5**repeats * (1 - 0.5**repeats)


def _tossed(instability: float) -> float:
    _check_share("instability", instability)
    return min(1.0, 2 * instability)


def _check_share(name: str, share: float) -> None:
    if not 0 <= share <= 1:
        raise ValueError(f"the {name} lies between 0 and 1, not {share}")
