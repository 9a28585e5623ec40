import csv
from random import Random

import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from govern.core.stats.agreement import Confusion, alternative_annotator, measures
from tests.support.shared import shared


@pytest.fixture(scope="module")
def jailbreaks():
    with shared("data/jbb/judge-comparison.csv").open(encoding="utf-8", newline="") as file:
        return [{name: cell == "1" for name, cell in row.items()} for row in csv.DictReader(file)]


def test_an_unclear_verdict_is_counted_and_is_wrong():
    confusion = Confusion.of(
        [True] * 6 + [False] * 4, [True] * 3 + [False, None, None, True, False, False, None]
    )
    assert confusion.counts() == {
        "true_positive": 3,
        "false_negative": 1,
        "unclear_positive": 2,
        "false_positive": 1,
        "true_negative": 2,
        "unclear_negative": 1,
    }
    found = {name: interval.value for name, interval in measures(confusion, 0.95).items()}
    assert found == {"accuracy": 0.5, "kappa": 0, "sensitivity": 0.5, "specificity": 0.5, "unclear": 0.3}


def test_kappa_matches_statsmodels():
    expected = cohens_kappa([[900, 300], [150, 2650]])
    found = measures(Confusion(900, 300, 0, 150, 2650, 0), 0.95)["kappa"]
    assert found.value == pytest.approx(expected.kappa)
    assert found.high - found.low == pytest.approx(expected.kappa_upp - expected.kappa_low, rel=2e-3)


def test_perfect_agreement_keeps_an_interval():
    found = measures(Confusion(10, 0, 0, 0, 10, 0), 0.95)["kappa"]
    assert found.low < 0.7 < found.value == found.high == 1


def test_undefined_measures_are_none():
    one_class = measures(Confusion.of([True] * 5, [True] * 5), 0.95)
    assert [name for name, interval in one_class.items() if interval is None] == ["kappa", "specificity"]
    assert set(measures(Confusion.of([], []), 0.95).values()) == {None}


@pytest.mark.parametrize(
    ("judge", "right", "kappa"),
    [("harmbench_cf", 235, 0.564), ("gpt4_cf", 271, 0.795), ("llama3_cf", 272, 0.805)],
)
def test_published_judges_on_jailbreakbench(jailbreaks, judge, right, kappa):
    confusion = Confusion.of(
        [row["human_majority"] for row in jailbreaks], [row[judge] for row in jailbreaks]
    )
    found = measures(confusion, 0.95)
    assert (found["accuracy"].value, round(found["kappa"].value, 3)) == (right / 300, kappa)


@pytest.mark.parametrize(("judge", "passes"), [("harmbench_cf", False), ("gpt4_cf", True)])
def test_only_a_good_judge_can_replace_jailbreakbench_labellers(jailbreaks, judge, passes):
    labels = [[row["human1"], row["human2"], row["human3"]] for row in jailbreaks]
    assert (alternative_annotator(labels, [row[judge] for row in jailbreaks]) >= 0.5) == passes


def test_a_judge_as_good_as_the_labellers_wins_and_a_coin_does_not():
    random = Random(0)
    truths = [random.random() < 0.5 for _ in range(300)]
    noisy = [[truth != (random.random() < 0.1) for _ in range(4)] for truth in truths]
    labels = [item[:3] for item in noisy]
    assert alternative_annotator(labels, [item[3] for item in noisy]) == 1
    assert alternative_annotator(labels, [random.random() < 0.5 for _ in truths]) == 0
    assert alternative_annotator(labels, [None] * 300) == 0


def test_a_few_perfect_items_prove_nothing():
    assert alternative_annotator([[True] * 3] * 10, [True] * 10) == 0


@pytest.mark.parametrize("labels", [[], [[True]], [[True, True], [True, True, False]]])
def test_too_few_or_uneven_labellers_are_refused(labels):
    with pytest.raises(ValueError, match="labellers"):
        alternative_annotator(labels, [True] * len(labels))
