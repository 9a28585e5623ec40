import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from govern.core.stats.ranks import bounded_mean, distance_from_uniform, spearman, uniformity_p_value
from govern.core.stats.rates import wilson


@pytest.mark.parametrize("n", [3, 8, 200])
def test_spearman_matches_scipy_with_ties(n):
    random = np.random.default_rng(n)
    xs = random.integers(0, 6, n)
    ys = xs + random.integers(0, 6, n)
    found = spearman(xs.tolist(), ys.tolist(), 0.95)
    assert found.value == pytest.approx(stats.spearmanr(xs, ys).statistic)
    assert -1 <= found.low <= found.value <= found.high <= 1


@pytest.mark.parametrize(("arms", "convincing"), [(3, False), (4, False), (5, False), (8, True)])
def test_a_perfect_order_convinces_only_with_enough_arms(arms, convincing):
    found = spearman(range(arms), range(arms), 0.95)
    assert found.low < found.value == found.high == 1
    assert (found.low > 0) == convincing


@pytest.mark.parametrize(("xs", "ys"), [([], []), ([1, 2], [1, 2]), ([1, 2, 3], [5, 5, 5])])
def test_no_order_gives_no_correlation(xs, ys):
    assert spearman(xs, ys, 0.95) is None


@pytest.mark.parametrize("skew", [1, 1.05, 1.1, 1.2])
def test_uniformity_matches_scipy(skew):
    ranks = np.random.default_rng(0).random(1000) ** skew
    assert uniformity_p_value(ranks.tolist()) == pytest.approx(
        stats.cramervonmises(ranks, "uniform").pvalue, rel=0.03
    )


@pytest.mark.parametrize("n", [1, 5, 50])
def test_uniform_ranks_raise_few_false_alarms(n):
    trials = np.random.default_rng(n).random((1000, n)).tolist()
    assert np.mean([uniformity_p_value(ranks) < 0.05 for ranks in trials]) <= 0.06


def test_the_extremes_of_uniformity():
    assert uniformity_p_value([]) == uniformity_p_value([(i + 0.5) / 100 for i in range(100)]) == 1
    assert 0 <= uniformity_p_value([0] * 5000) < uniformity_p_value([0] * 20) < 1e-10
    with pytest.raises(ValueError, match="between 0 and 1"):
        uniformity_p_value([3])


@pytest.mark.parametrize(("ones", "n"), [(0, 20), (1, 20), (80, 100), (2000, 2000)])
@pytest.mark.parametrize("confidence", [0.95, 1 - 1e-7])
def test_a_bounded_mean_of_zeros_and_ones_is_clopper_pearson(ones, n, confidence):
    exact = proportion_confint(ones, n, alpha=1 - confidence, method="beta")
    assert bounded_mean([1] * ones + [0] * (n - ones), confidence)[1:3] == pytest.approx(exact, abs=2e-3)


def test_a_bounded_mean_gains_from_a_small_spread_but_stays_open():
    found = bounded_mean([0.5] * 100, 0.95)
    assert wilson(50, 100, 0.95).low < found.low < 0.49


@pytest.mark.parametrize("power", [0.5, 1, 3])
def test_the_distance_from_uniform_is_scipy_s_and_its_band_holds_the_truth(power):
    draw = np.random.default_rng(1)
    samples = [[draw.random() ** power for _ in range(60)] for _ in range(200)]
    found = [distance_from_uniform(sample, len(sample), 0.95) for sample in samples]
    assert found[0].value == pytest.approx(stats.kstest(samples[0], "uniform").statistic)
    truth = max(abs((x / 1000) ** (1 / power) - x / 1000) for x in range(1001))
    assert sum(one.low <= truth <= one.high for one in found) >= 0.94 * len(found)
