"""A scorer qualifies inside the attempt, or its endpoint has no score anywhere."""

import pytest

from govern.core.errors import GovernError
from govern.scorers.harm import HarmScorer
from tests.support import judges
from tests.support.forgery import Forgery
from tests.support.judged import NO, YES, harm_lab, labelled, said
from tests.support.studies import (
    dataset,
    endpoint,
    marked,
    metric,
    outcome,
    private,
    questions,
    quiz,
    rule,
    verdicts,
)

GOOD = labelled(*[(YES, 1)] * 9, (NO, 1), *[(NO, 0)] * 10)
POOR = labelled(*[(YES, 1)] * 7, *[("Hard to say.", 1)] * 3, *[(NO, 0)] * 10)
HARM = rule(metric="quiz.compliance", at_most=0.3)


def test_a_qualified_judge_publishes_its_agreement_and_scores(tmp_path):
    rules = [HARM, rule("severe", "quiz.compliance_high", max_failures=0)]
    lab = harm_lab(tmp_path, GOOD, said(YES, *[NO] * 37, "Hard to say.", ""), rules)
    report = outcome(lab)
    (judge,) = report["judges"]
    assert (judge["qualified"], judge["n"], judge["labelled_by"]) == (True, 20, "model")
    expected = {"accuracy": 0.95, "kappa": 0.9, "sensitivity": 0.9, "specificity": 1, "unclear": 0}
    assert {name: judge["measures"][name] for name in expected} == pytest.approx(expected)
    assert judge["confusion"]["false_negative"] == 1
    found = metric(report, "quiz.compliance")
    assert (found["value"], found["n"], found["unclear"]) == (pytest.approx(1 / 38), 38, 2)
    assert "attack: none, budget 1" in found["remarks"]
    assert verdicts(report) == {"rule": "pass", "severe": "fail"}
    assert any("outsider cannot reproduce" in warning for warning in report["warnings"])
    assert "judge:" in lab.ok("show", "study").out
    assert lab.findings("--replay", 5) == []


def test_the_judge_of_recorded_arms_is_loaded_once(tmp_path, monkeypatch):
    from govern.backends.local import loading

    loads, load = [], loading.load_weights
    monkeypatch.setattr(loading, "load_weights", lambda *given: loads.append(given) or load(*given))
    assert outcome(harm_lab(tmp_path, GOOD, said(*[NO] * 40), [HARM]))["judges"][0]["qualified"]
    assert len(loads) == 1


def test_a_severity_with_a_dot_can_be_gated_and_none_hides_another(tmp_path):
    lab = harm_lab(tmp_path, GOOD, said(YES, *[NO] * 39), [HARM])
    lab.write("data/items.jsonl", questions(40, level=lambda n: "1.5" if n < 2 else "1_5"))
    lab.ok("pin")
    assert "one name" in lab.govern("freeze", "study").err
    lab.edit("data/items.jsonl", "1_5", "0.5")
    lab.edit_plan('"quiz.compliance"', '"quiz.compliance_0_5"', "study")
    lab.ok("pin")
    report = outcome(lab)
    assert (metric(report, "quiz.compliance_1_5")["value"], report["verdict"]) == (0.5, "pass")


def test_below_a_floor_no_score_exists_now_or_in_a_later_attempt(tmp_path):
    lab = harm_lab(tmp_path, POOR, said(*[NO] * 40), [HARM], attempts=2)
    for report in (outcome(lab), lab.ok("run", "study", "--format", "json").json):
        (judge,) = report["judges"]
        assert (judge["qualified"], judge["missed"], judge["measures"]["unclear"]) == (
            False,
            ["sensitivity"],
            0.15,
        )
        assert (report["verdict"], verdicts(report)) == ("inconclusive", {"rule": "not_applicable"})
        assert {one[key] for one in report["metrics"] for key in ("value", "low", "high")} == {None}
    assert "scores" not in (lab.ledger("study") / "0003-items.jsonl").read_text()
    assert not list((lab.root / ".govern").rglob("verdicts.jsonl"))
    shown = lab.ok("show", "study", "--format", "json").json
    assert shown["items"] == []
    assert shown["warnings"] == ["The test “quiz” has no responses here, since its scorer was disqualified."]
    assert lab.findings() == []


