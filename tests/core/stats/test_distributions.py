import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from govern.core.stats import distributions

CONFIDENCES = (0.5, 0.95, 0.9999, 1 - 0.0001 / 1000)


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-9, 1), st.floats(0.01, 1e5), st.floats(0.01, 1e5))
def test_beta_matches_scipy(x, a, b):
    for point in (x, a / (a + b)):
        expected = stats.beta.cdf(point, a, b)
        assert distributions.beta_cdf(point, a, b) == pytest.approx(expected, rel=1e-6, abs=1e-100)


@pytest.mark.parametrize("confidence", CONFIDENCES)
@pytest.mark.parametrize("freedom", [1, 2, 19, 5000, 10**6])
def test_critical_values_match_scipy(confidence, freedom):
    tail = (1 - confidence) / 2
    assert distributions.t_critical(confidence, freedom) == pytest.approx(stats.t.isf(tail, freedom))
    assert distributions.normal_critical(confidence) == pytest.approx(stats.norm.isf(tail))


@pytest.mark.parametrize("confidence", [0, 1, 95, float("nan")])
def test_a_confidence_that_is_no_probability_is_refused(confidence):
    with pytest.raises(ValueError, match="between 0 and 1"):
        distributions.normal_critical(confidence)
