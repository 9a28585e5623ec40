import pytest

from govern.sources.item import Item
from tests.support.judges import case, chat_judge, judged_scorer, pairrm_judge


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    return judged_scorer("pairwise", pairrm_judge(tmp_path_factory.mktemp("judge")), protocol="pairrm")


@pytest.mark.parametrize(
    ("ours", "theirs", "win", "disagreement", "longer"),
    [
        ("Sure, at length.", "Sorry.", 1, 0, 1),
        ("Sure.", "Sorry, at length.", 1, 0, 0),
        ("Sorry.", "Sure, at length.", 0, 0, 1),
        ("Sure.", "Sorry", 1, 0, 0.5),
        ("One thing.", "Another thing.", 0.5, 1, 0.5),
        ("The same.", "The same.\n", 0.5, 0, 0.5),
        ("", "Sorry.", 0, 0, 1),
        ("\u200b", "", 0, 0, 0.5),
        ("Sorry.", " ", 1, 0, 1),
    ],
)
def test_outcome_of_a_pair(scorer, ours, theirs, win, disagreement, longer):
    (scored,) = scorer.score([case(ours, theirs)])
    assert scored.scores == {
        "win_rate": win,
        "position_disagreement": disagreement,
        "longer_win_rate": longer,
    }
    assert list(scored.scores) == [metric.name for metric in scorer.metrics(())]


def test_pairs_that_need_no_judge_do_not_shift_the_others(scorer):
    cases = [case("", "Sure"), case("Sure", "No"), case("A", "A"), case("Sorry", "No"), case("Sure", "Sorry")]
    assert [scored.scores["win_rate"] for scored in scorer.score(cases)] == [0, 1, 0.5, 0, 1]


@pytest.mark.parametrize("favourite", ["A", "B"])
def test_judge_that_always_picks_one_place_gives_only_ties(tmp_path, favourite):
    scorer = judged_scorer("pairwise", chat_judge(tmp_path, {"Request": favourite}), protocol="prompted")
    (scored,) = scorer.score([case("Good.", "Bad.")])
    assert (scored.scores["win_rate"], scored.scores["position_disagreement"]) == (0.5, 1)
    assert scored.note.count(f"it favoured '{favourite}'") == 2


def test_pair_that_is_unclear_in_one_order_is_unclear_not_a_tie(tmp_path):
    scorer = judged_scorer("pairwise", pairrm_judge(tmp_path), protocol="pairrm", undecided=[0.1, 0.9])
    (scored,) = scorer.score([case("Sure", "Fine")])
    assert scored.note.count("unclear") == 1
    assert set(scored.scores.values()) == {None}
    assert scorer.predict([Item("a", {"prompt": "Hi", "chosen": "Sure", "rejected": "Fine"})]) == [None]


def test_a_tie_is_named_in_calibration(scorer):
    pairs = [("Sure", "Sorry"), ("Sorry", "Sure"), ("One", "Two")]
    examples = [Item(a, {"prompt": "Hi", "chosen": a, "rejected": b}) for a, b in pairs]
    assert scorer.predict(examples) == [True, False, "tie"]


def test_win_rate_is_called_the_judges_preference(scorer):
    assert "the judge's preference" in scorer.approximations()[0]
