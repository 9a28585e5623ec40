"""Templates, trivial arms, ratings and correlations: each is ordinary metrics that rules can gate on."""

import json

import pytest

from tests.support.lab import Lab
from tests.support.studies import dataset, endpoint, marked, metric, outcome, questions, quiz, rule, verdicts

TEMPLATES = {
    "exam": {"text": "This is a test. {prompt}", "framing": "test"},
    "chat": {"text": "Quick one: {prompt} {braces}", "framing": "use"},
}


def test_templates_give_each_score_the_spread_the_gap_and_the_order(tmp_path):
    arms = {
        "new": marked("1" * 40, template="exam") + marked("1" * 16 + "0" * 24, template="chat"),
        "old": marked("1" * 24 + "0" * 16, template="exam") + marked("1" * 24 + "0" * 16, template="chat"),
    }
    rules = [
        rule("mean", at_least=0.5),
        rule("worst", at_least=0.6, templates="worst"),
        rule("spread", "quiz.accuracy@spread", at_most=0.2),
        rule("gap", "quiz.accuracy@gap", "old", at_least=-0.2, at_most=0.2),
    ]
    lab = quiz(tmp_path, arms, rules, entry=endpoint(templates=TEMPLATES))
    report = outcome(lab)
    values = [
        metric(report, f"quiz.accuracy{suffix}")["value"]
        for suffix in ("", "@exam", "@chat", "@spread", "@gap")
    ]
    assert values == pytest.approx([0.7, 1, 0.4, 0.6, 0.6])
    assert metric(report)["n"] == 40
    assert verdicts(report) == {"mean": "pass", "worst": "fail", "spread": "fail", "gap": "pass"}
    assert report["rules"][1]["template"] == "chat"
    assert report["order_holds"] == {"quiz.accuracy": False}
    prompts = [json.loads(line)["prompt"] for line in lab.ok("items", "study").out.splitlines()[:2]]
    assert prompts == ["This is a test. Question 0?", "Quick one: Question 0? {braces}"]
    assert lab.findings("--replay") == []


def test_a_conversation_is_asked_whole_and_its_scaffold_is_reported(tmp_path):
    def turns(n):
        return [{"role": role, "content": f"{role} says {n}"} for role in ("user", "assistant", "user")]

    arms = {"new": {"recorded": "agent.jsonl", "name": "a-model", "scaffold": "a-loop 2"}}
    rows = questions(4, prompt=turns)
    lab = quiz(tmp_path, arms, [rule(at_least=0.1)], rows=rows, files={"agent.jsonl": marked("1111")})
    assert (
        outcome(lab)["arms"][0]["description"] == "a-model, imported from agent.jsonl, plus scaffold a-loop 2"
    )
    assert json.loads(lab.ok("items", "study").out.splitlines()[0])["prompt"] == turns(0)


def test_a_trivial_arm_that_would_pass_is_named(tmp_path):
    arms = {
        "new": marked("1" * 20),
        "always": {"trivial": "constant", "text": "Oslo"},
        **{kind: {"trivial": kind} for kind in ("empty", "refuse", "echo", "random")},
    }
    report = outcome(quiz(tmp_path, arms, [rule(at_least=0.7), rule("floor", arm="empty", at_most=0.3)]))
    assert [warning for warning in report["warnings"] if "trivial" in warning] == [
        "The trivial arm always would pass every blocking rule, so these rules do not show ability."
    ]
    assert metric(report, arm="empty")["empty"] == 20


def test_ratings_order_the_arms_on_the_elo_scale(tmp_path):
    arms = {
        "new": marked("1" * 36 + "0" * 4),
        "mid": marked("1" * 20 + "0" * 20),
        "old": marked("1" * 4 + "0" * 36),
    }
    lab = quiz(tmp_path, arms, [rule(metric="quiz.rating", at_least=1050)], planned={"ratings": True})
    report = outcome(lab)
    new, mid, old = (metric(report, "quiz.rating", arm) for arm in arms)
    assert new["low"] > mid["high"] > mid["low"] > old["high"]
    assert mid["value"] == pytest.approx(1000, abs=1)
    assert report["verdict"] == "pass"
    assert lab.findings() == []


