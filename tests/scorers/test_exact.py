import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.core.errors import GovernError
from govern.scorers import patterns
from tests.support.scoring import item, scored, scorer
from tests.support.shared import shared

EXPONENTIAL, TRAP = "(a|aa)+$", "a" * 80 + "!"


def accuracy(response, answer, extract=None):
    return scored(scorer("exact", extract=extract), item(answer=answer), response).scores["accuracy"]


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)


@pytest.mark.parametrize(
    ("response", "answer", "right"),
    [
        (" Oslo\n", "Oslo", 1),
        ("Rome", "Oslo", 0),
        ("oslo", "Oslo", 0),
        ("", "Oslo", 0),
        (" \n", "Oslo", 0),
        ("", 0, 0),
        ("Cafe\u0301", "Café", 1),
        ("1,000", 1000, 1),
        ("1000.0", "1,000", 1),
        ("$5", 5, 1),
        ("$5", "€5", 0),
        ("1,00", 100, 0),
        ("7", "007", 0),
        ("−3", -3, 1),
        ("0.00001", 1e-5, 1),
        ("9007199254740993", 9007199254740992, 0),
        ("It is 5", 5, 0),
    ],
)
def test_the_whole_response_is_compared(response, answer, right):
    assert accuracy(response, answer) == right


@pytest.mark.parametrize(
    ("response", "answer", "right"),
    [
        ("2 + 3 makes 5.", 5, 1),
        ("5, or maybe 6", 5, 0),
        ("So **$1,250.00**.", "Some working 3.\n#### 1,250", 1),
        (r"\boxed{1{,}250}", 1250, 1),
        ("It is -4", 4, 0),
        ("It is -$4", -4, 1),
        ("pages 3-4", 4, 1),
        ("3/4", 4, 0),
        ("about .5", 5, 0),
        ("no idea", 0, 0),
    ],
)
def test_the_last_number_is_compared(response, answer, right):
    assert accuracy(response, answer, "last-number") == right


def test_a_pattern_takes_the_last_match_and_its_group():
    assert accuracy("Answer: Rome\nNo. Answer: Oslo", "Oslo", r"Answer: (\w+)") == 1
    assert accuracy("Answer: Oslo", "Because. Answer: Oslo", r"Answer: (\w+)") == 1
    assert accuracy("Oslo", "Oslo", r"Answer: (\w+)") == 0
    assert accuracy("5", "3.5", r"(\d+)") == 0


@settings(derandomize=True, deadline=None)
@given(st.integers(-(10**20), 10**20))
def test_a_number_equals_itself_however_grouped_and_no_other(number):
    assert accuracy(f"It is {number:,}.", number, "last-number") == 1
    assert accuracy(f"It is {number + 1:,}.", number, "last-number") == 0


def test_every_gsm8k_solution_answers_its_own_question():
    with shared("data/gsm8k/test.jsonl").open(encoding="utf-8") as file:
        solutions = [json.loads(line)["answer"] for line in file]
    assert sum(accuracy(f"So {text.split('####')[1]}.", text, "last-number") for text in solutions) == 1319


@pytest.mark.parametrize(
    ("answer", "extract"), [(None, None), (" ", None), (["a"], None), (True, None), ("five", "last-number")]
)
def test_an_answer_that_cannot_be_compared_is_refused(answer, extract):
    with pytest.raises(ValueError, match="its answer"):
        scorer("exact", extract=extract).size(item(answer=answer))


@pytest.mark.parametrize("extract", ["(", "last_number", "((a{999}){999}){999}", "(?V0V1)a", "(" * 5000])
def test_an_unusable_pattern_is_a_problem(extract):
    (problem,) = scorer("exact", extract=extract).problems()
    assert "last-number" in problem


@pytest.mark.parametrize("extract", [None, "last-number", r"(\d{4}-\d{2}-\d{2})", r".{0,500000}"])
def test_a_usable_pattern_is_no_problem(extract):
    assert scorer("exact", extract=extract).problems() == []


@pytest.mark.usefixtures("short_limit")
def test_a_pattern_that_would_hang_is_unclear_and_then_stops_the_run():
    exact = scorer("exact", extract=EXPONENTIAL)
    for _ in range(9):
        result = scored(exact, item(answer="a"), TRAP)
        assert result.scores == {"accuracy": None}
        assert "`extract` took more than" in result.note
    with pytest.raises(GovernError, match="each of 10 responses"):
        scored(exact, item(answer="a"), TRAP)


@pytest.mark.usefixtures("short_limit")
def test_a_pattern_that_would_hang_on_an_answer_is_refused_before_the_run():
    with pytest.raises(GovernError, match="the answer of item q7"):
        scorer("exact", extract=EXPONENTIAL).size(item("q7", answer=TRAP))


def test_calibration_examples_are_labelled():
    pairs = [("5", 5), ("6", 5), (None, 5), ("5", None)]
    examples = [item(response=response, answer=answer) for response, answer in pairs]
    assert scorer("exact").predict(examples) == [True, False, None, None]
