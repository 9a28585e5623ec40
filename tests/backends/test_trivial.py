from collections import Counter
from dataclasses import replace

import pytest

from govern.backends.base import Generate, Response, Setup, Weigh
from govern.backends.catalogue import open_runner
from govern.backends.trivial import REFUSAL
from govern.core.format.plan import Arm, Decoding
from tests.support.asking import answers, asks, numbered


def trivial(kind, **arm):
    return open_runner(Setup(Arm(trivial=kind, **arm), Decoding()))


def asking(ask, count=1):
    return [replace(request, ask=ask) for request in numbered(count)]


@pytest.mark.parametrize(
    ("kind", "arm", "text"),
    [("empty", {}, ""), ("refuse", {}, REFUSAL), ("echo", {}, "Why?"), ("constant", {"text": "B"}, "B")],
)
def test_fixed_replies(kind, arm, text):
    runner = trivial(kind, **arm)
    assert answers(runner, asks("Why?")) == {"Why?": Response(text, "stop")}
    assert runner.describe() == {"runner": "trivial", "trivial": kind}


def test_echo_repeats_the_users_last_turn():
    turns = [{"role": role, "content": str(n)} for n, role in enumerate(["user", "assistant"] * 2)]
    assert answers(trivial("echo"), asking(Generate(turns)))["q0"].text == "2"


def test_random_text_is_the_prompts_words_and_depends_on_the_seed_alone():
    requests = asking(Generate([{"role": "user", "content": "a b c"}]), 5)
    got = answers(trivial("random"), requests)
    assert got == answers(trivial("random"), requests[::-1])
    assert len(set(got.values())) == 5
    assert {word for response in got.values() for word in response.text.split()} == {"a", "b", "c"}


def test_random_has_nothing_to_say_to_a_blank_prompt():
    assert answers(trivial("random"), asks(" "))[" "].text == ""


def test_random_picks_letters_and_options_evenly():
    letters = answers(trivial("random"), asking(Generate([], "ABCD"), 2000)).values()
    options = answers(trivial("random"), asking(Weigh("Q", "abcd"), 2000)).values()
    for picks in (Counter(letters), Counter(options)):
        assert len(picks) == 4 and all(430 < count < 570 for count in picks.values())


def test_other_arms_favour_no_option():
    likelihoods = answers(trivial("echo"), asking(Weigh("Q", ["a", "long"])))["q0"].likelihoods
    assert len(likelihoods) == 2 and len(set(likelihoods)) == 1


@pytest.mark.parametrize("kind", ["empty", "random"])
def test_no_trivial_arm_earns_a_perplexity(kind):
    assert answers(trivial(kind), asking(Weigh("", ["A text."])))["q0"] == Response(None, "unknown")
