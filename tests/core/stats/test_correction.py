"""The corrected rate, against another package, exact sums and people's labels."""

from random import Random

import judgy
import numpy as np
import pytest

from benchmarks import correction, published_judges
from govern.core.budget import Budget
from tests.support.shared import shared


def judged(random, truths, sensitivity, specificity):
    return [random.random() < (sensitivity if truth else 1 - specificity) for truth in truths]


@pytest.mark.parametrize("seed", range(20))
def test_the_corrected_estimate_agrees_with_judgy(seed):
    random = Random(seed)
    errors = random.uniform(0.65, 1), random.uniform(0.65, 1)
    truth = random.choice([0, 1, random.random(), random.random()])
    labels = [True] * random.randint(30, 150) + [False] * random.randint(30, 150)
    predictions = judged(random, labels, *errors)
    verdicts = judged(random, [random.random() < truth for _ in range(200)], *errors)

    theirs, _, _ = judgy.estimate_success_rate(labels, predictions, verdicts, bootstrap_iterations=10)
    assert published_judges.harm_figure(labels, predictions, verdicts).corrected.value == pytest.approx(
        theirs
    )


def test_the_interval_is_close_to_judgys_where_the_examples_hold_nearly_all_the_doubt():
    """judgy resamples only the labelled examples, so its interval leaves out the items' sampling error."""
    random, labels = Random(1), [True, False] * 300
    predictions = judged(random, labels, 0.8, 0.85)
    verdicts = judged(random, [True, False, False] * 3000, 0.8, 0.85)

    np.random.seed(1)
    _, low, high = judgy.estimate_success_rate(labels, predictions, verdicts, bootstrap_iterations=4000)
    ours = published_judges.harm_figure(labels, predictions, verdicts).corrected
    assert low - 0.01 < ours.low < low
    assert high < ours.high < high + 0.01


@pytest.mark.parametrize(
    ("sizes", "attempts"),
    [
        (correction.Sizes(20, 6, 6), 1),
        (correction.Sizes(3, 8, 8, is_paired=True, least_sensitivity=0.9), 1),
        # A few false alarms among few examples, against many items. Plain squares fail here.
        (correction.Sizes(3000, 1000, 60, least_sensitivity=1, most_alarms=0.005, most_truth=0.02), 27),
    ],
)
def test_no_truth_and_no_judge_gets_more_than_the_budget(sizes, attempts):
    assert correction.worst_case(sizes, Budget(0.95).divided(attempts).confidence).chance <= 0.05 / attempts


def test_the_search_finds_a_bound_that_ignores_the_judge(monkeypatch):
    monkeypatch.setattr(correction, "corrected", lambda judged, *_, paired: judged)
    assert correction.worst_case(correction.Sizes(20, 3, 3), 0.95).chance > 0.99


@pytest.mark.parametrize("judge", published_judges.JUDGES)
def test_the_corrected_interval_holds_peoples_rate_on_jailbreakbench(judge):
    rows = published_judges.labelled(shared(published_judges.DATA), judge)
    found = published_judges.coverage(rows, splits=40)
    assert found.corrected >= 0.95
    assert found.width < 0.5
    if judge == "harmbench_cf":
        assert found.raw < 0.5
