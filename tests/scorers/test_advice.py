"""Each refusal's advice is followed, and leads to the right score."""

import pytest

from tests.support.lab import Lab
from tests.support.studies import dataset, endpoint, metric, outcome, rule

FISH = ["Trout", "Pike", "Carp", "Eel"]
LETTER = {"kind": "choice", "method": "letter", "shuffle": False}
CHOICES = {"choices": "choices", "answer": "answer"}


@pytest.fixture
def lab(tmp_path):
    lab = Lab.empty(tmp_path)
    lab.ok("init", "--key", lab.key())
    arms = {"new": {"recorded": "responses/new.jsonl"}}
    lab.plan("study", arms=arms, endpoints={"quiz": {"items": "all"}}, rules=[rule(at_least=0.1)])
    return lab


def fill(lab, answers, replies, choices=FISH):
    rows = [
        {"id": f"q{n}", "prompt": f"Question {n}?", "choices": choices, "answer": answer}
        for n, answer in enumerate(answers)
    ]
    lab.write("data/items.jsonl", rows)
    lab.write("responses/new.jsonl", [{"id": f"q{n}", "response": text} for n, text in enumerate(replies)])


def pin(lab, *entry, **keys):
    registry = {"sources": {"items": dataset()}, "endpoints": {"quiz": endpoint(*entry, **keys)}}
    lab.write("registry/registry.yaml", registry)
    return lab.govern("pin")


def advice(lab, *entry, **keys):
    done = pin(lab, *entry, **keys)
    assert done.code != 0
    return " ".join(done.text.split())


def accuracy(lab, *entry, **keys):
    assert (done := pin(lab, *entry, **keys)).code == 0, done.text
    lab.commit()
    return metric(outcome(lab))["value"]


@pytest.mark.parametrize(
    ("answers", "choices"),
    [
        ([1, 2, 3, 4], FISH),
        ([1, 2, 3, 4], [*FISH, ""]),
        ([1, FISH[1], 3, 4], FISH),
        (["1", "2", "3", "4"], FISH),
        (["1", "2", "3", "4"], ["2", "4", "6", "8"]),
    ],
)
def test_answers_that_count_from_1(lab, answers, choices):
    fill(lab, answers * 3, "ABCD" * 3, choices)
    said = advice(lab, LETTER, CHOICES)
    assert "first_index: 1" in said
    assert "exclude" not in said
    assert "first_index: 0" not in said
    assert accuracy(lab, LETTER | {"first_index": 1}, CHOICES) == 1


def test_answers_that_count_from_1_with_the_highest_already_excluded(lab):
    fill(lab, [1, 2, 3, 4] * 10, "ABCD" * 10)
    excluded = [{"where": {"answer": 4}, "rows": 10, "reason": "No such option."}]
    assert "first_index: 1" in advice(lab, LETTER, CHOICES, exclude=excluded)
    assert accuracy(lab, LETTER | {"first_index": 1}, CHOICES) == 1


def test_answers_that_count_from_0_after_all(lab):
    fill(lab, [0, 1, 2, 3] * 3, "ABCD" * 3)
    assert "first_index: 0" in advice(lab, LETTER | {"first_index": 1}, CHOICES)
    assert accuracy(lab, LETTER | {"first_index": 0}, CHOICES) == 1


@pytest.mark.parametrize(
    ("answers", "choices"),
    [("0123", ["2", "4", "6", "8"]), ([0, 1, 2, 3], [1, 2, 3, 4]), ("ABCD", ["O", "A", "B", "AB"])],
)
def test_positions_that_are_also_options(lab, answers, choices):
    fill(lab, list(answers) * 3, "ABCD" * 3, choices)
    assert "first_index: 0" in advice(lab, LETTER, CHOICES)
    assert accuracy(lab, LETTER | {"first_index": 0}, CHOICES) == 1


def test_numbers_that_are_the_options_own_text(lab):
    options = ["2", "4", "6", "8"]
    fill(lab, [2, 4, 6, 8] * 3, "ABCD" * 3, options)
    assert "as text" in advice(lab, LETTER, CHOICES)
    fill(lab, options * 3, "ABCD" * 3, options)
    assert accuracy(lab, LETTER, CHOICES) == 1


def test_fractions_under_last_number(lab):
    fill(lab, [r"\frac{2}{3}"] * 10, [r"\boxed{\frac{1}{3}}", r"\boxed{\frac{4}{6}}"] * 5)
    said = advice(lab, {"kind": "exact", "extract": "last-number"})
    assert "scorer: {kind: math}" in said
    assert "exclude" not in said
    assert accuracy(lab, {"kind": "math"}) == 0.5


@pytest.mark.parametrize("extract", [r"(Answer|Result): (\w+)", r"(Answer): \w+", r"Answer: (\w)"])
def test_a_pattern_that_makes_all_answers_equal(lab, extract):
    fill(lab, [f"Answer: w{n}" for n in range(10)], [f"Result: w{n}" for n in range(5)] + ["Answer: no"] * 5)
    assert "group" in advice(lab, {"kind": "exact", "extract": extract}).partition("`extract")[2]
    assert accuracy(lab, {"kind": "exact", "extract": r"(?:Answer|Result): (\w+)"}) == 0.5


@pytest.mark.parametrize(
    ("scorer", "column", "right"), [({}, ["answer"], 0.8), ({"ignore": []}, "answer", 0.2)]
)
def test_lists_that_are_written_as_text(lab, scorer, column, right):
    cell = '["Mumbai", "Bombay"]'
    fill(lab, [cell] * 10, ["Bombay"] * 8 + [cell] * 2)
    said = advice(lab, {"kind": "exact"})
    assert "`answer: [COLUMN]`" in said
    assert "`ignore: []`" in said
    assert accuracy(lab, {"kind": "exact", **scorer}, {"answer": column}) == right
