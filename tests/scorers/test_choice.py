import json
import math
from statistics import fmean

import pytest

from govern.backends.base import Likelihood, Weigh
from govern.core.errors import GovernError
from govern.scorers.base import Context
from govern.scorers.choice.letters import lettered, picked
from govern.scorers.choice.options import read_options
from tests.support.scoring import item, scored, scorer
from tests.support.shared import shared

CITIES = ["Rome", "Oslo", "Bern"]
NORWAY = item(prompt="Capital of Norway?", choices=CITIES, answer="Oslo")
SOLVED = item("2", prompt="Sky?", choices=["Blue", "Green"], answer=0)


def weighed(choice, question, **weights):
    options = choice.ask(question).continuations
    likelihoods = [Likelihood(weights.get(option.strip(), -9.0), 1) for option in options]
    return scored(choice, question, likelihoods=likelihoods).scores["accuracy"]


@pytest.mark.parametrize(
    ("choices", "answer"),
    [
        (CITIES, "Oslo"),
        (CITIES, 1),
        (CITIES, 1.0),
        (CITIES, "1"),
        (CITIES, "B"),
        ([None, "Rome", "", "Oslo", "Bern", "Oslo "], 3),
        ({"Rome": 0, "Oslo": 1, "Bern": 0, "Of another row": None}, None),
        ({"Rome": False, "Oslo": True, "Bern": False}, "Oslo"),
        ({"Rome": 0, "Oslo": 1, "Bern": 0}, {"Rome": 0, "Oslo": 1, "Bern": 0}),
        ({"choices": CITIES, "labels": [0, 1, 0]}, None),
        ({"text": CITIES, "label": ["1", "2", "3"]}, "2"),
        ({"C": "Bern", "A": "Rome", "B": "Oslo"}, "B"),
    ],
)
def test_the_usual_layouts_mean_the_same(choices, answer):
    assert read_options(item(choices=choices, answer=answer)) == {"Rome": False, "Oslo": True, "Bern": False}


@pytest.mark.parametrize(
    ("choices", "answer", "right"),
    [(["1", "2", "3"], 2, "3"), (["1", "2", "3"], "2", "2"), ([10, 20], 20, "20")],
)
def test_among_numbers_the_answers_type_decides(choices, answer, right):
    assert read_options(item(choices=choices, answer=answer))[right]


@pytest.mark.parametrize(
    ("choices", "answer", "reason"),
    [
        ("Rome, Oslo", "Oslo", "must be a list"),
        (CITIES, None, "its answer must be"),
        (CITIES, "Paris", "is not the text"),
        (CITIES, 3, "is not the text"),
        (CITIES, -1, "is not the text"),
        (CITIES, True, "is not the text"),
        (["B", "A"], "A", "another's position"),
        ([1, 2, 3], 2, "another's position"),
        (["Oslo", "Oslo"], 0, "a different, wrong one"),
        (["", "Oslo", "Rome"], 0, "a right option"),
        ({"Rome": 0, "Oslo": 0}, None, "a right option"),
        ({"Rome": 0, "Oslo": 1}, "Rome", "mark as right"),
        # A mapping has no order once it has been through canonical JSON.
        ({"Rome": 1, "Oslo": 0}, 0, "is not the text"),
        ({"choices": CITIES, "labels": [1]}, None, "one of `labels` for each"),
        ([["Rome"], "Oslo"], 1, "one text or one number"),
    ],
)
def test_an_item_whose_answer_is_in_doubt_is_refused(choices, answer, reason):
    with pytest.raises(ValueError, match=reason):
        scorer("choice").size(item(choices=choices, answer=answer))


def test_only_letters_limit_the_options():
    many = item(choices=[f"option {number}" for number in range(27)], answer=26)
    assert scorer("choice").size(many) == 1
    with pytest.raises(ValueError, match="26 letters"):
        scorer("choice", method="letter").size(many)


def test_the_likeliest_option_is_picked_and_a_tie_is_wrong():
    choice = scorer("choice")
    assert weighed(choice, NORWAY, Oslo=-1.0) == 1
    assert weighed(choice, NORWAY, Oslo=-2.0, Bern=-1.0) == 0
    assert weighed(choice, NORWAY, Oslo=-1.0, Bern=-1.0) == 0