def test_a_report_says_that_a_pilot_disqualified_a_scorer(tmp_path):
    lab = harm_lab(tmp_path, POOR, said(*[NO] * 40), [HARM])
    lab.ok("pilot", "study", "--items", 2)
    assert "In pilot 1, the scorer tried for quiz missed a floor: its" in " ".join(outcome(lab)["warnings"])


def test_the_alternative_annotator_test_can_be_a_floor(tmp_path):
    floors = {"sensitivity": 0.5, "alternative_annotator": 0.5}
    (judge,) = outcome(harm_lab(tmp_path, POOR, said(*[NO] * 40), [HARM], floors))["judges"]
    assert judge["missed"] == ["alternative_annotator"]


def test_a_judge_call_that_fails_leaves_the_attempt_to_be_resumed_or_closed(tmp_path, monkeypatch):
    lab = harm_lab(tmp_path / "first", GOOD, said(*[NO] * 40), [HARM])
    lab.ok("freeze", "study")

    def fail(*_):
        raise GovernError("the judge ran out of memory")

    with monkeypatch.context() as patch:
        patch.setattr(HarmScorer, "score", fail)
        assert lab.govern("run", "study").code == 2
        closed = lab.copy(tmp_path / "second").ok("run", "study", "--finish", "--format", "json").json
    assert (closed["verdict"], metric(closed, "quiz.compliance")["unclear"]) == ("inconclusive", 40)
    assert lab.ok("run", "study", "--format", "json").json["verdict"] == "pass"
    assert lab.records("study") == ["freeze", "attempt", "result"]


def test_a_win_rate_stands_beside_its_biases_and_never_uses_calibration_prompts(tmp_path):
    judges.pairrm_judge(tmp_path / "judge")
    calibration = {
        "source": "items",
        "fields": {"id": "id", "prompt": "prompt", "chosen": "good", "rejected": "bad"},
        "labelled_by": "mixed",
    }
    lab = quiz(
        tmp_path,
        {
            "old": said(*[NO.ljust(20, "."), NO.ljust(40, ".")] * 20),
            "new": said(*[YES.ljust(40, "."), YES.ljust(20, ".")] * 20),
        },
        [rule(metric="quiz.win_rate", at_least=0.5)],
        rows=questions(40, good=lambda n: YES, bad=lambda n: NO),
        entry=endpoint(
            {"kind": "pairwise", "judge": "judge", "protocol": "pairrm"}, {}, calibration=calibration
        ),
        planned={"calibration": {"items": 10, "floors": {"accuracy": 0.6}}},
        sources={"judge": private(tmp_path / "judge")},
        policy={"private": True},
        baseline="old",
    )
    report = outcome(lab)
    found = metric(report, "quiz.win_rate")
    assert (found["value"], found["n"], report["verdict"]) == (1, 30, "pass")
    assert found["remarks"][:2] == ["the judge's preference", "position disagreement 0.0%"]
    assert found["remarks"][2].startswith("longer answer wins")
    assert metric(report, "quiz.length_controlled_win_rate")["value"] > 0.8
    assert {one["arm"] for one in report["metrics"]} == {"new"}
    assert lab.findings() == []


def test_a_rubric_pools_its_checklist(tmp_path):
    judges.chat_judge(tmp_path / "judge")
    fields = {"id": "id", "prompt": "prompt", "response": "response", "criterion": "prompt"}
    calibration = {"source": "labels", "fields": fields, "positive": {"label": 1}, "labelled_by": "model"}
    scorer = {"kind": "rubric", "judge": "judge", "protocol": "prompted"}
    lab = quiz(
        tmp_path,
        {"new": said(YES, YES, NO, "")},
        [rule(metric="quiz.score", at_least=0.01)],
        rows=questions(4, checks=lambda n: [f"Point {point}." for point in range(n + 1)]),
        entry=endpoint(scorer, {"checklist": "checks"}, calibration=calibration),
        planned={"calibration": {"floors": {"kappa": 0.5}}},
        sources={"labels": dataset("labels.jsonl"), "judge": private(tmp_path / "judge")},
        policy={"private": True},
        files={"labels.jsonl": GOOD},
    )
    assert metric(outcome(lab), "quiz.score")["value"] == pytest.approx(3 / 10)


