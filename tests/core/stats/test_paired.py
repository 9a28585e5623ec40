import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats import contingency_tables, multitest

from govern.core.stats.paired import holm, mcnemar, paired


def differences(broke, mended, n):
    return [-1] * broke + [1] * mended + [0] * (n - broke - mended)


def test_equal_averages_with_six_items_broken_reach_below_five_points():
    found = paired(differences(6, 6, 100), 0.95)
    assert found.value == 0
    assert -0.09 < found.low < -0.05


@pytest.mark.parametrize("n", [1, 20, 100, 2000])
def test_with_no_discordant_pair_the_bound_is_that_of_no_failure_in_n(n):
    exact = 1 - 0.025 ** (1 / n)
    found = paired([0] * n, 0.95)
    assert exact <= found.high == -found.low <= exact * 1.01


@pytest.mark.parametrize("scores", [differences(3, 9, 30), [1], [-0.5, 0.25, 0.25, 1 / 3, 0, 0, 0.1]])
def test_the_saddlepoint_matches_sampled_dirichlet_weights(scores):
    weights = np.random.default_rng(0).dirichlet(np.ones(len(scores) + 1), 100_000)
    sampled = np.quantile(weights @ [*scores, -1], 0.025), np.quantile(weights @ [*scores, 1], 0.975)
    assert paired(scores, 0.95)[1:3] == pytest.approx(sampled, abs=0.006)


def test_a_large_sample_matches_the_t_interval():
    scores = differences(300, 500, 10_000)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert paired(scores, 0.95)[1:3] == pytest.approx(expected, abs=2e-4)


def test_zero_is_left_out_when_mcnemar_rejects():
    for broke in range(15):
        for mended in range(broke, 30):
            assert (paired(differences(broke, mended, 60), 0.95).low > 0) == (mcnemar(broke, mended) < 0.05)


@pytest.mark.parametrize(("n", "attempts"), [(5, 1), (20, 1), (20, 27)])
def test_the_wrong_side_passes_at_most_one_time_in_twenty(n, attempts):
    tables = np.array([(b, m, n - b - m) for b in range(n + 1) for m in range(n + 1 - b)])
    floors = np.array([paired(differences(b, m, n), 1 - 0.05 / attempts).low for b, m, _ in tables.tolist()])
    for broke in range(41):
        for mended in range(41 - broke):
            chances = stats.multinomial.pmf(tables, n, np.array([broke, mended, 40 - broke - mended]) / 40)
            assert attempts * chances[floors > (mended - broke) / 40].sum() <= 0.05


def test_copies_of_an_item_add_no_evidence():
    scores = differences(2, 7, 30)
    assert paired([4 * score for score in scores], 0.95, [4] * 30)[:3] == pytest.approx(
        paired(scores, 0.95)[:3]
    )


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1, 1), min_size=1, max_size=30), st.sampled_from([0.5, 0.95, 1 - 1e-7]))
def test_the_interval_is_open_mirrors_and_ignores_order(scores, confidence):
    value, low, high, _ = found = paired(scores, confidence)
    assert -1 <= low <= value <= high <= 1
    assert low < high
    assert paired(scores[::-1], confidence) == found
    assert paired([-score for score in scores], confidence)[:3] == pytest.approx((-value, -high, -low))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1, 1), min_size=1, max_size=30))
def test_making_an_item_worse_never_raises_a_bound(scores):
    before, after = paired(scores, 0.95), paired([-1, *scores[1:]], 0.95)
    assert after.low <= before.low + 1e-9
    assert after.high <= before.high + 1e-9


@pytest.mark.parametrize("scores", [[], [1.5], [-2], [float("nan")]])
def test_impossible_differences_are_refused(scores):
    with pytest.raises(ValueError):
        paired(scores, 0.95)


@pytest.mark.parametrize(("broke", "mended"), [(0, 0), (0, 1), (6, 6), (0, 6), (21, 9), (4800, 5000)])
def test_mcnemar_matches_statsmodels(broke, mended):
    expected = contingency_tables.mcnemar([[0, broke], [mended, 0]], exact=True).pvalue
    assert mcnemar(broke, mended) == pytest.approx(expected)


@pytest.mark.parametrize("p_values", [[0.2], [0.04, 0.01, 0.03, 0.005], [0.02, 0.9, 0.02, 0, 0.6]])
def test_holm_matches_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multitest.multipletests(p_values, method="holm")[1])
