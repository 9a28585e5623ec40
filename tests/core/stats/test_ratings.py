import csv
from math import isfinite, log
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.api import GLM, families

from govern.core.stats.ratings import Disconnected, rating_intervals
from tests.support.shared import shared

POINTS_PER_LOGIT = 400 / log(10)


def rows(name):
    with shared(f"data/llmfao/{name}").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def votes():
    scores = {"left": 1, "tie": 0.5, "right": 0}
    return [(row["left"], row["right"], scores[row["winner"]]) for row in rows("crowd-comparisons.csv")]


def ratings(games):
    """The values do not depend on the bootstrap, so it is cut short."""
    with mock.patch("govern.core.stats.ratings._RESAMPLES", 1):
        return {arm: found.value for arm, found in rating_intervals([list(games)], 0.95, seed=0).items()}


def duels(won, lost):
    return [[("a", "b", 1)]] * won + [[("a", "b", 0)]] * lost


def test_100_points_is_a_64_percent_win_rate():
    found = ratings([("a", "b", 1)] * 64 + [("b", "a", 1)] * 36)
    assert (round(found["a"]), round(found["b"])) == (1050, 950)


def test_llmfao_matches_evalicas_published_scores(votes):
    golden = {
        row["item"]: float(row["score"])
        for row in rows("llmfao-golden.csv")
        if row["algorithm"] == "bradley_terry"
    }
    strengths = {arm: 10 ** (rating / 400) for arm, rating in ratings(votes).items()}
    assert len(votes) == 8931
    assert {arm: strength / sum(strengths.values()) for arm, strength in strengths.items()} == pytest.approx(
        golden
    )


def test_llmfao_matches_a_logistic_regression(votes):
    found = ratings(votes)
    first, *others = found
    design = np.array([[(arm == a) - (arm == b) for arm in others] for a, b, _ in votes], dtype=float)
    fit = GLM([score for *_, score in votes], design, family=families.Binomial()).fit()
    assert [found[arm] - found[first] for arm in others] == pytest.approx(
        fit.params * POINTS_PER_LOGIT, abs=1e-4
    )


def test_an_unbeaten_arm_has_a_finite_rating_that_grows_with_its_record():
    few, many = (ratings([("a", "b", 1)] * n + [("b", "c", 0.5)])["a"] for n in (3, 30))
    assert 1000 < few < many < 2000


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["ab", "bc", "cd", "ad", "ca"]), st.sampled_from([0, 0.5, 1]))))
def test_ratings_are_finite_centred_and_ignore_order(played):
    games = [(*arms, score) for arms, score in [("ab", 1), ("bc", 1), ("cd", 1), *played]]
    found = ratings(games)
    assert all(map(isfinite, found.values()))
    assert sum(found.values()) == pytest.approx(4000)
    assert ratings(reversed(games)) == found


@pytest.mark.parametrize("games", [[], [("a", "b", 1), ("c", "d", 0.5)]])
def test_arms_that_were_never_compared_are_refused(games):
    with pytest.raises(Disconnected):
        rating_intervals([games], 0.95, seed=0)


@pytest.mark.parametrize("game", [("a", "a", 1), ("a", "b", 2)])
def test_an_impossible_game_is_refused(game):
    with pytest.raises(ValueError, match="two arms and a score"):
        ratings([game])


def test_the_bootstrap_matches_the_textbook_error_of_log_odds():
    found = rating_intervals(duels(300, 200), 0.95, seed=1)["a"]
    assert found.high - found.value == pytest.approx(
        1.96 * (1 / 300 + 1 / 200) ** 0.5 * POINTS_PER_LOGIT / 2, rel=0.1
    )


def test_repeating_an_items_games_adds_no_evidence():
    once = rating_intervals(duels(60, 40), 0.95, seed=1)["a"]
    often = rating_intervals([games * 10 for games in duels(60, 40)], 0.95, seed=1)["a"]
    assert often[:3] == pytest.approx(once[:3], abs=2)


def test_the_seed_decides_the_interval():
    first, again, other = (rating_intervals(duels(6, 4), 0.95, seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("games_by_item", [duels(1, 0), duels(4, 0), [[("a", "b", 0.5)]] * 20])
def test_a_short_sweep_or_all_ties_prove_nothing(games_by_item):
    found = rating_intervals(games_by_item, 0.95, seed=0)["a"]
    assert found.low < 995 < 1005 < found.high
