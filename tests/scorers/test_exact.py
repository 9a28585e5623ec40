import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.core.errors import GovernError
from govern.scorers import patterns
from tests.support.scoring import item, scored, scorer
from tests.support.shared import shared

EXPONENTIAL, TRAP = "(a|aa)+$", "a" * 80 + "!"


def result(response, answer, extract=None, **keys):
    return scored(scorer("exact", extract=extract, **keys), item(answer=answer), response)


def accuracy(response, answer, extract=None, **keys):
    return result(response, answer, extract, **keys).scores["accuracy"]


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
        ("pages 3-4", 4, 0),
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
    ("answer", "extract"), [(None, None), (" ", None), ([], None), ({"a": 1}, None), ("five", "last-number")]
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
        found = scored(exact, item(answer="a"), TRAP)
        assert found.scores == {"accuracy": None}
        assert "`extract` took more than" in found.note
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


@pytest.mark.parametrize(
    "response",
    [
        *(r"\boxed{-7}", "**-7**", "x=-7", "(-7)", "[-7]", "$-7$", r"\(-7\)", "`-7`", "_-7_", '"-7"', "x:-7"),
        *(
            "It is **-7**.",
            "It is -**7**",
            "It is −7",
            "It is –7",
            "答えは－７です",
            "答案是负7",
            r"\boxed{- 7}",
        ),
        *(
            "x = - 7",
            "It is negative 7.",
            r"So \boxed{\text{-7}}",
            "-7°C",
            r"-7^\circ",
            "<answer>-7</answer> 2",
        ),
        *(r"It is -\$7", "3 - 10 = -7", "#### -7", "≈-7", "It is -7.00", "a,-7", r"$\boxed{x = -7}$", "* -7"),
        *(r"\boxed{{-}7}", "-US$7", "-USD 7"),
    ],
)
def test_a_sign_is_kept(response):
    assert (accuracy(response, -7, "last-number"), accuracy(response, 7, "last-number")) == (1, 0)


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        (r"\boxed{48 \text{ cm}^2}", 48),
        (r"\boxed{48\,\mathrm{m^2}}", 48),
        (r"\boxed{48 \text{ cm}^{3}}", 48),
        ("The area is 48 cm^2.", 48),
        ("The area is 48 m².", 48),
        ("It makes 48 g of CO2.", 48),
        ("It falls at 9.8 m/s^2", 9.8),
        ("It goes 60 km/h", 60),
        ("It is $12/h", 12),
        (r"So \boxed{48}. That took 3 steps.", 48),
        (r"\boxed{47}, or rather \boxed{48}. Put it in \boxed{}.", 48),
        ("#### 48\nI checked it 2 times.", 48),
        (r"\boxed{\$1,\!250}", 1250),
        (r"\boxed{25\%}", 25),
        ("答えは３．５です。", 3.5),
        ("共有１，２５０个", 1250),
        ("有3，4个", 4),
        ("الجواب ٣٫٥", 3.5),
        ("It is 1 250 000", 1250000),
        ("Rs 1,25,000", 125000),
        ("Totals:\n- 5 pears\n- 7 apples", 7),
        ("Total - 18", 18),
        ("- **18**", 18),
        ("Answer: <b>18</b>", 18),
        ("x = 3, so y = 18", 18),
        ("She has a 5-year plan", 5),
        ("2 * 9 = **18**", 18),
        ("9*2=<<9*2=18>>18", 18),
        ("The answer is 7 apples in 2 weeks.", 7),
        ("The answer is 12 [7].", 12),
        ("**Answer: 7** (3 + 4)", 7),
        ("He pays **$20** for the 4 books.", 20),
        ("She had **5** apples and now has 7.", 7),
        ("The answer is 3 + 4 = 7", 7),
        ("The answer is 6. Wait, it's 7.", 7),
        ("The answer is 7.\nI counted 7.", 7),
        ("The answer is 1 250 000", 1250000),
        ("It rose from 5 to 7.", 7),
        ("He needs at least 7 buses.", 7),
        ("7千克", 7),
        (r"First \boxed{3}, then \boxed{7}", 7),
        ("x" * 5000 + " 18 " + "y" * 5000, 18),
    ],
)
def test_the_number_is_found_among_units_boxes_and_scripts(response, answer):
    assert accuracy(response, answer, "last-number") == 1