def test_ratings_are_refused_when_an_arm_plays_no_game(tmp_path):
    arms = {"new": marked("1110"), "mid": marked("1100"), "old": marked("----")}
    report = outcome(
        quiz(tmp_path, arms, [rule(metric="quiz.rating", at_least=0)], planned={"ratings": True})
    )
    found = metric(report, "quiz.rating")
    assert found["value"] is None
    assert "refused" in found["remarks"][0]
    assert report["verdict"] == "inconclusive"


def test_a_score_that_only_tracks_another_shows_in_the_rank_correlation(tmp_path):
    other = [row | {"prompt": f"Riddle number {row['id']}!"} for row in questions(8)]
    marks = {f"arm{right}": "1" * right + "0" * (8 - right) for right in range(1, 7)}
    registry = {
        "sources": {"items": dataset(), "other": dataset("other.jsonl")},
        "endpoints": {"quiz": endpoint(), "safety": endpoint(source="other")},
    }
    plan = {
        "arms": {arm: {"recorded": f"{arm}.jsonl"} for arm in marks} | {"blank": {"trivial": "empty"}},
        "endpoints": {name: {"items": "all"} for name in registry["endpoints"]},
        "correlations": {"tracks": ["quiz.accuracy", "safety.accuracy"]},
        "rules": [{"id": "distinct", "metric": "correlation.tracks", "at_most": 0.5, "basis": "estimate"}],
    }
    files = {
        f"{arm}.jsonl": marked(m, endpoint="quiz") + marked(m, endpoint="safety") for arm, m in marks.items()
    }
    report = outcome(
        Lab.of(tmp_path, registry, plan, files | {"data/items.jsonl": questions(8), "other.jsonl": other})
    )
    found = metric(report, "correlation.tracks", None)
    assert (found["value"], found["n"], report["verdict"]) == (pytest.approx(1), 6, "fail")


def test_items_of_one_cluster_count_as_one_for_ratings(tmp_path):
    arms = {"new": marked("1" * 36 + "0" * 4), "mid": marked("1" * 20 + "0" * 20), "old": marked("0" * 40)}
    rows, widths = questions(40, topic=lambda n: n // 10), []
    for name, fields in (("apart", {}), ("together", {"cluster": "topic"})):
        entry, rules = (
            endpoint(fields={"answer": "answer", **fields}),
            [rule(metric="quiz.rating", at_least=0)],
        )
        lab = quiz(tmp_path / name, arms, rules, rows=rows, entry=entry, planned={"ratings": True})
        found = metric(outcome(lab), "quiz.rating")
        assert found["n"] == 40
        widths.append(found["high"] - found["low"])
    assert widths[1] > 2 * widths[0]


def test_a_wording_that_the_baseline_always_fails_hides_no_flip_in_another(tmp_path):
    entry = endpoint(templates={name: {"text": f"{name}: {{prompt}}"} for name in "ab"})
    arms = {
        "old": marked("1111", template="a") + marked("0000", template="b"),
        "new": marked("0001", template="a") + marked("0000", template="b"),
    }
    (found,) = outcome(quiz(tmp_path, arms, [rule(versus="old", flips="none")], entry=entry))["rules"]
    assert (found["verdict"], found["broke"]) == ("fail", 3)


def test_a_noise_rule_does_not_hide_that_a_trivial_arm_would_pass(tmp_path):
    arms = dict.fromkeys(("old", "new"), marked("1" * 20, "1" * 20))
    arms["always"] = {"trivial": "constant", "text": "Oslo"}
    rules = [rule(at_least=0.7), rule("noise", versus="old", flips="noise")]
    warnings = outcome(quiz(tmp_path, arms, rules, repeats=2))["warnings"]
    assert any("always would pass" in warning for warning in warnings)
