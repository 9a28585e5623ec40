"""Derived metrics, from rows that are written out here."""

import json

import pytest

from govern.core.analysis.versions import analyse
from govern.core.format.frozen import Frozen
from govern.core.format.metric import Metric
from govern.core.format.plan import Plan
from govern.core.format.rows import Rows
from tests.support.studies import marked, quiz, rule

COUNT = 200
EVEN = [(n + 0.5) / COUNT for n in range(COUNT)]
SUBSTITUTED = {"substitution": {"reference": "old"}}
SAME_MODEL = rule(metric="quiz.substitution", at_most=0.2)


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    arms = {arm: marked("1" * COUNT) for arm in ("old", "new")}
    lab = quiz(tmp_path_factory.mktemp("measures"), arms, [rule(at_least=0.5)], baseline="old")
    lab.ok("freeze", "study")
    record = json.loads((lab.ledger("study") / "0001-freeze.json").read_text())
    return Frozen.model_validate(record["predicate"]["body"]["frozen"])


def changed(frozen, gate, *, planned=None, clusters=(), **task):
    plan = frozen.plan.as_json() | {
        "endpoints": {"quiz": {"items": "all", **(planned or {})}},
        "rules": [gate],
    }
    own = frozen.tasks["quiz"]
    task["items"] = own.items.model_copy(update={"clusters": list(clusters)})
    update = {"plan": Plan.model_validate(plan), "tasks": {"quiz": own.model_copy(update=task)}}
    return frozen.model_copy(update=update)


def figures_of(frozen, **arms):
    """Each arm gives the part of its row that differs, as a function of the item's number."""
    common = {"endpoint": "quiz", "repeat": 1, "response": "0" * 64, "finish": "stop", "length": 100}
    ids = frozen.tasks["quiz"].items.ids
    rows = [
        common | {"arm": arm, "id": id} | arms[arm](n) for arm in frozen.plan.arms for n, id in enumerate(ids)
    ]
    figures = analyse(frozen, Rows([], rows))
    return figures.verdict, {one.metric: one for one in figures.metrics if one.arm == "new"}


def ranked(frozen, ranks, **keys):
    return figures_of(
        changed(frozen, SAME_MODEL, planned=SUBSTITUTED, **keys),
        old=lambda n: {"scores": {"accuracy": 1}},
        new=lambda n: {"scores": {"accuracy": 1, "substitution_rank": ranks[n]}},
    )


def test_even_ranks_pass_as_the_reference(frozen):
    verdict, found = ranked(frozen, EVEN)
    distance = found["quiz.substitution"]
    assert (verdict, distance.p_value, distance.low) == ("pass", 1, 0)
    assert distance.high == pytest.approx(0.0025 + 1.358 / COUNT**0.5, abs=1e-4)


def test_ranks_at_both_ends_fail_though_their_mean_is_a_half(frozen):
    verdict, found = ranked(frozen, [0.02, 0.98] * (COUNT // 2))
    assert found["quiz.substitution_rank"].value == pytest.approx(0.5)
    assert (verdict, found["quiz.substitution"].value) == ("fail", pytest.approx(0.48))


def test_a_response_without_a_rank_keeps_the_arm_from_passing(frozen):
    assert ranked(frozen, [None, *EVEN[1:]])[0] == "inconclusive"
    assert ranked(frozen, [None] * COUNT)[1]["quiz.substitution"].value is None


def test_ranks_of_one_cluster_count_as_one(frozen):
    assert ranked(frozen, EVEN, clusters=[str(n % 5) for n in range(COUNT)])[0] == "inconclusive"


def test_pairs_of_one_cluster_count_as_one_for_length_control(frozen):
    gate = rule(metric="quiz.length_controlled_win_rate", at_least=0.5)
    pairwise = {"compares": True, "metrics": [Metric(name="win_rate", kind="mean", better="higher")]}
    verdicts = [
        figures_of(
            changed(frozen, gate, clusters=clusters, **pairwise),
            old=lambda n: {"scores": {}},
            new=lambda n: {"scores": {"win_rate": float(n < 150)}, "length": 90 + n % 2 * 20},
        )[0]
        for clusters in ([], [str(n // 50) for n in range(COUNT)])
    ]
    assert verdicts == ["pass", "inconclusive"]


def test_length_is_controlled_pair_by_pair_and_not_by_an_items_mean(frozen):
    gate = rule(metric="quiz.length_controlled_win_rate", at_least=0.5)
    metrics = [Metric(name="win_rate", kind="mean", better="higher")]
    frozen = changed(frozen, gate, compares=True, metrics=metrics)
    frozen = frozen.model_copy(update={"plan": frozen.plan.model_copy(update={"repeats": 3})})
    common = {"endpoint": "quiz", "response": "0" * 64, "finish": "stop"}
    # The longer answer always wins. The arm's are as long as the baseline's on average, and mostly longer.
    answers = {"old": [(100, {})] * 3, "new": [(n, {"win_rate": float(n > 100)}) for n in (110, 110, 80)]}
    rows = [
        common | {"arm": arm, "id": id, "repeat": repeat, "length": length, "scores": scores}
        for arm in frozen.plan.arms
        for id in frozen.tasks["quiz"].items.ids
        for repeat, (length, scores) in enumerate(answers[arm], 1)
    ]
    assert analyse(frozen, Rows([], rows)).verdict == "inconclusive"
