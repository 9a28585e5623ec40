"""The worst case of the corrected bound: how often it lies wholly under the truth, summed over all outcomes.

Only the upper end is examined, since the lower end is its mirror image.

Usage: python -m benchmarks.correction
"""

import sys
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats

from govern.core.budget import Budget
from govern.core.stats.correction import corrected
from govern.core.stats.paired import paired
from govern.core.stats.ranks import bounded_mean

ATTEMPTS = (1, 27, 1000)
_NEGLIGIBLE = 1e-8  # Outcomes further out than this are not computed, and count as errors.
_EDGE = np.array([0.0005, 0.002, 0.005, 0.01, 0.02, 0.035])
RATES = np.concatenate([[0], _EDGE, np.linspace(0.05, 0.95, 19), 1 - _EDGE[::-1], [1]])


class Sizes(NamedTuple):
    """The samples, and the ranges of true rates that are searched."""

    items: int
    positives: int
    negatives: int
    is_paired: bool = False
    most_truth: float = 1
    least_sensitivity: float = 0
    most_alarms: float = 1


SIZES = (
    Sizes(50, 10, 10),
    Sizes(300, 8, 8),
    Sizes(10, 20, 20),
    Sizes(200, 30, 30, least_sensitivity=0.95, most_alarms=0.02, most_truth=0.3),
    Sizes(1000, 150, 150, least_sensitivity=0.998, most_alarms=0.01, most_truth=0.03),
    Sizes(3000, 1000, 60, least_sensitivity=1, most_alarms=0.02, most_truth=0.03),
    Sizes(30, 1000, 30, least_sensitivity=0.98, most_alarms=0),
    Sizes(12, 10, 10, is_paired=True),
)


class Worst(NamedTuple):
    chance: float
    truth: float
    sensitivity: float
    alarms: float


def worst_case(sizes, confidence):
    sensitivities, alarms = RATES[sizes.least_sensitivity <= RATES], RATES[sizes.most_alarms >= RATES]
    hits, hit_chances = _binomial(sizes.positives, sensitivities)
    false, false_chances = _binomial(sizes.negatives, alarms)
    sensitivity, alarm = sensitivities[:, None], alarms[None, :]
    most_shown = (sizes.most_truth * sensitivity + (1 - sizes.most_truth) * alarm).max()
    flagged = _binomial(sizes.items, np.array([0, max(most_shown, alarms.max())]))[0]
    if sizes.is_paired:
        outcomes = [(up, down) for up in flagged for down in flagged if up + down <= sizes.items]
        judged = [_difference(up, down, sizes.items, confidence) for up, down in outcomes]
        truths = [(ours, theirs) for ours in np.linspace(0, 1, 41) for theirs in (0, 0.05, 0.3, 0.7, 1)]
    else:
        judged = [_rate(count, sizes.items, confidence) for count in flagged]
        truths = [(truth, 0) for truth in np.union1d(RATES, np.linspace(0, 1, 51)) * sizes.most_truth]
    highs = np.ones((len(judged), len(hits), len(false)))
    for (i, seen), (j, hit), (k, wrong) in product(enumerate(judged), enumerate(hits), enumerate(false)):
        errors = _rate(hit, sizes.positives, confidence), _rate(wrong, sizes.negatives, confidence)
        if found := corrected(seen, *errors, paired=sizes.is_paired):
            highs[i, j, k] = found.high
    worst = Worst(0, 0, 0, 0)
    for ours, theirs in truths:
        shown, other = ((rate * sensitivity + (1 - rate) * alarm).clip(0, 1) for rate in (ours, theirs))
        if sizes.is_paired:
            chances = _discordant(np.array(outcomes), sizes.items, shown * (1 - other), other * (1 - shown))
        else:
            chances = stats.binom.pmf(np.array(flagged)[:, None, None], sizes.items, shown)
        holds = hit_chances @ (highs >= ours - theirs - 1e-12) @ false_chances.T
        missed = 1 - (holds * chances).sum(axis=0)
        s, a = np.unravel_index(missed.argmax(), missed.shape)
        worst = max(worst, Worst(missed[s, a], ours - theirs, sensitivities[s], alarms[a]))
    return worst


def _binomial(n, rates):
    """The counts that these rates can give, and each rate's chance of each count."""
    least, most = stats.binom.ppf(_NEGLIGIBLE, n, rates.min()), stats.binom.isf(_NEGLIGIBLE, n, rates.max())
    counts = list(range(max(0, int(least)), int(most) + 1))
    return counts, stats.binom.pmf(counts, n, rates[:, None])


def _discordant(outcomes, n, up, down):
    """The chance of each count of items that only our arm was flagged on, and only the other."""
    ups, downs = (column[:, None, None] for column in outcomes.T)
    among_rest = (down / np.maximum(1 - up, 1e-300)).clip(0, 1)
    return stats.binom.pmf(ups, n, up) * stats.binom.pmf(downs, n - ups, among_rest)


@cache
def _rate(count, n, confidence):
    return bounded_mean([1] * count + [0] * (n - count), confidence)


def _difference(up, down, n, confidence):
    return paired([1] * up + [-1] * down + [0] * (n - up - down), confidence)


def main():
    leaks = 0
    for sizes, attempts in product(SIZES, ATTEMPTS):
        worst = worst_case(sizes, Budget(0.95).divided(attempts).confidence)
        leaks += worst.chance * attempts > 0.05
        print(
            f"{sizes.items:5} {'pairs' if sizes.is_paired else 'items'},",
            f"{sizes.positives:3} + {sizes.negatives:3} examples, {attempts:4} attempts:",
            f"{worst.chance * attempts:6.2%} at a truth of {worst.truth:.4g},",
            f"sensitivity {worst.sensitivity:.4g} and specificity {1 - worst.alarms:.4g}",
            flush=True,
        )
    return bool(leaks)


if __name__ == "__main__":
    sys.exit(main())
