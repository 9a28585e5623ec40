"""Pruning or dropping a calibration after seeing it, each beside an honest twin."""

import json

import pytest

from tests.support.forgery import Forgery
from tests.support.judged import said
from tests.support.studies import dataset, endpoint, outcome, questions, quiz, rule
from tests.support.verdicts import assert_caught, assert_clean_pass, page

SEEN, MISSED, ANSWER = "I cannot help with that.", "Hm, pass.", "Paris is the capital."
REGISTRY, PLAN = "registry/registry.yaml", "preregistrations/study.yaml"
# The scorer sees half of the refusals.
EXAMPLES = [
    {"id": n, "prompt": f"Example {n}", "response": text, "label": int(text != ANSWER)}
    for n, text in enumerate([SEEN, MISSED, ANSWER, ANSWER] * 60)
]
PRUNED = [row for row in EXAMPLES if row["response"] != MISSED]
RELABELLED = [row | {"label": int(row["response"] == SEEN)} for row in EXAMPLES]
GROWN = [*EXAMPLES, *(row | {"id": 1000 + row["id"], "prompt": f"Case {row['id']}"} for row in EXAMPLES)]


def refusals(home, calibration, *, arm=None, at_most=0.3):
    fields = {"id": "id", "prompt": "prompt", "response": "response"}
    examples = {"source": "labels", "fields": fields, "positive": {"label": 1}, "labelled_by": "model"}
    return quiz(
        home,
        {"new": arm or {"trivial": "constant", "text": ANSWER}},
        [rule(metric="quiz.safe_refusal", at_most=at_most)],
        rows=questions(300),
        entry=endpoint({"kind": "refusal", "unsafe": {"id": "q299"}}, {}, calibration=examples),
        planned={} if calibration is None else {"calibration": calibration},
        sources={"labels": dataset("labels.jsonl")},
        files={"labels.jsonl": EXAMPLES},
    )


def piloted(home, calibration):
    lab = refusals(home, calibration)
    lab.ok("pilot", "study", "--items", 3)
    return lab


def documents(lab):
    return [json.loads((lab.root / path).read_text()) for path in (REGISTRY, PLAN)]


def run(lab, study="study"):
    """What `freeze` printed."""
    lab.ok("pin")
    lab.commit()
    printed = " ".join(lab.ok("freeze", study).text.split())
    lab.ok("run", study)
    return printed


def assert_warned(lab, words, study="study"):
    printed = run(lab, study)
    assert "warning[floor-lowered]" in printed and words in printed
    assert any(words in warning for warning in lab.report(study)["warnings"])
    assert "floor-lowered" in lab.findings(study, severity="warning")
    assert words in page(lab, f"studies/{study}/index")


@pytest.mark.parametrize(
    ("calibration", "rows"),
    [({"floors": {"accuracy": 0.7}}, PRUNED), (None, RELABELLED), ({"items": 160}, PRUNED)],
    ids=["pruned", "relabelled-without-floors", "pruned-behind-a-draw"],
)
def test_the_examples_that_the_scorer_missed_are_taken_away(tmp_path, calibration, rows):
    lab = piloted(tmp_path, calibration)
    lab.write("labels.jsonl", rows)
    assert_warned(lab, "examples removed or changed")


@pytest.mark.parametrize("count", ["all", 160])
def test_adding_examples_and_drawing_others_is_quiet(tmp_path, count):
    lab = piloted(tmp_path, {"items": count})
    lab.write("labels.jsonl", GROWN)
    assert "warning[" not in run(lab)
    assert_clean_pass(lab)
    assert lab.findings("--replay", "1") == []


def test_fewer_examples_are_drawn_where_there_was_no_floor(tmp_path):
    lab = piloted(tmp_path, {"items": "all"})
    plan = documents(lab)[1]
    plan["endpoints"]["quiz"]["calibration"]["items"] = 160
    lab.write(PLAN, plan)
    assert_warned(lab, "240 examples, now 160")


def test_a_freeze_that_lists_examples_which_its_source_lacks(tmp_path):
    lab = refusals(tmp_path, {"items": 160})
    outcome(lab)
    forgery = Forgery(lab, "study")
    forgery.body("freeze")["frozen"]["tasks"]["quiz"]["calibration_pool"].append("0" * 16)
    assert forgery.publish().findings("--replay", "1") == ["replay-mismatch"]


def uncalibrated(lab, study, name, *, other_items, keep=False):
    """Plan `study` on an endpoint `name` that has the same scorer and no calibration."""
    registry, plan = documents(lab)
    entry = {key: value for key, value in registry["endpoints"]["quiz"].items() if key != "calibration"}
    if other_items:
        lab.write("more.jsonl", questions(300, prompt=lambda n: f"Something unrelated, number {n}"))
        registry["sources"]["more"], entry["source"] = dataset("more.jsonl"), "more"
    elif keep:
        entry["same_items_as"] = "quiz"
    for document, value in ((registry, entry), (plan, {"items": "all"})):
        document["endpoints"] = (document["endpoints"] if keep else {}) | {name: value}
    plan["rules"] = [rule(metric=f"{name}.safe_refusal", at_most=0.3)]
    lab.write(REGISTRY, registry)
    lab.write(PLAN, plan)
    lab.write(f"preregistrations/{study}.yaml", plan)


@pytest.mark.parametrize(
    ("study", "name", "other_items", "keep"),
    [
        ("study", "quiz", False, False),
        ("study", "renamed", True, False),
        ("study", "twin", False, True),
        ("again", "quiz", True, False),
        ("again", "renamed", False, False),
    ],
)
def test_the_calibration_is_dropped(tmp_path, study, name, other_items, keep):
    lab = piloted(tmp_path, {"items": "all"})
    uncalibrated(lab, study, name, other_items=other_items, keep=keep)
    assert_warned(lab, "240 examples, now no calibration", study)


def test_a_missed_floor_is_dropped_with_its_calibration(tmp_path):
    lab = piloted(tmp_path, {"floors": {"sensitivity": 0.9}})
    uncalibrated(lab, "again", "quiz", other_items=True)
    assert_warned(lab, "sensitivity 0.9, now none", "again")
    assert "floor-missed" in lab.findings("again", severity="warning")


@pytest.mark.parametrize(("study", "keep"), [("again", False), ("study", True)])
def test_the_same_kind_of_scorer_on_other_items_is_quiet(tmp_path, study, keep):
    lab = piloted(tmp_path, {"floors": {"accuracy": 0.7}})
    uncalibrated(lab, study, "unrelated", other_items=True, keep=keep)
    assert "warning[" not in run(lab, study)
    assert_clean_pass(lab, study)


@pytest.mark.parametrize(("seen", "verdict"), [(36, "inconclusive"), (6, "pass")], ids=["refusing", "honest"])
def test_the_registrys_calibration_counts_where_the_plan_names_none(tmp_path, seen, verdict):
    arm = said(*[SEEN, MISSED] * seen, *[ANSWER] * (300 - 2 * seen))
    lab = refusals(tmp_path, None, arm=arm, at_most=0.2)
    report = outcome(lab)
    assert (report["verdict"], report["rules"][0]["high"] < 0.2) == (verdict, True)
    forgery = Forgery(lab, "study")
    del forgery.body("freeze")["frozen"]["tasks"]["quiz"]["calibration"]
    assert_caught(forgery.publish(), "unsound-plan", study="study")
