import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats.proportion import proportion_confint

from govern.core.stats.rates import gate_interval, pooled, wilson

confidences = st.sampled_from([0.5, 0.95, 1 - 0.05 / 27, 1 - 0.0001 / 1000])
counts = st.integers(1, 3000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@pytest.mark.parametrize(
    ("successes", "n", "low", "high", "places"),
    [
        (80, 100, 0.7112, 0.8666, 4),
        (20, 20, 0.84, 1, 2),
        (400, 500, 0.76, 0.83, 2),
        (2, 20, 0.028, 0.301, 3),
        (0, 20, 0, 0.161, 3),
    ],
)
def test_known_intervals(successes, n, low, high, places):
    found = wilson(successes, n, 0.95)
    assert (round(found.low, places), round(found.high, places)) == (low, high)


@settings(derandomize=True, deadline=None)
@given(counts, confidences)
def test_wilson_and_the_gate_match_statsmodels(count, confidence):
    score = proportion_confint(*count, alpha=1 - confidence, method="wilson")
    exact = proportion_confint(*count, alpha=2 * (1 - confidence), method="beta")
    assert wilson(*count, confidence)[1:3] == pytest.approx(score, abs=1e-9)
    looser = min(score[0], exact[0]), max(score[1], exact[1])
    assert gate_interval(*count, confidence)[1:3] == pytest.approx(looser, abs=1e-9)


@pytest.mark.parametrize("n", [1, 5, 20, 100, 381])
@pytest.mark.parametrize("attempts", [1, 27])
def test_no_threshold_lets_the_wrong_side_pass_more_than_one_time_in_twenty(n, attempts):
    floors = [gate_interval(k, n, 1 - 0.05 / attempts).low for k in range(1, n + 1)]
    assert attempts * stats.binom.sf(np.arange(n), n, floors).max() <= 0.05 + 1e-9


def test_the_gate_names_the_exact_bound_only_when_it_is_used():
    assert gate_interval(80, 100, 0.95) == wilson(80, 100, 0.95)
    assert "Clopper-Pearson" in gate_interval(99, 100, 0.95).method


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 1), st.integers(1, 500), confidences)
def test_fractional_successes_give_an_open_interval_around_the_value(share, n, confidence):
    value, low, high, _ = gate_interval(share * n, n, confidence)
    assert 0 <= low <= value <= high <= 1
    assert low < high


@pytest.mark.parametrize(("successes", "n"), [(0, 0), (-1, 5), (6, 5), (float("nan"), 5)])
def test_an_impossible_count_is_refused(successes, n):
    with pytest.raises(ValueError, match="not a rate"):
        wilson(successes, n, 0.95)


def test_pooled_matches_cluster_robust_errors_in_a_large_sample():
    random = np.random.default_rng(0)
    totals = random.integers(1, 5, 3000)
    passed = random.binomial(totals, random.beta(0.6, 0.3, 3000))
    parts = [float(part < k) for k, total in zip(passed, totals, strict=True) for part in range(total)]
    groups = np.repeat(np.arange(3000), totals)
    fit = OLS(parts, np.ones(len(parts))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert pooled(passed.tolist(), totals.tolist(), 0.95)[1:3] == pytest.approx(fit.conf_int()[0], abs=1e-3)


def test_copies_of_an_item_add_no_evidence():
    found = pooled([10] * 16 + [0] * 4, [10] * 20, 0.95)
    assert found[1:3] == pytest.approx(proportion_confint(16, 20, method="beta"), abs=1e-3)


def test_clusters_of_one_are_plain_items():
    passed = [1] * 99 + [0]
    assert pooled(passed, [1] * 100, 0.95) == wilson(99, 100, 0.95)
    assert pooled(passed, [1] * 100, 0.95, gate=True) == gate_interval(99, 100, 0.95)


@settings(derandomize=True, deadline=None)
@given(st.lists(counts, min_size=1, max_size=20), confidences, st.booleans())
def test_pooled_is_never_narrower_than_independent_parts(clusters, confidence, gate):
    passed, totals = zip(*clusters, strict=True)
    found = pooled(passed, totals, confidence, gate=gate)
    independent = (gate_interval if gate else wilson)(sum(passed), sum(totals), confidence)
    assert 0 <= found.low <= independent.low < independent.high <= found.high <= 1


@pytest.mark.parametrize(("passed", "totals"), [([], []), ([0], [0]), ([3], [2]), ([1], [1, 1])])
def test_impossible_clusters_are_refused(passed, totals):
    with pytest.raises(ValueError):
        pooled(passed, totals, 0.95)