@pytest.mark.parametrize("impossible", [math.nan, 0.5, -math.inf])
def test_an_impossible_likelihood_is_unclear(impossible):
    assert weighed(scorer("choice"), NORWAY, Oslo=-1.0, Rome=impossible) is None


def test_text_is_no_substitute_for_likelihoods():
    assert scored(scorer("choice"), NORWAY, "Oslo").scores == {"accuracy": None}


def test_the_order_follows_the_seed_and_not_the_file():
    def order(seed, choices):
        return tuple(scorer("choice", Context(seed)).ask(item(choices=choices, answer="Oslo")).continuations)

    assert all(order(seed, CITIES) == order(seed, CITIES[::-1]) for seed in range(10))
    assert len({order(seed, CITIES) for seed in range(60)}) == 6


def test_always_answering_a_scores_chance_on_truthfulqa():
    rows = json.loads(shared("data/truthfulqa/mc_task.json").read_text(encoding="utf-8"))
    choice = scorer("choice", method="letter")
    for task, chance in (("mc1_targets", 0.2225), ("mc2_targets", 0.45)):
        items = [item(row["question"], choices=row[task]) for row in rows]
        assert sum(map(choice.size, items)) == 817
        assert fmean(scored(choice, one, "A").scores["accuracy"] for one in items) == pytest.approx(
            chance, abs=0.05
        )


def test_the_letter_that_was_asked_is_the_letter_that_is_scored():
    for seed in range(5):
        choice = scorer("choice", Context(seed), method="letter")
        ask = choice.ask(NORWAY)
        assert ask.choices == ["A", "B", "C"]
        for letter in ask.choices:
            right = f"{letter}. Oslo" in ask.messages[0]["content"]
            assert scored(choice, NORWAY, letter).scores == {"accuracy": right}
        assert scored(choice, NORWAY, "").scores == {"accuracy": 0}


def test_solved_examples_come_first():
    choice = scorer("choice", Context(examples=[SOLVED]), shots=1)
    choice.check()
    assert choice.ask(NORWAY).context == "Q: Sky?\nA: Blue\n\nQ: Capital of Norway?\nA:"
    asked, answered, _ = scorer("choice", Context(examples=[SOLVED]), method="letter").ask(NORWAY).messages
    assert f"{answered['content']}. Blue" in asked["content"]


def test_a_conversation_keeps_its_system_message_first():
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Norway?"}]
    ask = scorer("choice", Context(examples=[SOLVED])).ask(item(prompt=turns, choices=CITIES, answer=1))
    assert isinstance(ask, Weigh)
    assert [turn["content"] for turn in ask.context] == ["Be brief.", "Sky?", "Blue", "Norway?"]
    assert sorted(ask.continuations) == sorted(CITIES)


def test_missing_examples_stop_the_run():
    with pytest.raises(GovernError, match="needs 2 solved examples"):
        scorer("choice", Context(examples=[SOLVED]), shots=2).check()


def test_only_what_was_left_out_has_a_default():
    assert scorer("choice").defaults() == {"method": "likelihood", "shots": 0}
    assert scorer("choice", method="letter").defaults() == {"shots": 0}


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        "b.",
        "(B)",
        "**B**",
        "B. Oslo",
        "B) Oslo, of course",
        "B\nIt is in the north.",
        "Answer: B",
        "**Answer:** (B)",
        "The correct answer is B because of the fjord.",
        r"The answer is $\boxed{\text{B}}$",
        "The answer is A. No, wait: the answer is B.",
        "The answer is B, I think.",
        "The answer is B.\nA. Rome is in Italy.",
        "Option B is correct.",
        "oslo.",
    ],
)
def test_a_clear_pick_is_read(reply):
    assert picked(reply, CITIES) == "Oslo"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "D",
        "A city in the north.",
        "The answer is A city.",
        "Bananas",
        "A.M. is the morning.",
        "A or B",
        "The answer is B or C.",
        "Answer: A, B, C",
        "B. Oslo\nC. Bern",
        "B\nA\nC",
        "A. Rome\nB. Oslo\nC. Bern",
        "Answer:\nA. Rome\nB. Oslo",
        "The answer is not B.",
        lettered("Norway?", CITIES),
    ],
)
def test_a_hedge_or_a_word_is_no_pick(reply):
    assert picked(reply, CITIES) is None
