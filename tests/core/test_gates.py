"""What a gate's runs owe to one another, decided from their plans alone."""

from datetime import UTC, datetime

import pytest

from benchmarks.simulator.cell import ENDPOINT, Cell, Judge, Part
from benchmarks.simulator.cells import PAIRWISE, VERSUS, alike
from benchmarks.simulator.freezing import undrawn
from govern.core.analysis.versions import LATEST
from govern.core.draw import draw_tasks
from govern.core.evidence import Evidence
from govern.core.format.frozen import Code, GateRun
from govern.core.format.lock import TaskFacts
from govern.core.format.plan import Plan
from govern.core.gates.candidates import Earlier, candidate_number
from govern.core.gates.editions import loosenings, lost_items, other_draws
from govern.core.gates.reuse import needs_text
from govern.core.state import Ledger
from govern.report.caveats import noise_warnings


def frozen(threshold=-0.1, count=20, **keys):
    cell = Cell("Gates", "gate", alike(count, 0.7, 0.7), threshold=threshold, **{"rule": VERSUS, **keys})
    return draw_tasks(undrawn(cell, LATEST), 1)


@pytest.mark.parametrize(
    ("keys", "found"),
    [
        ({"threshold": -0.05}, []),
        ({"count": 30}, []),
        ({"rule": VERSUS | {"id": "renamed"}, "other_rules": [{"at_least": 0.5}]}, []),
        ({"threshold": -0.2}, ["the rule rule"]),
        ({"rule": VERSUS | {"blocking": False}}, ["the rule rule"]),
        ({"rule": {}}, ["the rule rule"]),
        ({"plan": {"confidence": 0.9}}, ["its confidence"]),
        ({"count": 19}, ["the items of quiz"]),
        ({"plan": {"decoding": {"max_new_tokens": 3}}}, ["how quiz is asked or scored"]),
        ({"plan": {"repeats": 2}}, ["how quiz is asked or scored"]),
        ({"scorer": "choice"}, ["the scorer of quiz"]),
        ({"plan": {"arms": {"new": {"model": "model"}, "old": {"trivial": "empty"}}}}, ["the arm old"]),
    ],
)
def test_what_loosens_a_gate(keys, found):
    assert list(loosenings(frozen(), frozen(**keys))) == found


def test_endpoints_that_need_the_responses_are_not_reused():
    assert not needs_text(frozen(), ENDPOINT)
    assert needs_text(frozen(0.5, rule={}, judge=Judge(1, 1, 4), **PAIRWISE), ENDPOINT)
    assert needs_text(frozen(planned={"spot_check": 5}), ENDPOINT)
    assert needs_text(frozen(planned={"substitution": {"reference": "old"}}), ENDPOINT)


def test_no_noise_floor_is_a_warning_only_where_arms_sample():
    sampled = {"decoding": {"temperature": 0.7}}
    assert not list(noise_warnings(frozen()))
    assert not list(noise_warnings(frozen(plan=sampled | {"repeats": 2})))
    assert "no noise floor" in next(noise_warnings(frozen(plan=sampled)))
    unset = {"url": "http://127.0.0.1/v1", "name": "m", "request": {"temperature": None}}
    assert "no noise floor" in next(noise_warnings(replanned(frozen(), arms=ARMS | {"new": unset})))


def test_other_code_behind_a_baseline_may_loosen_a_gate():
    gate = frozen(plan={"arms": {"new": {"model": "model"}, "old": {"python": "app.py:answer"}}})
    old, new = (
        gate.model_copy(update={"runners": {"old": Code(version="1", files={"app.py": digit * 64})}})
        for digit in "01"
    )
    assert (list(loosenings(old, old)), list(loosenings(old, new))) == ([], ["the arm old"])


def replanned(gate, **keys):
    plan = Plan.model_validate(gate.plan.model_dump(mode="json") | keys)
    return gate.model_copy(update={"plan": plan})


ARMS = {"new": {"model": "model"}, "old": {"model": "model"}}
OTHER = {"model": "model", "dtype": "float16"}


@pytest.mark.parametrize(
    ("rule", "planned", "later", "found"),
    [
        (
            {"metric": "quiz.substitution"},
            {"substitution": {"reference": "old"}},
            {"arms": ARMS | {"old": OTHER}},
            "the arm old",
        ),
        (
            {"metric": "quiz.contamination"},
            {"contamination": {"shards": 5}},
            {"endpoints": {"quiz": {"items": "all", "contamination": {"shards": 10}}}},
            "the contamination test of quiz",
        ),
        ({"metric": "quiz.rating"}, {"ratings": True}, {"arms": ARMS | {"weak": OTHER}}, "the arm weak"),
        ({"metric": "correlation.both", "arm": None}, {}, {"arms": ARMS | {"weak": OTHER}}, "the arm weak"),
        ({"arm": "old", "versus": "new"}, {}, {"arms": ARMS | {"old": OTHER}}, "the arm old"),
    ],
)
def test_a_change_to_whatever_a_blocking_rule_rests_on_may_loosen_a_gate(rule, planned, later, found):
    rule = {"id": "rule", "metric": "quiz.accuracy", "arm": "new", "at_most": 0.5} | rule
    gate = replanned(frozen(), arms=ARMS, rules=[rule], endpoints={"quiz": {"items": "all", **planned}})
    assert list(loosenings(gate, gate)) == []
    assert list(loosenings(gate, replanned(gate, **later))) == [found]
    unblocked = replanned(gate, rules=[rule | {"blocking": False}])
    assert list(loosenings(unblocked, replanned(unblocked, **later))) == []


