"""How often each interval holds the truth, and the exact worst case of plain rates and differences.

Usage: python -m benchmarks.coverage
"""

import sys
from functools import cache

import numpy as np
from scipy import special, stats

from govern.core.stats import agreement, means, paired, preference, ranks, rates, ratings
from govern.support.bound_power import Bound, Truth, Units

SIZES = (20, 50, 100, 500, 2000)
ARMS = (4, 6, 10, 20, 50)
CONFIDENCE = 0.95
ATTEMPTS = 27
WIDENED = 1 - (1 - CONFIDENCE) / ATTEMPTS
LEAST_COVERAGE = 0.94
MOST_WRONG_PASSES = 0.05

# Each scenario draws a truth and n items, and returns the truth and its interval.


def rate(random, n):
    truth = random.uniform(0.005, 0.995)
    return truth, rates.wilson(int(random.binomial(n, truth)), n, CONFIDENCE)


def paired_difference(random, n):
    broke, mended = random.uniform(0, 0.5, 2) ** 2
    differences = random.choice([-1, 0, 1], n, p=[broke, 1 - broke - mended, mended])
    return mended - broke, paired.paired(differences.tolist(), CONFIDENCE)


def mean(random, n):
    return 16, means.mean(random.gamma(16, 1, n).tolist(), CONFIDENCE)


def texts(random, n):
    """Lengths that spread over a factor of ten, and bits that average one a byte."""
    lengths = random.lognormal(6, 0.6, n)
    return lengths * random.gamma(25, 1 / 25, n), lengths


def bits_per_byte(random, n):
    bits, lengths = texts(random, n)
    return 1, means.ratio(bits.tolist(), lengths.tolist(), CONFIDENCE)


def bits_difference(random, n):
    bits, lengths = texts(random, n)
    fewer, sizes = bits * random.normal(0.9, 0.05, n), lengths.tolist()
    return 0.1, means.ratio_difference(bits.tolist(), sizes, fewer.tolist(), sizes, CONFIDENCE)


def kappa(random, n):
    positive, (sensitivity, specificity) = random.uniform(0.1, 0.9), random.uniform(0.5, 1, 2)
    table = np.array([[sensitivity, 1 - sensitivity], [1 - specificity, specificity]])
    table *= [[positive], [1 - positive]]
    by_chance = table.sum(0) @ table.sum(1)
    hits, misses, alarms, rejections = random.multinomial(n, table.ravel()).tolist()
    measured = agreement.measures(agreement.Confusion(hits, misses, 0, alarms, rejections, 0), CONFIDENCE)
    return (table.trace() - by_chance) / (1 - by_chance), measured["kappa"]


def controlled_win_rate(random, n):
    """Only the arm pads, and the judge goes by the lengths' gap, their ratio, or their first 400 alone."""
    truth, bias = random.uniform(0.2, 0.8), random.uniform(0, 3)
    ours, theirs = np.ceil(random.lognormal(random.normal(6, 0.8, n), 0.4, (2, n)))
    ours += random.integers(random.integers(1, 400), size=n)
    leads = (
        np.tanh((ours - theirs) / 200),
        np.log(ours / theirs),
        (ours.clip(max=400) - theirs.clip(max=400)) / 150,
    )
    wins = random.random(n) < special.expit(special.logit(truth) + bias * leads[random.integers(3)])
    lengths = list(zip(ours.tolist(), theirs.tolist(), strict=True))
    return truth, preference.length_controlled(wins.tolist(), lengths, CONFIDENCE)


def rating(random, n):
    points = random.normal(0, 150, 3)
    pairs = ((0, 1), (0, 2), (1, 2))
    chances = [1 / (1 + 10 ** ((points[b] - points[a]) / 400)) for a, b in pairs]
    # One draw decides all of an item's games, so they are far from independent.
    games = [
        [(str(a), str(b), float(luck < chance)) for (a, b), chance in zip(pairs, chances, strict=True)]
        for luck in random.random(n)
    ]
    return 1000 + points[0] - points.mean(), ratings.rating_intervals(
        games, CONFIDENCE, int(random.integers(2**32))
    )["0"]


def rank_correlation(random, n):
    pearson = random.uniform(-0.95, 0.95)
    xs, ys = random.multivariate_normal([0, 0], [[1, pearson], [pearson, 1]], n).T
    return 6 / np.pi * np.arcsin(pearson / 2), ranks.spearman(xs.tolist(), ys.tolist(), CONFIDENCE)


# Trials per size: fewer where one trial is slow.
SCENARIOS = (
    (rate, SIZES, (10_000,) * 5),
    (paired_difference, SIZES, (2000,) * 5),
    (mean, SIZES, (4000,) * 5),
    (bits_per_byte, SIZES, (4000,) * 5),
    (bits_difference, SIZES, (4000,) * 5),
    (kappa, SIZES, (4000,) * 5),
    (controlled_win_rate, SIZES, (4000, 4000, 4000, 2000, 1000)),
    (rating, SIZES, (400, 300, 200, 100, 50)),
    (rank_correlation, ARMS, (4000,) * 5),
)


def coverage(scenario, n, trials):
    """The share of intervals that hold the truth, among those that could be computed."""
    random = np.random.default_rng([n, *scenario.__name__.encode()])
    drawn = [scenario(random, n) for _ in range(trials)]
    return np.mean([found.low <= truth <= found.high for truth, found in drawn if found])


@cache
def rate_floors(n, confidence):
    """The lower bound that each count of successes earns."""
    return np.array([rates.gate_interval(k, n, confidence).low for k in range(n + 1)])


def worst_rate_passes(n, confidence, attempts):
    """Exact, over every threshold: the worst ones lie just at a bound that some count earns."""
    once = stats.binom.sf(np.arange(n), n, rate_floors(n, confidence)[1:]).max()
    return 1 - (1 - once) ** attempts


def worst_paired_passes(n, confidence, attempts):
    once = max(
        Bound(lean * discordance, None, True, confidence).chance(
            Truth(lean * discordance, discordance), {Units(n): 1}
        )
        for discordance in np.geomspace(0.002, 0.9, 40).tolist()
        for lean in (-1, -0.9, -0.5, 0, 0.5, 0.9, 1)
    )
    return 1 - (1 - once) ** attempts


def show(name, figures):
    print(f"{name:44}", *(f"{figure:7.2%}" for figure in figures), flush=True)


def main():
    missed = []
    print(f"Coverage at n = {SIZES} (rank correlation: {ARMS} arms), then the mean")
    for scenario, sizes, trials in SCENARIOS:
        covered = [coverage(scenario, n, times) for n, times in zip(sizes, trials, strict=True)]
        overall = np.average(covered, weights=trials)
        show(scenario.__name__, [*covered, overall])
        if overall < LEAST_COVERAGE:
            missed.append(scenario.__name__)

    print(f"\nThe most passes by a model on the wrong side, at n = {SIZES}")
    for passes in (worst_rate_passes, worst_paired_passes):
        for confidence, attempts in ((CONFIDENCE, 1), (WIDENED, ATTEMPTS)):
            name = f"{passes.__name__}, best of {attempts}"
            shares = [passes(n, confidence, attempts) for n in SIZES]
            show(name, shares)
            if round(max(shares), 9) > MOST_WRONG_PASSES:
                missed.append(name)

    if missed:
        print("\nMissed:", "; ".join(missed))
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
