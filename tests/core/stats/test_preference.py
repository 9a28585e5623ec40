import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from statsmodels.api import Logit

from govern.core.stats.preference import length_controlled
from govern.core.stats.rates import wilson


def apart(gaps):
    """The lengths of pairs with these gaps, whose shorter answers are alike."""
    return [(100 + max(gap, 0), 100 - min(gap, 0)) for gap in gaps]


def judged(seed, merit, padding, n):
    """A judge that likes length, and an arm whose answers run `padding` characters longer."""
    random = np.random.default_rng(seed)
    gaps = random.normal(padding, 200, n).round()
    return (random.random(n) < expit(logit(merit) + 2 * np.tanh(gaps / 200))).astype(float), gaps


def test_padding_raises_the_raw_win_rate_and_not_the_controlled_one():
    wins, gaps = judged(0, merit=0.5, padding=200, n=1000)
    assert wilson(wins.sum(), 1000, 0.95).low > 0.65
    found = length_controlled(wins.tolist(), apart(gaps), 0.95)
    assert 0.4 < found.low < 0.5 < found.high < 0.6


@pytest.mark.parametrize("merit", [0.5, 0.65])
@pytest.mark.parametrize(
    "worth", [lambda n: 3 * np.log(n), lambda n: n.clip(max=400) / 50], ids=["by ratio", "up to a point"]
)
def test_padding_that_counts_most_on_short_answers_is_taken_out(worth, merit):
    random = np.random.default_rng(2)
    ours, theirs = np.ceil(random.lognormal(random.normal(6, 0.8, 3000), 0.4, (2, 3000)))
    ours += random.integers(400, size=3000)
    wins = random.random(3000) < expit(logit(merit) + worth(ours) - worth(theirs))
    assert wins.mean() > merit + 0.1
    found = length_controlled(wins.tolist(), list(zip(ours, theirs, strict=True)), 0.95)
    assert merit - 0.1 < found.low < merit < found.high < merit + 0.1


def test_a_lead_over_a_short_answer_is_no_counterpart_to_trailing_a_long_one():
    assert length_controlled([1, 0.5] * 100, [(150, 50), (2000, 2100)] * 100, 0.95) is None


def test_copies_of_a_pair_add_no_confidence():
    wins, gaps = judged(3, merit=0.6, padding=100, n=300)
    once = length_controlled(wins.tolist(), apart(gaps), 0.95)
    copied = length_controlled(wins.tolist() * 4, apart(gaps) * 4, 0.95, design_effect=4)
    assert copied[:3] == pytest.approx(once[:3], abs=0.01)


def test_real_merit_matches_a_logistic_fit_that_knows_the_curve():
    wins, gaps = judged(1, merit=0.7, padding=100, n=5000)
    fit = Logit(wins, np.column_stack([np.ones(5000), np.tanh(gaps / 200)])).fit(disp=False)
    found = length_controlled(wins.tolist(), apart(gaps), 0.95)
    assert found[:3] == pytest.approx(expit([fit.params[0], *fit.conf_int()[0]]), abs=0.01)


@pytest.mark.parametrize("won", [0, 37.5, 100])
def test_equal_lengths_give_the_plain_win_rate(won):
    found, plain = length_controlled([won / 100] * 100, apart([0] * 100), 0.95), wilson(won, 100, 0.95)
    assert found.value == pytest.approx(plain.value)
    assert found[1:3] == pytest.approx(plain[1:3], abs=2e-3)


def test_a_judge_that_sees_only_length_shows_nothing():
    gaps = list(range(-40, 0)) + list(range(1, 900))
    assert length_controlled([float(gap > 0) for gap in gaps], apart(gaps), 0.95)[:3] == (0.5, 0, 1)


def test_winning_whether_longer_or_shorter_is_a_confident_win():
    assert length_controlled([1] * 100, apart(range(-50, 50)), 0.95).low > 0.9


@pytest.mark.parametrize("gaps", [[], list(range(1, 200)), [-1, -2, 500, 900]])
def test_without_counterparts_there_is_no_answer(gaps):
    assert length_controlled([1] * len(gaps), apart(gaps), 0.95) is None


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.tuples(st.sampled_from([0, 1 / 3, 0.5, 1]), st.integers(-9, 9))),
    st.sampled_from([0.5, 1 - 1e-7]),
)
def test_swapping_the_arms_mirrors_the_interval(pairs, confidence):
    wins, gaps = zip((1, 0), *pairs, strict=True)
    value, low, high, _ = length_controlled(wins, apart(gaps), confidence)
    assert 0 <= low <= value <= high <= 1
    assert low < high
    swapped = length_controlled([1 - win for win in wins], apart(-gap for gap in gaps), confidence)
    assert swapped[:3] == pytest.approx((1 - value, 1 - high, 1 - low), abs=1e-6)


def test_an_impossible_win_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        length_controlled([2], [(1, 1)], 0.95)
