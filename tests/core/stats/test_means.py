import numpy as np
import pytest
from scipy import stats

from govern.core.stats.means import mean, mean_p_value, ratio, ratio_difference

VALUES = [0.3, -1.2, 2.5, 0.9, 1.7, 0.1]


@pytest.mark.parametrize("values", [VALUES, [-value for value in VALUES], [1, 2], [-1, 1]])
def test_the_mean_matches_scipy(values):
    assert mean(values, 0.99)[1:3] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(0.99))
    assert mean_p_value(values) == pytest.approx(stats.ttest_1samp(values, 0, alternative="greater").pvalue)


@pytest.mark.parametrize("values", [[], [3], [0, 0], [0.1] * 7, [0.3, 0.1 + 0.2], [1, float("nan")]])
def test_no_spread_gives_no_interval_rather_than_one_of_no_width(values):
    assert mean(values, 0.95) is None
    assert mean_p_value(values) is None


def test_2000_bits_over_500_tokens_is_perplexity_16():
    assert 2 ** ratio([900, 1100], [200, 300], 0.95).value == 16


def test_ratios_match_a_bootstrap_over_items():
    random = np.random.default_rng(0)
    sizes = random.lognormal(5, 0.5, 500)
    bits = sizes * random.normal(1, 0.2, 500)
    other_sizes, other_bits = sizes * random.normal(1, 0.05, 500), bits * random.normal(0.9, 0.05, 500)
    picks = random.integers(0, 500, (4000, 500))
    first = bits[picks].sum(1) / sizes[picks].sum(1)
    second = other_bits[picks].sum(1) / other_sizes[picks].sum(1)
    columns = [column.tolist() for column in (bits, sizes, other_bits, other_sizes)]
    assert ratio(*columns[:2], 0.95)[1:3] == pytest.approx(np.quantile(first, [0.025, 0.975]), abs=2e-3)
    expected = np.quantile(first - second, [0.025, 0.975])
    assert ratio_difference(*columns, 0.95)[1:3] == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("amounts", "totals"), [([], []), ([4], [2]), ([0, 0], [0, 0]), ([4, 0], [2, 0]), ([0.1, 0.3], [1, 3])]
)
def test_a_ratio_without_spread_has_no_interval(amounts, totals):
    assert ratio(amounts, totals, 0.95) is None
    assert ratio_difference(amounts, totals, amounts, totals, 0.95) is None


def test_identical_arms_have_no_interval_for_their_difference():
    assert ratio_difference([1, 5, 2], [1, 2, 3], [1, 5, 2], [1, 2, 3], 0.95) is None