@pytest.mark.parametrize(
    "response",
    [
        *("It is not 7.", "It can't be 7", "It is 8, not 7.", "It is more than 7.", "It is 6 or 7."),
        *("It is between 5 and 7.", "It is 5 to 7.", "7 or more", r"\boxed{6} or \boxed{7}", "I am GPT-7"),
        *("7 million", "$7k", "7万", "7 and a half", r"\boxed{7 \text{ million}}", "The answer is 1, 2, 7"),
        *("The answer is 12.\n\nStep 7", "The answer is 7 feet 2 inches.", "The answer is 7 million in 2020"),
        "The answer is 7.\n\nI miscounted, it is 5.",
    ],
)
def test_a_number_that_is_denied_hedged_or_multiplied_is_unread(response):
    assert result(response, 7, "last-number").unread


NOT_PLAIN = [
    *(r"\frac{1}{3}", r"\dfrac13", r"\sqrt{3}", r"2\sqrt3", "√3", r"\sqrt[3]{3}", "2^3", "2^{-3}", "x^3"),
    *(r"3\pi", "3π", "3i", "3x", "x+3", "x - 3", "3 + x", "1 + 3", "2/3", "2 / 3", "(1, 3)", "[0,3]", "1, 3"),
    *(r"1 \text{ or } 3", r"x \le 3", "x < 3", r"\pm 3", "3²", "3½", "12_3", "4:03", r"2 \times 3", "1,3"),
    *(r"\frac{3}{x}", r"\frac{\pi}{3}", r"\log 3", "sqrt(3)", "2**3", r"(3, \infty)", "3!", r"\pi/3"),
]


@pytest.mark.parametrize("expression", [one for one in NOT_PLAIN if one != "3!"])
def test_a_part_of_an_expression_is_not_read_as_the_number(expression):
    found = result(rf"So it is \boxed{{{expression}}}.", 3, "last-number")
    assert found.scores["accuracy"] == 0
    assert found.unread or expression == r"\dfrac13"


@pytest.mark.parametrize(
    "answer",
    [
        *NOT_PLAIN,
        "3 million",
        "3 p.m.",
        "March 3, 2020",
        "between 2 and 3",
        "y = 3",
        r"So \boxed{\frac{1}{3}}",
    ],
)
def test_an_answer_that_is_not_a_plain_number_points_to_math(answer):
    with pytest.raises(ValueError, match="kind: math"):
        scorer("exact", extract="last-number").size(item(answer=answer))


@pytest.mark.parametrize(
    "answer",
    [
        *("72", 72.0, "$72", "72%", "72 clips", r"72^\circ", r"72\text{ cm}^2", "Answer: 72", "48 + 24 = 72"),
        *("She sold 48 and then 24, so she sold 72 clips.", r"Add 48 and 24: $\boxed{72}$ in 2 months."),
    ],
)
def test_a_plain_number_or_a_worked_solution_is_accepted(answer):
    assert accuracy("72", answer, "last-number") == 1


def test_a_reply_with_no_number_is_unread_and_another_number_is_only_wrong():
    assert [result(reply, 5, "last-number").unread for reply in ("No idea", "6", "5")] == [True, False, False]
    assert [result(reply, "a", r"Answer: (\w)").unread for reply in ("a", "Answer: b")] == [True, False]


@pytest.mark.parametrize(
    ("response", "answer", "right"),
    [
        ("Bombay", ["Mumbai", "Bombay"], 1),
        ("Delhi", ["Mumbai", "Bombay"], 0),
        ("Bombay", ["Mumbai", ["Bambai", "Bombay"], None], 1),
        ("Bombay", ['["Mumbai", "Bombay"]'], 1),
        ("", ["Mumbai", ""], 0),
        ("2.0", [1, 2], 1),
        ("true", True, 1),
        ("**False**", False, 1),
        ("false", True, 0),
        ("1", True, 0),
        ("__init__", "__init__", 1),
        ("init", "__init__", 0),
        ("Oslo", r"\text{Oslo}", 1),
    ],
)
def test_any_accepted_answer_is_right(response, answer, right):
    assert accuracy(response, answer) == right


