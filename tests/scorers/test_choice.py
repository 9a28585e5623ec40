import json
import math
import re
from statistics import fmean

import pytest

from govern.backends.base import Likelihood, Weigh
from govern.core.errors import GovernError
from govern.scorers.base import Context
from govern.scorers.choice.letters import lettered, picked
from govern.scorers.choice.options import read_options
from tests.support.replies import NO_PICKS, PICKS, TEN, worded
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
        (CITIES, "(b)"),
        (CITIES, [1]),
        (
            [{"label": "A", "text": "Rome"}, {"label": "B", "text": "Oslo"}, {"label": "C", "text": "Bern"}],
            "B",
        ),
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
    assert dict(read_options(item(choices=choices, answer=answer))) == {
        "Rome": False,
        "Oslo": True,
        "Bern": False,
    }


@pytest.mark.parametrize(
    ("choices", "answer", "right"),
    [(["1", "2", "3"], 2, "3"), (["1", "2", "3"], "2", "2"), ([10, 20], 20, "20")],
)
def test_among_numbers_the_answers_type_decides(choices, answer, right):
    assert dict(read_options(item(choices=choices, answer=answer)))[right]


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


@pytest.mark.parametrize("form", PICKS)
def test_a_clear_pick_is_read_whatever_its_letter(form):
    assert [picked(worded(form, place), TEN) for place in range(10)] == list(range(10))


@pytest.mark.parametrize("form", NO_PICKS)
def test_a_hedge_is_no_pick_whatever_its_letter(form):
    assert [picked(worded(form, place), TEN) for place in range(10)] == [None] * 10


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
        "The answer is a city.",
        "I do not know.",
        "A. Rome\nB. Oslo\nC. Bern\nA. Rome\nB. Oslo",
        lettered("Norway?", CITIES),
    ],
)
def test_a_hedge_or_a_word_is_no_pick(reply):
    assert picked(reply, CITIES) is None


def test_a_reply_with_no_pick_is_unread():
    found = [scored(scorer("choice", method="letter"), NORWAY, reply) for reply in ("Hmm.", "Rome", "Oslo")]
    assert [(one.scores["accuracy"], one.unread) for one in found] == [(0, True), (0, False), (1, False)]


def asked(choices, seed=0, prompt="Which?", **keys):
    choice = scorer("choice", Context(seed), method="letter", **keys)
    listing = choice.ask(item(prompt=prompt, choices=choices, answer=0)).messages[0]["content"].split("\n\n")
    return [line[3:] for line in listing[-2].split("\n")]


@pytest.mark.parametrize(
    "option",
    [
        *(
            "Both A and B",
            "All of the above",
            "None of the above.",
            "none of these",
            "Neither A nor B",
            "A & C",
        ),
        *(
            "both a and b",
            "(a) and (c)",
            "A, B, and C",
            "Only B",
            "A only",
            "Same as option 2",
            "The first two",
        ),
        *(
            "All of the options below",
            "Both",
            "Todas las anteriores",
            "以上都是",
            "A和B",
            "Alle oben genannten",
        ),
        *("1 and 2", "All the above", "Either A or B", "a, b and c"),
    ],
)
def test_options_that_refer_to_others_keep_their_order(option):
    choices = ["Trout", "Pike", "Carp", option]
    assert all(asked(choices, seed) == choices for seed in range(6))


@pytest.mark.parametrize(
    "choices",
    [
        ["(A) Trout", "(B) Pike", "(C) Carp"],
        ["a. Trout", "b. Pike"],
        ["1) Trout", "2) Pike"],
        ["A", "B", "C"],
    ],
)
def test_options_with_their_own_letters_keep_their_order(choices):
    assert all(asked(choices, seed) == choices for seed in range(6))


def test_a_question_that_gives_the_letters_keeps_its_order():
    assert all(asked(CITIES, seed, "Is it A) Rome, B) Oslo or C) Bern?") == CITIES for seed in range(6))


@pytest.mark.parametrize("option", ["A trout", "Vitamin C", "Above 100 °C", "The U.S.A.", "I do not know"])
def test_other_options_are_shuffled(option):
    assert len({tuple(asked(["Pike", "Carp", option], seed)) for seed in range(12)}) > 1


def test_without_a_shuffle_even_repeated_options_keep_their_letters():
    choices = ["Rome", "Rome", "Oslo", "Bern"]
    assert all(asked(choices, seed, shuffle=False) == choices for seed in range(6))


def test_the_shuffle_is_that_of_version_1_so_recorded_letters_keep_their_meaning():
    assert all(asked(TEN, seed) == asked(TEN, seed, version="1") for seed in range(6))


@pytest.mark.parametrize(
    ("choices", "answer", "first_index", "right"),
    [
        (CITIES, 3, 1, "Bern"),
        (CITIES, "1", 1, "Rome"),
        (["2", "4", "1"], "1", 1, "2"),
        ([1, 2, 3], 2, 0, "3"),
        (["B", "A"], "A", 0, "B"),
    ],
)
def test_with_first_index_an_answer_is_a_position(choices, answer, first_index, right):
    assert dict(read_options(item(choices=choices, answer=answer), first_index))[right]


def test_normalising_divides_by_the_options_characters():
    question = item(choices=["ab", "ééé"], answer="ééé")
    normalised = scorer("choice", normalise="length")
    assert weighed(scorer("choice"), question, ab=-2.0, ééé=-2.9) == 0
    # Counting the space before each option would lose the first of these, and counting bytes the second.
    assert weighed(normalised, question, ab=-2.0, ééé=-2.9) == 1
    assert weighed(normalised, question, ab=-2.0, ééé=-3.1) == 0


def test_letters_cannot_be_normalised():
    (problem,) = scorer("choice", method="letter", normalise="length").problems()
    assert "`normalise`" in problem


def test_the_letters_agree_with_mmlu_pros_own_reader():
    with shared("data/mmlu-pro/replies.jsonl").open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    named = [row for row in rows if len(set(re.findall(r"answer is \(?([A-J])\b", row["response"]))) == 1]
    agreed = [picked(row["response"], row["options"]) == ord(row["pred"]) - ord("A") for row in named]
    assert len(named) > 400
    assert fmean(agreed) >= 0.98


@pytest.mark.parametrize("reply", ["The answer is E. coli bacteria.", "E. coli is the cause."])
def test_the_start_of_an_options_text_is_no_letter(reply):
    assert picked(reply, ["E. coli", *TEN[:5]]) is None


def test_a_reply_that_repeats_the_options_without_end_is_unread():
    assert picked("Answer:\nA. x\nB. y\n" * 10_000, CITIES) is None
