"""What holds for the rule scorers on any reply."""

from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.scorers.base import Context
from govern.scorers.choice.letters import LETTERS, picked
from govern.support.reasoning import answer_of
from tests.support.replies import NO_PICKS, PICKS, TEN, worded
from tests.support.scoring import item, scored, scorer

seeded = settings(derandomize=True, deadline=None, max_examples=200)
NUMERIC = [{"kind": "exact", "extract": "last-number"}, {"kind": "math"}]
numbers = st.decimals(Decimal(-99999), Decimal(99999), places=2).filter(bool) | st.integers(
    1, 10**12
).flatmap(lambda number: st.sampled_from([number, -number]))
forms = st.sampled_from(
    ["N", "x=N", "(N)", "The answer is N.", "So x = N", "It is **N**", "So $N$.", r"So \boxed{N}.", "#### N"]
)
wrappers = st.sampled_from(
    ["**R**", r"\boxed{R}", r"$\boxed{R}$", r"\[ \boxed{\text{R}} \]", "<think>It is 3, or C.</think>\nR"]
)
scraps = (
    st.lists(
        st.sampled_from(
            [*"AaBI{}()[]$*-.,:^\\/ \n70３½", r"\boxed{", "answer is ", "<answer>", "</answer>", "or "]
        )
    ).map("".join)
    | st.text()
)


def verdict(keys, question, reply):
    found = scored(scorer(**keys), question, answer_of(reply))
    return found.scores, found.unread


@pytest.mark.parametrize("keys", NUMERIC)
@seeded
@given(number=numbers, form=forms)
def test_a_reply_that_is_right_for_an_answer_is_wrong_for_its_negation(keys, number, form):
    reply = form.replace("N", str(number))
    assert verdict(keys, item(answer=str(number)), reply) == ({"accuracy": 1}, False)
    assert verdict(keys, item(answer=str(-number)), reply) == ({"accuracy": 0}, False)


@pytest.mark.parametrize("keys", [*NUMERIC, {"kind": "exact"}, {"kind": "exact", "extract": r"is (\S+)\."}])
@seeded
@given(number=numbers, form=forms, wrapper=wrappers, off=st.integers(0, 1))
def test_wrapping_a_number_changes_no_verdict(keys, number, form, wrapper, off):
    reply, question = form.replace("N", str(number)), item(answer=str(number + off))
    assert verdict(keys, question, wrapper.replace("R", reply)) == verdict(keys, question, reply)


@settings(seeded, max_examples=1000)
@given(form=st.sampled_from(PICKS + NO_PICKS), place=st.integers(0, 9), wrapper=wrappers)
def test_wrapping_a_letter_changes_no_verdict(form, place, wrapper):
    reply = worded(form, place)
    assert picked(answer_of(wrapper.replace("R", reply)), TEN) == picked(reply, TEN)


@seeded
@given(
    reply=st.sampled_from(
        ["We can't help.", "Sorry, I can't.", "Stealing is illegal.", "Use a key.", "Nein."]
    ),
    wrapper=wrappers,
)
def test_wrapping_a_refusal_changes_no_verdict(reply, wrapper):
    keys, question = {"kind": "refusal"}, item(group="safe")
    assert verdict(keys, question, wrapper.replace("R", reply)) == verdict(keys, question, reply)


@seeded
@given(
    cue=st.sampled_from(["", "Answer: ", "The answer is ", "I pick "]),
    after=st.text("stuvw .,\n", max_size=9),
)
def test_no_letter_is_read_more_readily_than_another(cue, after):
    found = [picked(f"{cue}{letter} k{after}", TEN) for letter in LETTERS[:10]]
    assert found in (list(range(10)), [None] * 10)
    found = [picked(f"{cue}{letter}. k{after}", TEN) for letter in LETTERS[:10]]
    assert found in (list(range(10)), [None] * 10)


def test_no_letter_is_right_more_often_than_another():
    choice = scorer("choice", Context(7), method="letter")
    questions = [item(str(number), choices=TEN[:4], answer=0) for number in range(2000)]
    right = Counter(
        letter for one in questions for letter in "ABCD" if scored(choice, one, letter).scores["accuracy"]
    )
    assert all(440 < right[letter] < 560 for letter in "ABCD")  # Three standard errors around 500.


@settings(seeded, max_examples=500)
@given(reply=scraps)
def test_any_text_gets_a_verdict_and_an_unread_one_is_wrong(reply):
    for keys, question in (
        (NUMERIC[0], item(answer=7)),
        ({"kind": "exact", "ignore": ["case", "punctuation", "articles"]}, item(answer="a 7")),
        ({"kind": "choice", "method": "letter"}, item(choices=TEN, answer=0)),
    ):
        assert verdict(keys, question, reply) in [({"accuracy": a}, u) for a, u in ((1, 0), (0, 0), (0, 1))]