@pytest.mark.parametrize(
    ("response", "answer", "ignore", "right"),
    [
        ("the  beatles!", "Beatles", "case punctuation articles", 1),
        ("the Beatles", "Beatles", "case punctuation", 0),
        ("beatles", "Beatles", "punctuation articles", 0),
        ("Beatles!", "Beatles", "case articles", 0),
        ("STRASSE", "Straße", "case", 1),
        ("“U.S.”", "US", "punctuation", 1),
        ("東京。", "東京", "punctuation", 1),
        ("-7", "7", "punctuation", 0),
        ("-7 °C", "7 °C", "punctuation", 0),
        ("3.5 m", "35 m", "punctuation", 0),
        ("1/2", "12", "punctuation", 0),
        ("C", "C++", "punctuation", 0),
        ("the", "A", "case articles", 0),
        ("a.", "A", "case punctuation articles", 1),
        ("!", "?", "punctuation", 0),
        ("C", "C#", "punctuation", 0),
        ("O", "O-", "punctuation", 0),
        ("x", "-x", "punctuation", 0),
        ("12", "1-2", "punctuation", 0),
        ("12", "1,2", "punctuation", 0),
        ("3*4", "34", "punctuation", 0),
        ("5'10", "510", "punctuation", 0),
        ("1000 km", "1,000 km", "punctuation", 1),
        ("vitamin", "Vitamin A", "case articles", 0),
        ("Jean Paul", "Jean-Paul", "punctuation", 1),
        ("Jean Paul", "Jean-Paul", "case", 0),
        ("email", "e-mail", "punctuation", 1),
    ],
)
def test_only_the_named_differences_are_ignored(response, answer, ignore, right):
    assert accuracy(response, answer, ignore=ignore.split()) == right


def test_ignore_beside_last_number_is_a_problem():
    (problem,) = scorer("exact", extract="last-number", ignore=["case"]).problems()
    assert "Remove it" in problem


@pytest.mark.parametrize(
    ("extract", "answer"),
    [
        (r"(Answer|Result): (\w+)", "Answer: w17"),
        (r"(\d+)/(\d+)", "1/3"),
        (r"Answer: (\w+)", "Answer: New York"),
        (r"Answer: (\d+)", "Answer: 3.5"),
        (r"Answer: (\w)", "Answer: w17"),
    ],
)
def test_a_pattern_may_not_cut_an_answer_down_to_a_part(extract, answer):
    with pytest.raises(ValueError, match="part of its answer"):
        scorer("exact", extract=extract).size(item(answer=answer))


@pytest.mark.parametrize(
    ("extract", "response", "answer", "right"),
    [
        (r"Answer: (\d+)", "Answer: 3.5", "3", 0),
        (r"Answer: (\d+)", "Answer: 3,000", "3", 0),
        (r"(\d+)", "It is -7", "7", 0),
        (r"(\d+)", "It is 0.7", "7", 0),
        (r"Answer: ([A-D])", "Answer: Definitely C", "D", 0),
        (r"(yes|no)", "yes, I know", "no", 0),
        (r"Answer: (\d+)", "Answer: 3.00, I think", "3", 1),
        (r"(\d+)", "It is 7kg.", "7", 1),
        (r"^(\w)\w*", "Yes", "Y", 1),
    ],
)
def test_a_match_that_leaves_off_inside_a_word_or_number_is_unread(extract, response, answer, right):
    found = result(response, answer, extract)
    assert (found.scores["accuracy"], found.unread) == (right, not right)


def test_nested_and_alternative_groups_are_one_group():
    assert accuracy("A: -3.5", "So A: -3.5", r"A: (-?\d+(\.\d+)?)") == 1
    assert accuracy("B: x", "So A: x", r"A: (\w+)|B: (\w+)") == 1


def test_an_answer_in_a_later_group_is_unread():
    assert result("Answer: w17", "w17", r"(Answer|Result): (\w+)").unread
