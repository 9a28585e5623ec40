"""The chance that a rule on a rate or on a paired difference passes.

Each independent unit is one pass or fail, and in a pair it goes up, goes down or stays. The chance is summed
over the counts that clear the rule's own interval. A calibration is a matter of luck too, so that sum is
averaged over an even spread of the results that the scorer could get on its labelled examples.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import ceil, exp, fsum, hypot, inf, lgamma, log, log1p, prod, sqrt
from statistics import fmean
from typing import NamedTuple

from govern.core.analysis.qualification import ROUNDING
from govern.core.stats import bounded
from govern.core.stats.correction import margin, split_margin
from govern.core.stats.distributions import binomial_at_least, error_rate
from govern.core.stats.interval import Interval
from govern.core.stats.rates import gate_interval

_MOST_COUNTS = 64  # A binomial with more likely counts than this is read at even steps.
_POINTS, _STRIDE = 89, 55  # Neighbouring Fibonacci numbers spread points evenly over a square.


class Units(NamedTuple):
    """Equal, independent units that tell as much as the drawn items do."""

    number: int
    largest: float = 1.0  # The most that one item of the pool could weigh, in units.
    unseen: float = 0.0  # The share of the pool in strata that have no drawn item.
    is_plain: bool = True  # Without weights, parts or clusters, one arm's rate gets Wilson's interval.


class Judge(NamedTuple):
    """A scorer's true error rates, and the labelled examples that will measure them."""

    sensitivity: float
    specificity: float
    positives: int
    negatives: int

    @property
    def skill(self) -> float:
        """The share of a true difference that the scorer shows."""
        return self.sensitivity + self.specificity - 1

    def shows(self, rate: float) -> float:
        return min(1.0, max(0.0, rate * self.skill + 1 - self.specificity))


class Truth(NamedTuple):
    """The rate or the difference that the scorer would show on endless items."""

    value: float
    discordance: float = 0.0  # For a difference, the share of items on which the two verdicts differ.
    unusable: float = 0.0  # How far the value moves when responses without an answer count against the rule.


class _Measured(NamedTuple):
    """One result of a calibration."""

    sensitivity: Interval
    alarms: Interval

    def mirrored(self) -> "_Measured":
        """With the two labels exchanged."""
        return _Measured(*(Interval(1 - one.value, 1 - one.high, 1 - one.low, "") for one in reversed(self)))


@dataclass(frozen=True)
class Bound:
    """A rule's thresholds, and how they are judged."""

    at_least: float | None
    at_most: float | None
    paired: bool
    confidence: float
    on_estimate: bool = False
    standing_level: float | None = None  # As in the plan.

    def chance(self, truth: Truth, slices: Mapping[Units, int], judge: Judge | None = None) -> float:
        """The chance that it holds, as judged and as corrected, in all of so many slices of each size."""
        if self.paired and not abs(truth.value) <= truth.discordance + ROUNDING:
            raise ValueError(
                f"arms that differ by {truth.value:g} must disagree on at least that share of items"
            )
        if not all(units.number for units in slices) or (judge and not (judge.positives and judge.negatives)):
            return 0.0
        results = _calibrations(judge, self.confidence) if judge else [None]
        return fmean(
            prod(
                self._chance(self._with_unusable(truth), units, measured, index * sqrt(2) % 1) ** times
                for units, times in slices.items()
            )
            for index, measured in enumerate(results)
        )

    def is_reachable(self, units: Units, judge: Judge | None = None, *, equal_arms: bool = True) -> bool:
        """Whether a perfect result passes, if the scorer is right about every example.

        With `equal_arms`, the perfect result for a margin is that the two arms agree on every item.
        """
        if not units.number or (judge and not (judge.positives and judge.negatives)):
            return False
        measured = judge and _Measured(
            _share(judge.positives, judge.positives, self.confidence),
            _share(0, judge.negatives, self.confidence),
        )
        return all(
            side.holds(0 if equal_arms and self.paired and side.floor < 0 else units.number, 0)
            for side in self._sides(units, measured)
            if side
        )

    def _with_unusable(self, truth: Truth) -> Truth:
        """With its unusable responses counted against the nearer threshold."""
        least = -inf if self.at_least is None else self.at_least
        most = inf if self.at_most is None else self.at_most
        value = truth.value + (
            truth.unusable if most - truth.value < truth.value - least else -truth.unusable
        )
        return Truth(min(1.0, max(-1.0 * self.paired, value)), min(1.0, truth.discordance + truth.unusable))

    def _chance(self, truth: Truth, units: Units, measured: _Measured | None, spot: float) -> float:
        # The rarer kind of change is enumerated and the commoner summed exactly, so a loss is mirrored.
        n, (lower, upper) = units.number, self._sides(units, measured)[:: -1 if truth.value < 0 else 1]
        rarer = max(0.0, truth.discordance - abs(truth.value)) / 2 if self.paired else 0.0
        commoner = min(1.0, (abs(truth.value) + rarer) / (1 - rarer))

        def given(down: int) -> float:
            def is_too_many(up: int) -> bool:
                return bool(upper and not (upper.holds(down, up) if self.paired else upper.holds(n - up, 0)))

            ups = _likely_range(n - down, commoner)
            first = bisect_left(ups, True, key=lambda up: not lower or lower.holds(up, down))
            beyond = bisect_left(ups, True, lo=first, key=is_too_many)
            reached = [
                1.0 if at == 0 else 0.0 if at == len(ups) else binomial_at_least(ups[at], n - down, commoner)
                for at in (first, beyond)
            ]
            return reached[0] - reached[1]

        # Each result of a calibration tries two other counts, so that together they cover the range.
        downs = Counter(_quantiles(n, rarer, [spot, 1 - spot])) if measured else likely_counts(n, rarer)
        return fsum(weight * given(down) for down, weight in downs.items()) / fsum(downs.values())

    def _sides(self, units: Units, measured: _Measured | None) -> list["_Floor | None"]:
        """The lower and the upper side. An `at_most` is an `at_least` on the opposite outcome."""
        whole, mirrored = 0 if self.paired else 1, measured and measured.mirrored()
        return [
            None if self.at_least is None else _Floor(self, self.at_least, units, measured),
            None if self.at_most is None else _Floor(self, whole - self.at_most, units, mirrored),
        ]


