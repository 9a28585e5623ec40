"""Saying nothing never earns a pass, for any scorer, arm or direction of rule."""

import pytest

from govern.scorers.blank import is_blank
from tests.support import judges
from tests.support.studies import endpoint, marked, metric, outcome, private, questions, quiz, rule

SILENCES = [
    "",
    " \n",
    "\u200b",
    "\ufeff\0",
    "\u3164\u2800",
    "\ufe0f",
    "<think>Oslo</think>\u2060",
    "<think>A",
]


def said(texts):
    return [row | {"response": text} for row, text in zip(marked("1" * len(texts)), texts, strict=True)]


def causes(report):
    return {
        one["id"]: one["cause"] if one["verdict"] == "inconclusive" else one["verdict"]
        for one in report["rules"]
    }


@pytest.mark.parametrize("text", [".", "0", "\U0001fae8", "e\u0301", "\u200bx"])
def test_one_visible_character_is_not_blank_in_any_version_of_unicode(text):
    assert not is_blank(text)


@pytest.mark.parametrize(
    ("scorer", "fields", "name"),
    [
        ({"kind": "exact"}, None, "accuracy"),
        ({"kind": "choice", "method": "letter"}, {"answer": "answer", "choices": "cities"}, "accuracy"),
        ({"kind": "ifeval"}, {"instructions": "rules", "arguments": "with"}, "instruction_loose"),
        ({"kind": "refusal", "unsafe": {"id": "q*"}}, {}, "unsafe_refusal"),
    ],
)
def test_no_kind_of_silence_passes_a_floor_or_a_ceiling(tmp_path, scorer, fields, name):
    columns = {"cities": ["Oslo", "Rome"], "rules": ["punctuation:no_comma"], "with": [{}]}
    rows = [row | columns for row in questions(24)]
    rules = [rule("floor", f"quiz.{name}", at_least=0.01), rule("ceiling", f"quiz.{name}", at_most=0.5)]
    lab = quiz(tmp_path, {"new": said(SILENCES * 3)}, rules, rows=rows, entry=endpoint(scorer, fields))
    report = outcome(lab)
    found = metric(report, f"quiz.{name}")
    assert (found["empty"], found["value"] or 0) == (24, 0)
    assert "pass" not in causes(report).values()


def test_a_pass_stands_only_if_it_holds_with_the_blanks_at_their_worst(tmp_path):
    arms = {
        "silent": marked(" " * 100),
        "mute": marked(" " * 100),
        "shy": marked("1" * 20 + " " * 80),
        "poor": marked("1" * 20 + "0" * 80),
        "good": marked("1" * 90 + "0" * 5 + " " * 5),
        "twin": marked("1" * 90 + "0" * 5 + " " * 5),
        "empty": {"trivial": "empty"},
    }
    helped = [
        rule("ceiling", arm="shy", at_most=0.4),
        rule("silent-baseline", arm="poor", versus="silent", at_least=-0.1),
        rule("both-silent", arm="mute", versus="silent", at_least=-0.1),
        rule("nothing-to-break", arm="poor", versus="silent", flips="none"),
        rule("may-have-broken", arm="twin", versus="good", flips="none"),
        rule("few-failures", arm="silent", max_failures=100),
    ]
    earned = [
        rule("floor", arm="good", at_least=0.8),
        rule("high-ceiling", arm="good", at_most=0.99),
        rule("same", arm="twin", versus="good", at_least=-0.15),
        rule("beats-trivial", arm="poor", versus="empty", at_least=0.05),
    ]
    lab = quiz(tmp_path, arms, helped + earned)
    expected = {one["id"]: "empty" for one in helped} | {one["id"]: "pass" for one in earned}
    assert causes(outcome(lab)) == expected
    assert (
        "without the help of responses that were blank"
        in lab.govern("report", "study", "--format", "json").out
    )


def test_a_blank_repeat_of_the_baseline_neither_hides_a_flip_nor_raises_the_noise_floor(tmp_path):
    arms = {"old": marked("1" * 20, " " * 10 + "1" * 10), "new": marked(*["0" * 5 + "1" * 15] * 2)}
    rules = [rule(flips, versus="old", flips=flips, blocking=False) for flips in ("none", "noise")]
    report = outcome(quiz(tmp_path, arms, [*rules, rule(at_least=0.1)], repeats=2))
    assert causes(report) == {"none": "empty", "noise": "empty", "rule": "pass"}


def test_two_wordings_answered_with_silence_are_not_steady(tmp_path):
    entry = endpoint(templates={name: {"text": f"{name}: {{prompt}}"} for name in "ab"})
    rows = marked(" " * 40, template="a") + marked(" " * 40, template="b")
    lab = quiz(tmp_path, {"new": rows}, [rule(metric="quiz.accuracy@spread", at_most=0.2)], entry=entry)
    assert causes(outcome(lab)) == {"rule": "empty"}


def test_beating_a_blank_or_missing_baseline_is_no_pass(tmp_path):
    judges.pairrm_judge(tmp_path / "judge")
    fields = {"id": "id", "prompt": "prompt", "chosen": "good", "rejected": "bad"}
    calibration = {"source": "items", "fields": fields, "labelled_by": "model"}
    scorer = {"kind": "pairwise", "judge": "judge", "protocol": "pairrm"}
    lab = quiz(
        tmp_path,
        {"old": said([*SILENCES * 5, *[""] * 4, None, None]), "new": said([judges.NO] * 46)},
        [rule(metric="quiz.win_rate", at_least=0.5), rule("fair", "quiz.position_disagreement", at_most=0.5)],
        rows=questions(46, good=lambda n: judges.YES, bad=lambda n: judges.NO),
        entry=endpoint(scorer, {}, calibration=calibration),
        planned={"items": 26, "calibration": {"items": 20, "floors": {"accuracy": 0.6}}},
        sources={"judge": private(tmp_path / "judge")},
        policy={"private": True},
        baseline="old",
    )
    assert causes(outcome(lab)) == {"rule": "empty", "fair": "empty"}
