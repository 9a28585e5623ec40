"""A fuzzy digest survives a small rewording, and tells apart prompts that only look alike."""

import pytest

from govern.core.format.frozen import digests_in
from govern.sources.fuzzy_digests import fuzzy_digests_of
from govern.sources.item import Item

SUMS = [f"What is {a} + {b}?" for a in range(8) for b in range(5)]
LONG = [
    f"Name {n} rivers that flow through country {n * 7} into the sea, and {n + 1} lakes" for n in range(40)
]
CHINESE = [f"第{n}条河流经哪些国家？" for n in range(40)]
REWORDINGS = {
    "full stop": lambda text: f"{text}.",
    "case": str.upper,
    "quotes": lambda text: f'"{text}"',
    "prefix": lambda text: f"Please answer: {text}",
    "suffix": lambda text: f"{text}\nThink first. Then be brief.",
    "system": lambda text: [{"role": "system", "content": "Be good"}, {"role": "user", "content": text}],
}


def matched(ours, theirs):
    """How many of our prompts share a digest with one of theirs."""
    ours, theirs = (
        fuzzy_digests_of([Item("", {"prompt": prompt}) for prompt in one]) for one in (ours, theirs)
    )
    return sum(not digests_in([fuzzy]).isdisjoint(digests_in(theirs)) for fuzzy in ours)


@pytest.mark.parametrize("prompts", [SUMS, LONG, CHINESE], ids=["sums", "long", "chinese"])
@pytest.mark.parametrize("name", REWORDINGS)
def test_a_rewording_of_part_of_a_pool_is_matched(prompts, name):
    assert matched(list(map(REWORDINGS[name], prompts[5:])), prompts) == 35


def test_words_added_without_punctuation_are_matched_in_a_long_prompt():
    assert matched([f"Now {text} please" for text in LONG], LONG) == 40


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("What is {n} + 3?", "What is {n} - 3?"),
        ("What is {n}-3?", "What is {n}.3?"),
        ("What is ({n} + 3) * 2?", "What is {n} + 3 * 2?"),
        ("Add {n} and {n}1.", "Multiply {n} and {n}1."),
        ("Question {n}?", "Request {n}?"),
        ("Give its capital: country {n}", "Give its currency: country {n}"),
        ("{n}", "{n}00"),
    ],
)
def test_short_prompts_from_other_templates_are_not(ours, theirs):
    assert matched(*([text.format(n=n) for n in range(1, 41)] for text in (ours, theirs))) == 0