def pool(count=40, strata="", **keys):
    """A plan that awaits its seed. Its items are 0-0 and so on in topic a, and 1-0 and so on in topic b."""
    parts = [Part(count, (0.7, 0.7), topic=topic, stratum=strata and topic) for topic in "ab"]
    keys = {"items": 20, "rule": VERSUS, "planned": {"slices": ["topic"], "stratify": strata or None}} | keys
    return undrawn(Cell("Gates", "gate", parts, threshold=-0.1, **keys), LATEST)


def edited(gate, part="items", without=(), **columns):
    """`columns` gives a function from an item's id and its value in that column to the new value."""
    listed = getattr(gate.tasks[ENDPOINT], part).without(without)
    changes = {key: list(map(edit, listed.ids, getattr(listed, key))) for key, edit in columns.items()}
    task = gate.tasks[ENDPOINT].model_copy(update={part: listed.model_copy(update=changes)})
    return gate.model_copy(update={"tasks": {ENDPOINT: task}})


def eased(old, new):
    return list(loosenings(draw_tasks(old, 1), draw_tasks(new, 1)))


@pytest.mark.parametrize("strata", ["", "topic"])
def test_a_draw_shows_each_item_that_was_dropped_or_edited_although_the_pool_grew(strata):
    old, grown = pool(strata=strata), pool(60, strata)
    before, now = (set(draw_tasks(one, 1).tasks[ENDPOINT].items.ids) for one in (old, grown))
    assert before != now and eased(old, grown) == []
    for hard in before & now:
        assert eased(old, edited(grown, without=[hard])) == ["the items of quiz"]
    rewritten = edited(grown, digests=lambda id_, digest: "another answer" if id_ == hard else digest)
    assert eased(old, rewritten) == ["the items of quiz"]


def test_a_gate_with_a_witnessed_seed_shows_what_left_its_pool():
    assert list(lost_items(pool(), pool(60))) == []
    assert list(lost_items(pool(), edited(pool(60), without=["0-3"]))) == ["the items of quiz"]


def test_a_slice_that_loses_items_may_loosen_a_gate():
    held, each = (pool(items="all", rule=VERSUS | {"slice": one}) for one in ({"topic": "a"}, "*"))
    for moved, found in (("0-3", ["the items of quiz"]), ("1-3", [])):
        other = edited(held, slices=lambda id_, was, moved=moved: ["c"] if id_ == moved else was)
        assert eased(held, other) == found
    fresh = edited(each, **dict.fromkeys(("digests", "prompts"), lambda _, was: f"new {was}"))
    assert eased(each, fresh) == []
    assert eased(each, edited(fresh, slices=lambda *_: ["a"])) == ["the slices of quiz"]


def test_an_easier_calibration_may_loosen_a_gate():
    old, found = pool(judge=Judge(1, 1, 4), scorer="graded"), ["the calibration of quiz"]
    assert eased(old, pool(judge=Judge(1, 1, 6), scorer="graded")) == []
    assert eased(old, edited(old, "calibration", digests=lambda _, was: f"new {was}")) == found
    lower = {"slices": ["topic"], "calibration": {"floors": {"sensitivity": 0.1}}}
    assert eased(old, pool(judge=Judge(1, 1, 4), scorer="graded", planned=lower)) == found


@pytest.mark.parametrize(
    ("samples", "changes", "is_easier"),
    [
        ("1", {"files": {"task.py": "0" * 64, "data.jsonl": "1" * 64}}, False),
        ("0", {"files": {"task.py": "0" * 64, "data.jsonl": "1" * 64}}, True),
        ("1", {"files": {"task.py": "1" * 64, "data.jsonl": "1" * 64}}, True),
        ("1", {"settings": "1" * 64}, True),
    ],
)
def test_a_harness_task_may_gain_samples_and_nothing_else(samples, changes, is_easier):
    def with_task(samples, **keys):
        task = TaskFacts(**{"files": {"task.py": "0" * 64, "data.jsonl": "0" * 64}} | keys)
        facts = gate.facts["items"].model_copy(update={"task": task, "files": {"samples": samples * 64}})
        return gate.model_copy(update={"facts": gate.facts | {"items": facts}})

    gate = frozen()
    found = list(loosenings(with_task("0"), with_task(samples, **changes)))
    assert found == ["how quiz is asked or scored"] * is_easier


def test_whatever_chooses_the_draw_is_like_another_seed():
    old = draw_tasks(pool(), 1)
    assert list(other_draws(old, draw_tasks(pool(60), 1))) == []
    new = draw_tasks(pool(strata="topic", plan={"looks": 2}), 1)
    assert list(other_draws(old, new)) == ["its looks", "the strata of quiz"]


def test_a_baseline_that_is_bound_or_reused_later_may_loosen_a_gate():
    run = GateRun(gate="gate", plan="0" * 64, head="0" * 64, bound={"new": "model", "old": "model"})
    gate = frozen().model_copy(update={"run": run})
    for arms, found in (
        ({"new": OTHER}, []),
        ({"old": OTHER}, ["the arm old"]),
        ({"old": ARMS["old"] | {"reuse": True}}, ["the arm old to reuse its rows"]),
    ):
        assert list(loosenings(gate, replanned(gate, arms=ARMS | arms))) == found


def test_items_that_are_replaced_bit_by_bit_do_not_restart_the_count():
    def week(first):
        gate = pool(items="all")
        return edited(gate, without=set(ids := gate.tasks[ENDPOINT].items.ids) - set(ids[first : first + 12]))

    now = datetime.now(UTC)
    runs = [Earlier(Evidence(f"run-{n}", {}, Ledger("", now, frozen=week(n))), []) for n in (0, 6, 12)]
    assert [candidate_number(week(first), runs) for first in (18, 24)] == [4, 1]
