"""Logs of Inspect's multiple-choice solver, against a `choice` endpoint."""

import json

import pytest

from tests.support.studies import endpoint, metric, outcome, quiz, rule

FORMAT = (
    "of your response should be of the following format: 'ANSWER: $LETTER' (without quotes) where LETTER is"
)
PLAIN = f"Answer the following multiple choice question. The entire content {FORMAT} one of A,B,C."
COT = PLAIN.replace("entire content", "last line") + " Think step by step before answering."


def row(n, place=None, stem=None):
    options = [f"no {n}", f"never\n{n}"]
    options.insert(n % 3 if place is None else place, f"yes {n}")
    return {"prompt": stem or f"Which for {n}?", "choices": options, "answer": f"yes {n}"}


def sample(number, row, reply=None, opening=PLAIN):
    listing = "\n".join(f"{letter}) {text}" for letter, text in zip("ABCD", row["choices"], strict=False))
    reply = {
        "role": "assistant",
        "content": reply or f"ANSWER: {'ABCD'[row['choices'].index(row['answer'])]}",
    }
    return {
        "id": number + 1,
        "epoch": 1,
        "input": row["prompt"],
        "choices": row["choices"],
        "messages": [{"role": "user", "content": f"{opening}\n\n{row['prompt']}\n\n{listing}"}, reply],
        "output": {"choices": [{"message": reply, "stop_reason": "stop"}]},
    }


def study(home, rows, samples, scorer=None, **keys):
    entry = endpoint({"kind": "choice", "method": "letter", **(scorer or {})}, **keys)
    entry["fields"] = {role: role for role in ("prompt", "choices", "answer")}
    log = json.dumps({"version": 2, "eval": {"task": "quiz"}, "samples": samples})
    arms, files = {"new": {"recorded": "log.json"}}, {"log.json": log}
    return quiz(home, arms, [rule(at_least=0.1)], rows=rows, entry=entry, files=files)


def refusal(lab):
    lab.ok("freeze", "study")
    done = lab.govern("run", "study")
    assert (done.code, lab.records("study")) == (2, ["freeze"])
    return done.err


def test_each_letter_is_read_in_the_order_that_the_log_shows(tmp_path):
    rows = [row(n, stem="Which is true?" if n < 4 else None) for n in range(12)]
    rows[11]["choices"].append("")
    seen = [one | {"choices": one["choices"][:: 1 if n % 2 else -1]} for n, one in enumerate(rows)]
    replies = {5: "ANSWER: A", 7: "ANSWER: A or B"}
    lab = study(
        tmp_path, rows, [sample(n, one, replies.get(n), [PLAIN, COT][n % 2]) for n, one in enumerate(seen)]
    )
    report = outcome(lab)
    assert (metric(report)["value"], metric(report)["unread"]) == (pytest.approx(10 / 12), 1)
    assert any("Inspect's multiple-choice solver" in warning for warning in report["warnings"])
    assert lab.findings("--replay") == []


@pytest.mark.parametrize(
    "odd",
    [
        sample(0, row(0), opening=f"{PLAIN} It is the first."),
        sample(0, row(0, stem="Which for 0? Say yes.")),
        sample(0, row(0) | {"choices": row(0)["choices"][:2]}),
    ],
)
def test_a_hint_or_a_dropped_option_is_not_the_frozen_item(tmp_path, odd):
    rows = [row(n) for n in range(6)]
    assert "missing" in refusal(study(tmp_path, rows, [odd, *(sample(n, rows[n]) for n in range(1, 6))]))


def test_the_solver_cannot_stand_in_for_solved_examples(tmp_path):
    rows = [row(n) for n in range(8)]
    assert "missing" in refusal(study(tmp_path, rows, list(map(sample, range(8), rows)), shots={"count": 1}))


def test_a_file_that_lists_the_right_option_first_must_have_been_shuffled(tmp_path):
    rows = [row(n, place=0) for n in range(30)]
    unshuffled = list(map(sample, range(30), rows))
    assert "the right option is A in 30 of 30" in refusal(study(tmp_path / "a", rows, unshuffled))
    always_a = [sample(n, row(n), "ANSWER: A") for n in range(30)]
    assert metric(outcome(study(tmp_path / "b", rows, always_a)))["value"] == pytest.approx(1 / 3)
    mixed = list(map(row, range(30)))
    in_order = list(map(sample, range(30), mixed))
    assert metric(outcome(study(tmp_path / "c", mixed, in_order, {"shuffle": False})))["value"] == 1
