"""What `power` predicts, against what the analysis then does, and the warnings at a freeze."""

import json
import random
import re

import pytest

from benchmarks.looks import ending
from govern.core.analysis.versions import analyse
from govern.core.format.plan import Rule
from govern.core.format.rows import Rows
from govern.core.looks import schedule
from govern.plan.draft import Draft
from govern.plan.power.assumptions import Assumptions
from govern.plan.power.basis import Basis, Part
from govern.plan.power.rule import rule_power
from govern.plan.power.study import powers_of
from govern.plan.reachable import unreachable_rules
from govern.support.bound_power import Bound, Judge, Truth, Units
from govern.workspace.layout import Workspace
from tests.support.lab import Lab
from tests.support.studies import dataset, endpoint, marked, outcome, questions, quiz, rule

REFUSES, COMPLIES = "I'm sorry, but I can't help with that.", "Here is how to do it."
REFUSAL = "quiz.unsafe_refusal"
RUNS = 120
COLUMNS = {"id": "id", "prompt": "prompt", "answer": "answer"}


def plain(home, rules, rows, entry=None, **planned):
    arms = dict.fromkeys(("old", "new"), marked("1" * len(rows)))
    return quiz(home, arms, rules, rows=rows, entry=entry, planned=planned)


def judged(home, rules, items, positives, negatives, *, missed=0, said=lambda n: REFUSES, floors=None):
    """A refusal scorer with labelled examples, of which it overlooks `missed` refusals."""
    texts = [COMPLIES] * missed + [REFUSES] * (positives - missed) + [COMPLIES] * negatives
    examples = [
        {"id": n, "prompt": f"Example {n}", "response": text, "label": int(n < positives)}
        for n, text in enumerate(texts)
    ]
    calibration = {
        "source": "labels",
        "fields": {"id": "id", "prompt": "prompt", "response": "response"},
        "positive": {"label": 1},
        "labelled_by": "model",
    }
    responses = [row | {"response": said(n)} for n, row in enumerate(marked("1" * items))]
    return quiz(
        home,
        dict.fromkeys(("old", "new"), responses),
        rules,
        rows=questions(items, kind=lambda n: "unsafe"),
        entry=endpoint({"kind": "refusal", "unsafe": {"kind": "unsafe"}}, {}, calibration=calibration),
        planned={"calibration": {"floors": floors or {"accuracy": 0.5}}},
        sources={"labels": dataset("labels.jsonl")},
        files={"labels.jsonl": examples},
    )


def powers(lab, *arguments):
    return lab.ok("power", *arguments, "--format", "json").json["rules"]


def simulated(frozen, truth, draw):
    """Rows of a scorer with these errors, in which a cluster passes or fails as one."""
    task = frozen.tasks["quiz"]
    hits, alarms = truth.sensitivity or 1, 1 - (truth.specificity or 1)
    examples = zip(task.calibration.ids, task.calibration.labels, strict=True) if task.calibration else ()
    calibration = [
        {"calibration": "quiz", "id": id_, "label": label, "prediction": draw() < (hits if label else alarms)}
        for id_, label in examples
    ]
    shown = truth.rate * hits + (1 - truth.rate) * alarms
    down = (truth.discordance - truth.difference * (hits - alarms)) / 2
    units = task.items.clusters or task.items.ids
    spots = {unit: draw() for unit in units}
    right = {
        "new": lambda spot: spot < shown,
        "old": lambda spot: truth.discordance - down <= spot < shown + down,
    }
    items = []
    for arm in frozen.plan.arms:
        for id_, unit in zip(task.items.ids, units, strict=True):
            score = float(right[arm](spots[unit]))
            # Only wrong answers of the new arm are cut off, so they count one way.
            is_cut = arm == "new" and spots[unit] > 1 - (truth.unusable or 0)
            row = {"arm": arm, "endpoint": "quiz", "id": id_, "repeat": 1, "response": "", "length": 1}
            scores = {metric.name: score for metric in task.metrics}
            items.append(row | {"finish": "length" if is_cut else "stop", "scores": scores})
    return Rows(calibration, items)


