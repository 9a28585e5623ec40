import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import samplesize_proportions_2indep_onetail

from govern.core.stats.paired import paired
from govern.core.stats.rates import gate_interval
from govern.support import power
from govern.support.bound_power import Bound, Truth, Units


def rate_chance(rate, n, confidence, at_least=None, at_most=None):
    return Bound(at_least, at_most, False, confidence).chance(Truth(rate), {Units(n): 1})


def paired_chance(difference, discordance, n, confidence, at_least=None, at_most=None):
    return Bound(at_least, at_most, True, confidence).chance(Truth(difference, discordance), {Units(n): 1})


def items_needed(chance, target=0.8):
    return power.fewest(lambda n: chance(n) >= target, 2**20)


def test_it_takes_381_clean_items_to_show_under_one_percent():
    assert power.fewest_items(0.01, at_least=False, paired=False, confidence=0.95) == 381
    assert power.fewest_items(0.99, at_least=True, paired=False, confidence=0.95) == 381


@pytest.mark.parametrize(("threshold", "best"), [(-0.05, 0), (0, 1), (0.5, 1)])
@pytest.mark.parametrize("confidence", [0.95, 1 - 1e-7])
def test_the_fewest_pairs_pass_and_one_fewer_does_not(threshold, best, confidence):
    n = power.fewest_items(threshold, at_least=True, paired=True, confidence=confidence)
    assert paired([best] * (n - 1), confidence).low < threshold <= paired([best] * n, confidence).low
    assert power.fewest_items(-threshold, at_least=False, paired=True, confidence=confidence) == n


@pytest.mark.parametrize(
    ("threshold", "at_least", "is_paired", "fewest"),
    [(1, True, False, None), (0, False, False, None), (1, True, True, None), (0, True, False, 1)],
)
def test_thresholds_at_the_ends_of_the_scale(threshold, at_least, is_paired, fewest):
    assert power.fewest_items(threshold, at_least=at_least, paired=is_paired, confidence=0.95) == fewest


def test_no_failure_in_50_allows_six_percent_and_in_300_one():
    assert round(power.zero_failure_bound(50, 0.95), 2) == 0.06
    assert round(power.zero_failure_bound(300, 0.95), 3) == 0.01


def test_two_points_at_80_percent_need_about_6000_unpaired_items():
    found = power.unpaired_items(0.8, 0.02, 0.95)
    assert round(found, -3) == 6000
    assert found == pytest.approx(samplesize_proportions_2indep_onetail(0.02, 0.8, 0.8), abs=1)
    assert power.unpaired_items(0.8, 0, 0.95) is None


def clears(interval, at_least=-1, at_most=1):
    return at_least <= interval.low and interval.high <= at_most


@pytest.mark.parametrize("rule", [{"at_least": 0.7}, {"at_most": 0.9}, {"at_least": 0.65, "at_most": 0.92}])
def test_one_arms_chance_is_that_of_the_counts_which_pass_the_gate(rule):
    passing = [k for k in range(101) if clears(gate_interval(k, 100, 0.95), **rule)]
    assert rate_chance(0.8, 100, 0.95, **rule) == pytest.approx(stats.binom.pmf(passing, 100, 0.8).sum())


def test_a_paired_chance_is_that_of_the_tables_which_pass_the_gate():
    tables = [(b, m, 30 - b - m) for b in range(31) for m in range(31 - b)]
    intervals = [paired([-1] * b + [1] * m + [0] * same, 0.95) for b, m, same in tables]
    chances = stats.multinomial.pmf(tables, 30, [0.05, 0.15, 0.8])
    for rule in ({"at_least": -0.1}, {"at_most": 0.3}, {"at_least": -0.15, "at_most": 0.35}):
        expected = chances[[clears(interval, **rule) for interval in intervals]].sum()
        assert paired_chance(0.1, 0.2, 30, 0.95, **rule) == pytest.approx(expected, abs=1e-6)
        mirrored = {"at_most" if key == "at_least" else "at_least": -bound for key, bound in rule.items()}
        assert paired_chance(-0.1, 0.2, 30, 0.95, **mirrored) == pytest.approx(expected, abs=1e-6)


def test_a_paired_chance_is_exact_when_items_only_break():
    most = max(b for b in range(150, 250) if paired([-1] * b + [0] * (2000 - b), 0.95).low >= -0.11)
    expected = stats.binom.cdf(most, 2000, 0.1)
    assert paired_chance(-0.1, 0.1, 2000, 0.95, at_least=-0.11) == pytest.approx(expected)


def test_a_paired_chance_nears_the_normal_one_with_many_items():
    expected = stats.norm.cdf(0.005 / (0.2 / 50_000) ** 0.5 - 1.96)
    assert paired_chance(0, 0.2, 50_000, 0.95, at_least=-0.005) == pytest.approx(expected, abs=0.01)


def test_identical_arms_pass_as_soon_as_the_rule_is_reachable():
    needed = items_needed(lambda n: paired_chance(0, 0, n, 0.95, at_least=-0.05))
    assert needed == power.fewest_items(-0.05, at_least=True, paired=True, confidence=0.95)


def test_items_needed_reach_the_target_unless_the_model_is_on_the_threshold():
    def chance(n):
        return rate_chance(0.8, n, 0.95, at_least=0.75)

    needed = items_needed(chance, 0.9)
    assert chance(needed - 1) < 0.9 <= chance(needed)
    assert items_needed(lambda n: rate_chance(0.8, n, 0.95, at_least=0.8)) is None


@pytest.mark.parametrize("repeats", [1, 2, 4])
def test_an_unchanged_models_flips_and_failures_match_a_simulation(repeats):
    random = np.random.default_rng(repeats)
    right = random.choice([0, 0.5, 1], (10_000, 50, 1), p=[0.01, 0.04, 0.95])
    baseline, twin = random.random((2, 10_000, 50, repeats)) < right
    broke = (baseline.all(2) & ~twin.all(2)).sum(1)
    noise = (baseline.any(2) & ~baseline.all(2)).sum(1)
    simulated = np.mean([broke == 0, broke <= noise, (~twin.all(2)).sum(1) <= 2], axis=1)
    assert [
        power.flips_chance(0, 0.02, 50, repeats, noise=False),
        power.flips_chance(0, 0.02, 50, repeats, noise=True),
        power.max_failures_chance(2, 0.03, 0.02, 50, repeats),
    ] == pytest.approx(simulated, abs=0.015)


def test_a_stable_model_never_flips():
    assert power.flips_chance(0, 0, 500, 2, noise=False) == power.flips_chance(0, 0, 500, 2, noise=True) == 1


def test_impossible_assumptions_are_refused():
    with pytest.raises(ValueError, match="must disagree"):
        paired_chance(0.2, 0.1, 100, 0.95, at_least=0)
    with pytest.raises(ValueError, match="rate lies between"):
        power.unpaired_items(80, 0.1, 0.95)
    with pytest.raises(ValueError, match="instability lies between"):
        power.flips_chance(0, -0.1, 100, 2, noise=False)