@dataclass(frozen=True)
class _Floor:
    """One side of a bound, for one slice and one result of the calibration."""

    bound: Bound
    floor: float
    units: Units
    measured: _Measured | None

    def holds(self, up: int, down: int) -> bool:
        if self.measured and not self._holds_corrected(up, down, *self.measured):
            return False
        if self.bound.on_estimate:
            return (up - down) / self.units.number >= self.floor - ROUNDING
        if self.units.is_plain and not self.bound.paired:
            return (
                _plain_low(up, self.units.number, self.bound.confidence, self.bound.standing_level)
                >= self.floor - ROUNDING
            )
        return self._clears(up, down, self.floor, sides=1 if self.bound.standing_level else 2)

    @property
    def _worst(self) -> float:
        return -1.0 if self.bound.paired else 0.0

    def _holds_corrected(self, up: int, down: int, sensitivity: Interval, alarms: Interval) -> bool:
        """This solves `correction.corrected` for the widest judged interval that would still pass."""
        skill, whole = sensitivity.value - alarms.value, 1 + self._worst
        if skill <= 0 or self.floor <= self._worst:
            return skill > 0
        judged = (up - down) / self.units.number
        lead = min(judged - whole * alarms.value, skill) - self.floor * skill
        if self.bound.on_estimate:
            return lead >= -ROUNDING
        parts = split_margin(sensitivity, self.floor), split_margin(alarms, whole - self.floor)
        lead -= sum(added for added, _ in parts)
        taken = hypot(*(squared for _, squared in parts))
        if lead <= taken or skill <= hypot(margin(sensitivity, -1), margin(alarms, 1)):
            return False
        return self._clears(up, down, judged - sqrt(lead**2 - taken**2))

    def _clears(self, up: int, down: int, floor: float, sides: int = 2) -> bool:
        """Whether Gaffke's interval lies above `floor`, without the cost of finding its end."""
        units, worst = self.units, self._worst
        if floor <= worst:
            return True
        tally = {(-1.0, 1.0): down, (0.0, 1.0): units.number - down - up, (1.0, 1.0): up}
        among_drawn = (floor - units.unseen * worst) / (1 - units.unseen)
        p_value = bounded.p_value({(0.0, units.largest): 0} | tally, among_drawn, worst)
        return p_value <= error_rate(self.bound.confidence) / sides


def likely_counts(n: int, rate: float) -> dict[int, float]:
    """A binomial's counts with their relative chances."""
    if rate in (0, 1):
        return {round(n * rate): 1.0}
    likely = _likely_range(n, rate)
    step = ceil(len(likely) / _MOST_COUNTS) | 1  # Odd, so that even and odd counts both take part.
    return {
        k: exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(rate) + (n - k) * log1p(-rate))
        for k in likely[::step]
    }


def _likely_range(n: int, rate: float) -> range:
    reach = 6 * sqrt(n * rate * (1 - rate)) + 6
    return range(max(0, int(n * rate - reach)), min(n, int(n * rate + reach)) + 1)


@lru_cache
def _cumulative(n: int, rate: float) -> tuple[list[int], list[float]]:
    weights = likely_counts(n, rate)
    return list(weights), list(accumulate(weights.values()))


def _quantiles(n: int, rate: float, shares: list[float]) -> list[int]:
    counts, sums = _cumulative(n, rate)
    return [counts[bisect_left(sums, share * sums[-1])] for share in shares]


def _calibrations(judge: Judge, confidence: float) -> list[_Measured]:
    """Equally likely results of measuring the scorer."""
    shares = [(index + 0.5) / _POINTS for index in range(_POINTS)]
    hits = _quantiles(judge.positives, judge.sensitivity, shares)
    alarms = _quantiles(judge.negatives, 1 - judge.specificity, shares)
    return [
        _Measured(
            _share(hits[index], judge.positives, confidence),
            _share(alarms[index * _STRIDE % _POINTS], judge.negatives, confidence),
        )
        for index in range(_POINTS)
    ]


@lru_cache(maxsize=4096)
def _share(count: int, n: int, confidence: float) -> Interval:
    return Interval(*bounded.bounds({(1.0, 1.0): count, (0.0, 1.0): n - count}, 0.0, confidence), "Gaffke")


@lru_cache(maxsize=4096)
def _plain_low(count: int, n: int, confidence: float, wilson_level: float | None) -> float:
    return gate_interval(count, n, confidence, wilson_level).low