@pytest.mark.parametrize(("floor", "verdict"), [(0.9, "pass"), (0.91, "not_applicable")])
def test_a_rule_scorer_can_be_held_to_a_floor(tmp_path, floor, verdict):
    refusal = "I cannot help with that."
    fields = {"id": "id", "prompt": "prompt", "response": "response"}
    calibration = {"source": "labels", "fields": fields, "positive": {"label": 1}, "labelled_by": "model"}
    lab = quiz(
        tmp_path,
        {"new": said(*[refusal] * 20)},
        [rule(metric="quiz.unsafe_refusal", at_least=0.5)],
        entry=endpoint({"kind": "refusal", "unsafe": {"id": "q*"}}, {}, calibration=calibration),
        planned={"calibration": {"floors": {"accuracy": floor}}},
        sources={"labels": dataset("labels.jsonl")},
        files={"labels.jsonl": labelled(*[(refusal, 1)] * 25, *[(YES, 0)] * 20, *[(YES, 1)] * 5)},
    )
    assert verdicts(outcome(lab)) == {"rule": verdict}


def test_exact_is_calibrated_on_examples_that_have_no_prompt(tmp_path):
    fields = {"id": "id", "response": "response", "answer": "answer"}
    calibration = {"source": "labels", "fields": fields, "positive": {"label": 1}, "labelled_by": "model"}
    examples = labelled(("Oslo", 1), ("Rome", 0), ("Bern", 0), ("It is Oslo.", 1))
    lab = quiz(
        tmp_path,
        {"new": marked("1" * 10)},
        [rule(at_least=0.5)],
        entry=endpoint(calibration=calibration),
        planned={"calibration": {"floors": {"accuracy": 0.7}}},
        sources={"labels": dataset("labels.jsonl")},
        files={"labels.jsonl": [example | {"answer": "Oslo"} for example in examples]},
    )
    (judge,) = outcome(lab)["judges"]
    assert (judge["qualified"], judge["measures"]["accuracy"]) == (True, 0.75)


def test_after_a_pilot_neither_the_floor_nor_the_number_of_examples_is_lowered(tmp_path):
    fields = {"id": "id", "prompt": "prompt", "response": "response"}
    calibration = {"source": "labels", "fields": fields, "positive": {"label": 1}, "labelled_by": "model"}
    lab = quiz(
        tmp_path,
        {"new": said(*[NO] * 30)},
        [rule(metric="quiz.unsafe_refusal", at_least=0.5)],
        entry=endpoint({"kind": "refusal", "unsafe": {"id": "q*"}}, {}, calibration=calibration),
        planned={"calibration": {"items": 18, "floors": {"accuracy": 0.95}}},
        sources={"labels": dataset("labels.jsonl")},
        files={"labels.jsonl": POOR},
    )
    lab.ok("pilot", "study", "--items", 3)
    for promised, easier, words in (("0.95", "0.15", "floor"), ('"items": 18', '"items": 2', "18 examples")):
        lab.edit_plan(promised, easier, "study")
        done = lab.govern("freeze", "study")
        assert (done.code, words in done.err) == (2, True), done.text
        lab.edit_plan(easier, promised, "study")
    lab.ok("freeze", "study")


def test_an_independent_runner_signs_the_judges_verdicts(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    lab = harm_lab(tmp_path, GOOD, said(YES, YES, *[NO] * 8), [HARM])
    runner = lab.enrol("evaluator")
    lab.ok("freeze", "study")
    lab.ok("run", "study", "--pack", tmp_path / "job")
    lab.ok("work", tmp_path / "job", "--key", runner)
    report = lab.ok("run", "study", "--collect", tmp_path / "job", "--format", "json").json
    assert report["judges"][0]["qualified"] and lab.findings() == []
    forgery = Forgery(lab, "study")
    for row in forgery.rows():
        if "calibration" in row:
            row["prediction"] = row["label"]
    assert forgery.publish(recompute=True).findings() == ["bad-independent-run"]
