import json

import pytest

from govern.sources.item import Item
from govern.sources.overlap.pasted import pasted_in
from tests.support.studies import questions, quiz, rule

LONG = "Tom’s farm has 12 hens and 30 ducks.\nHow many birds is that?"
ITEMS = [
    Item("long", {"prompt": LONG, "answer": 42}),
    Item("short", {"prompt": "What is 3 plus 4?", "answer": 7}),
    Item("word", {"prompt": "good", "answer": ["positive"]}),
    Item("chinese", {"prompt": "小明有十二个苹果，又买了三十个，他现在有几个苹果？", "answer": 42}),
]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("See: TOM'S farm has 12 hens and  30 ducks. How many birds is that? Well. {prompt}", ["long"]),
        ("{{ 'Q: Tom’s farm has 12 hens and 30 ducks.\\nHow many birds is that?' }}", ["long"]),
        ("Example 1: What is 3 plus 4?\nWe count on, slowly.\n{prompt}", ["short"]),
        ("For example, What is 3 plus 4? A: 7. Now {prompt}", ["short"]),
        ("good -> positive\n{prompt} ->", ["word"]),
        ("问：小明有十二个苹果，又买了三十个，他现在有几个苹果？答：42", ["chinese"]),
        ("Say whether it is good, that is, positive: {prompt}", []),
        ("Q: What is 3 plus 41?\nA: 44\nQ: {prompt}", []),
    ],
)
def test_what_counts_as_pasted(text, ids):
    assert pasted_in(text, ITEMS) == ids


def test_every_text_that_goes_with_an_item_is_searched_and_the_advice_works(tmp_path):
    arm, text = {"url": "http://localhost/v1", "name": "never-called"}, "Q: Question 3?\nA: Oslo\nQ: {prompt}"
    lab = quiz(tmp_path, {"new": arm}, [rule(at_least=0.1)], rows=questions(12))
    registry = json.loads((lab.root / "registry/registry.yaml").read_text())

    def found(**keys):
        lab.write(
            "registry/registry.yaml", registry | {"endpoints": {"quiz": registry["endpoints"]["quiz"] | keys}}
        )
        lab.govern("pin")
        findings = lab.govern("validate", "--format", "json").json["findings"]
        return [(one["rule"], one["severity"], one["message"].endswith("q3")) for one in findings]

    assert found(template=text) == [("pasted-item", "error", True)]
    assert "pasted-item" in lab.govern("freeze", "study").text
    assert found(templates={"solved": {"text": text}}) == [("pasted-item", "warning", True)]
    assert found(template=text, exclude=[{"where": {"id": "q3"}, "rows": 1, "reason": "An example."}]) == []
    assert found(template="Q: {prompt}", shots={"count": 1}) == []
    lab.edit_plan('"never-called"', '"never-called", "system": "Question 3? Oslo"', "study")
    assert found() == [("pasted-item", "warning", True)]
