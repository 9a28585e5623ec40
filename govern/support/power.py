"""What a rule can show with a given number of items, worked out on the intervals that will judge it.

`instability` is the chance that one item's verdict differs between two runs of the same model. It is
modelled as twice that share of items being a coin toss on every repeat, and the rest never changing.
A `confidence` of None stands for a rule on the bare estimate.
"""

from bisect import bisect_left
from collections.abc import Callable
from math import ceil, exp, fsum, lgamma, log, log1p, sqrt
from statistics import NormalDist

from govern.core.stats import bounded
from govern.core.stats.distributions import binomial_at_least, error_rate, normal_critical
from govern.core.stats.rates import gate_interval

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
    rate: float,
    n: int,
    confidence: float | None,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> float:
    """The chance that a rule on one arm passes, if its true rate is `rate`."""
    _check_share("rate", rate)

    def ends(k: int) -> tuple[float, float]:
        return (k / n, k / n) if confidence is None else gate_interval(k, n, confidence)[1:3]

    counts = range(n + 1)
    first, beyond = 0, n + 1
    if at_least is not None:
        first = bisect_left(counts, True, key=lambda k: ends(k)[0] >= at_least)
    if at_most is not None:
        beyond = bisect_left(counts, True, key=lambda k: ends(k)[1] > at_most)
    return _between(first, beyond, n, rate)


def paired_chance(
    difference: float,
    discordance: float,
    n: int,
    confidence: float | None,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> float:
    """The chance that a paired rule passes, if the arms truly disagree on a share `discordance` of items."""
    _check_share("discordance", discordance)
    if not abs(difference) <= discordance:
        raise ValueError(f"arms that differ by {difference} must disagree on at least that share of items")
    # The rarer kind of change is enumerated and the commoner summed exactly, so a loss is mirrored.
    sign = 1 if difference >= 0 else -1
    floor, ceiling = (at_least, at_most)[::sign]
    rarer = (discordance - abs(difference)) / 2
    commoner = (discordance - rarer) / (1 - rarer)

    def chance(down: int) -> float:
        ups = range(n - down + 1)
        first, beyond = 0, len(ups)
        if floor is not None:
            first = bisect_left(ups, True, key=lambda up: _clears(down, up, n, sign * floor, confidence))
        if ceiling is not None:
            beyond = bisect_left(
                ups, True, key=lambda up: not _clears(up, down, n, -sign * ceiling, confidence)
            )
        return _between(first, beyond, n - down, commoner)

    return _expected(chance, n, rarer)


def flips_chance(breaking: float, instability: float, n: int, repeats: int, *, noise: bool) -> float:
    """The chance that a flips rule passes for a model that also truly breaks this share of items."""
    _check_share("share of broken items", breaking)
    breaks = min(1.0, _breaks(instability, repeats) + breaking)
    wavers = min(1 - breaks, _tossed(instability) * (1 - 2 * 0.5**repeats)) if noise else 0.0
    if not breaks or not wavers:
        return (1 - breaks) ** n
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


def _clears(down: int, up: int, n: int, floor: float, confidence: float | None) -> bool:
    """Whether the paired interval lies above `floor`, without the cost of finding its end."""
    if confidence is None:
        return (up - down) / n >= floor
    items = {(-1.0, 1.0): down, (0.0, 1.0): n - down - up, (1.0, 1.0): up}
    return bounded.p_value(items, floor, -1.0) <= error_rate(confidence) / 2


def _between(first: int, beyond: int, n: int, rate: float) -> float:
    """The chance that a binomial count is at least `first` and under `beyond`."""
    return max(0.0, binomial_at_least(first, n, rate) - binomial_at_least(beyond, n, rate))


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