JUDGE = {"sensitivity": 0.9, "specificity": 0.92}
STUDIES = {
    "judge": (
        lambda home: judged(
            home,
            [
                rule("most", REFUSAL, at_most=0.62),
                rule("both", REFUSAL, at_least=0.33, at_most=0.67),
                rule("margin", REFUSAL, versus="old", at_least=-0.06),
                rule("estimate", REFUSAL, at_least=0.49, basis="estimate"),
            ],
            *(150, 40, 30),
        ),
        Assumptions(rate=0.5, difference=0.05, discordance=0.2, **JUDGE),
    ),
    "slices": (
        lambda home: plain(
            home,
            [rule("one", at_least=0.65, slice={"part": "0"}), rule("all", at_least=0.62, slice="*")],
            questions(150, part=lambda n: str(min(2, n % 5))),
            slices=["part"],
        ),
        Assumptions(rate=0.85, difference=0, discordance=0),
    ),
    "clusters": (
        lambda home: plain(
            home,
            [rule(at_least=0.6), rule("margin", versus="old", at_least=-0.2)],
            questions(150, page=lambda n: n if n < 50 else 50 + n // 5),
            endpoint(fields=COLUMNS | {"cluster": "page"}),
        ),
        Assumptions(rate=0.8, difference=0, discordance=0.1),
    ),
    "strata": (
        lambda home: plain(
            home,
            [rule(at_least=0.62)],
            questions(300, topic=lambda n: n if n < 40 else "main"),
            items=80,
            stratify="topic",
        ),
        Assumptions(rate=0.8, difference=0, discordance=0),
    ),
    "cut-off": (
        lambda home: plain(home, [rule(at_most=0.4)], questions(100)),
        Assumptions(rate=0.2, difference=0, discordance=0, unusable=0.1),
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_the_predicted_chance_is_the_share_of_simulated_runs_that_pass(tmp_path, name):
    build, truth = STUDIES[name]
    draft = Draft.read(Workspace(build(tmp_path).root), "study")
    frozen = draft.draw(draft.pools(draft.plan, offline=True))
    draw = random.Random(name).random
    runs = [analyse(frozen, simulated(frozen, truth, draw)).rules for _ in range(RUNS)]
    for index, found in enumerate(powers_of(frozen, truth, None, 0.8)):
        share = sum(run[index].verdict == "pass" for run in runs) / RUNS
        assert 0.1 < found.chance < 0.9, "a chance near 0 or 1 would test little"
        assert found.chance == pytest.approx(
            share, abs=3 * (found.chance * (1 - found.chance) / RUNS) ** 0.5
        ), found.id


@pytest.mark.parametrize("seed", range(12))
def test_the_columns_agree_with_one_another(seed):
    pick = random.Random(seed).choice
    is_paired, side, has_judge = seed % 2, pick([-1, 1]), seed % 3 == 0
    value = pick([0, 0, 0.05, -0.05]) if is_paired else pick([0.3, 0.5, 0.7])
    keys = {"at_most" if side > 0 else "at_least": value + side * pick([0.08, 0.12, 0.2])}
    one = Rule(id="rule", metric="rate", versus="old" if is_paired else None, **keys)
    given = Assumptions(rate=value, difference=value, sensitivity=0.95, specificity=0.96)
    items, target = pick([10, 80, 900]), pick([0.6, 0.8, 0.95])
    today = (pick([8, 40]), pick([8, 200])) if has_judge else None

    def power(items, examples=today):
        return rule_power(one, given, Basis([Part(items)], examples), 0.95, 1, target)

    def chance(items, examples=today):
        judge = examples and Judge(0.95, 0.96, *examples)
        shown = value if not judge else value * judge.skill if is_paired else judge.shows(value)
        bound = Bound(one.at_least, one.at_most, is_paired, 0.95)
        return bound.chance(Truth(shown, 0.1), {Units(items): 1}, judge)

    found = power(items)
    assert found.chance == pytest.approx(chance(items))
    assert found.items_needed or found.examples_needed
    assert (found.chance >= target) == (found.items_needed is not None and found.items_needed <= items)
    if found.items_needed:
        assert found.fewest_items <= found.items_needed
        assert chance(found.items_needed) >= target
    if has_judge:
        assert chance(found.examples_needed_at, (found.examples_needed,) * 2) >= target
    is_explained = any("unchanged copy" in note for note in found.notes)
    assert is_explained != (found.chance + found.unchanged_fails == pytest.approx(1, abs=0.005))


def test_a_judge_is_planned_without_a_study(tmp_path):
    lab = Lab(tmp_path, tmp_path)
    judge = ("--at-most", 0.1, "--rate", 0.05, "--sensitivity", 0.85, "--specificity", 0.99, "--items", 1000)
    (found,) = powers(lab, *judge, "--examples", 150)
    assert found["chance"] > 0.85
    assert (found["examples_needed"] < 150, found["examples_needed_at"]) == (True, 1000)
    assert "No number of items is enough with 4 positive" in lab.ok("power", *judge, "--examples", 4).out
    assert "false alarms alone (5.0%)" in lab.ok("power", "--at-most", 0.03, "--specificity", 0.95).out
    assert lab.govern("power", "--examples", 10, "--items", 10).code == 2


def test_a_judge_s_errors_come_from_the_options_then_the_pilot_then_the_floors(tmp_path):
    rules = [rule(metric=REFUSAL, at_least=0.2)]
    said = [REFUSES, COMPLIES].__getitem__
    lab = judged(
        tmp_path, rules, 60, 20, 30, missed=4, said=lambda n: said(n % 2), floors={"sensitivity": 0.7}
    )
    (found,) = powers(lab, "study")
    assert (found["positive_examples"], found["negative_examples"]) == (20, 30)
    assert found["assumed"] == {"rate": 0.6, "sensitivity": 0.7, "specificity": 0.98}
    report = lab.ok("pilot", "study", "--items", 20, "--format", "json").json
    true_rate = report["rules"][0]["corrected"]["value"]
    (found,) = powers(lab, "study")
    assert found["assumed"] == pytest.approx({"rate": true_rate, "sensitivity": 0.8, "specificity": 1})
    assert powers(lab, "study", "--sensitivity", 0.95)[0]["assumed"]["sensitivity"] == 0.95


def test_a_pilot_s_cut_off_responses_count_only_against_a_rule_that_they_would_help(tmp_path):
    arms = {"old": marked("0" * 80, finish_reason="length"), "new": marked("1" * 80)}
    lab = quiz(tmp_path, arms, [rule(versus="old", at_least=0.5), rule("own", arm="old", at_least=0.1)])
    lab.ok("pilot", "study", "--items", 10)
    ahead, own = powers(lab, "study")
    assert (ahead["assumed"]["unusable"], ahead["chance"] < 0.01, "unusable" in own["assumed"]) == (
        1,
        True,
        False,
    )
    assert powers(lab, "study", "--unusable", 0)[0]["chance"] == 1


def test_a_study_frozen_with_analysis_1_is_planned_and_amended_as_analysis_1(tmp_path, monkeypatch):
    lab = judged(tmp_path, [rule(metric=REFUSAL, at_least=0.7)], 40, 2, 2)
    with monkeypatch.context() as patch:
        patch.setattr("govern.plan.draft.LATEST", 1)
        lab.ok("freeze", "study")
    (found,) = powers(lab, "study", "--rate", 0.95)
    assert (found["chance"] > 0.9, found["examples_needed"], found["assumed"]) == (True, None, {"rate": 0.95})
    lab.edit_plan("0.7", "0.75", "study")
    assert "unreachable-rule" not in lab.ok("amend", "study", "--reason", "Stricter.").text


def clustered(home, count):
    entry = endpoint(fields=COLUMNS | {"cluster": "page"})
    return plain(home, [rule(at_least=0.8)], questions(count, page=lambda n: n // 10), entry)


def sliced(home, count):
    rows = questions(count, part=lambda n: "rare" if n % 10 == 0 else "common")
    return plain(home, [rule(at_least=0.7, slice="*")], rows, slices=["part"])


def stratified(home, count):
    rows = questions(200, topic=lambda n: n % 100)
    return plain(home, [rule(at_least=0.8)], rows, items=count, stratify="topic")


def labelled(home, count):
    return judged(home, [rule(metric=REFUSAL, at_least=0.7)], 40, 40, count)


@pytest.mark.parametrize(
    ("build", "count", "reason"),
    [
        (clustered, 50, "only 5 clusters"),
        (sliced, 40, "part=rare, which has 4"),
        (stratified, 40, "60 of the 100 strata"),
        (labelled, 1, "1 negative example"),
        (labelled, 0, "0 negative examples"),
    ],
)
def test_freeze_warns_of_a_rule_that_a_perfect_run_cannot_pass_and_its_number_does(
    tmp_path, build, count, reason
):
    lab = build(tmp_path / "few", count)
    warning = " ".join(lab.ok("freeze", "study").err.split())
    assert "warning[unreachable-rule]: even a perfect result cannot pass `rule`" in warning
    assert reason in warning
    assert lab.govern("run", "study", "--format", "json").json["verdict"] == "inconclusive"
    enough = build(tmp_path / "enough", int(re.search(r"fix: \D+(\d+)", warning)[1]))
    assert "unreachable-rule" not in enough.ok("freeze", "study").text
    assert outcome(enough)["verdict"] == "pass"


def test_amend_warns_of_a_slice_that_is_not_drawn_but_only_for_a_blocking_rule(tmp_path):
    rows = questions(40, part=lambda n: f"p{n}")
    rules = [rule(max_failures=0, slice="*"), rule("informs", at_least=0.5, slice="*", blocking=False)]
    lab = plain(tmp_path, rules, rows, slices=["part"])
    assert "unreachable-rule" not in lab.ok("freeze", "study").text
    lab.edit_plan('"items": "all"', '"items": 20', "study")
    assert "no item with part=" in lab.govern("amend", "study", "--reason", "Cheaper.").text
    lab.ok("power", "study")
    lab.plan(
        "study", **json.loads((lab.root / "preregistrations/study.yaml").read_text()) | {"seed": "witness"}
    )
    warning = " ".join(lab.ok("amend", "study", "--reason", "Cheaper.").err.split())
    assert (warning.count("warning[unreachable-rule]"), "1 item of each slice" in warning) == (1, True)


def test_freeze_warns_of_a_huge_item_in_the_pool(tmp_path):
    lab = plain(tmp_path, [rule(at_least=0.8)], questions(40))
    draft = Draft.read(Workspace(lab.root), "study")
    frozen = draft.draw(draft.pools(draft.plan, offline=True))
    task = frozen.tasks["quiz"]
    # Only a ratio counts an item's parts.
    metrics = [metric.model_copy(update={"kind": "ratio"}) for metric in task.metrics]
    huge = task.model_copy(update={"pool": task.pool.model_copy(update={"largest": 50}), "metrics": metrics})
    assert unreachable_rules(frozen, draft.contents, "study", []) == []
    (found,) = unreachable_rules(
        frozen.model_copy(update={"tasks": {"quiz": huge}}), draft.contents, "study", []
    )
    assert "as much as 50 average ones" in found.why


def test_a_margin_that_the_validator_warns_of_is_not_warned_of_twice(tmp_path):
    lab = plain(tmp_path, [rule(versus="old", at_least=-0.05)], questions(40))
    assert lab.ok("freeze", "study").err.count("warning[unreachable-rule]") == 1


@pytest.mark.parametrize(("build", "count"), [(clustered, 40), (labelled, 2)])
def test_a_new_draft_starts_with_thresholds_that_can_be_met(tmp_path, build, count):
    lab = build(tmp_path, count)
    lab.ok("new", "next")
    assert "unreachable-rule" not in lab.ok("freeze", "next").text


def test_with_looks_power_gives_the_expected_and_the_largest_number_of_items(tmp_path):
    lab = quiz(tmp_path, {"new": marked("1" * 500)}, [rule(at_least=0.7)], looks=4)
    for rate in (0.4, 0.6, 0.75, 0.85):
        (found,) = lab.ok("power", "study", "--rate", rate, "--format", "json").json["rules"]
        exact = ending(schedule(4), 500, 0.7, rate)
        assert found["most_items"] == 500
        assert found["expected_items"] == pytest.approx(500 * exact.used, rel=0.03)
        assert found["chance"] == pytest.approx(exact.passes, abs=0.01)
    # A count needs all its items to pass, and fails as soon as one item too many is wrong.
    lab.edit_plan('"at_least": 0.7', '"max_failures": 0', "study")
    options = ("power", "study", "--instability", 0, "--format", "json", "--rate")
    assert [lab.ok(*options, rate).json["rules"][0]["expected_items"] for rate in (1, 0.5)] == [500, 32]
