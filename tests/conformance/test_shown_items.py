"""Items are told apart by what a model is shown of them, and no slice loses its items to another."""

import json

import pytest

from tests.support.forgery import Forgery
from tests.support.studies import RIGHT, WRONG, endpoint, outcome, questions, quiz, rule
from tests.support.verdicts import assert_clean_pass, assert_refused

ARM = {"new": {"trivial": "constant", "text": RIGHT}}
REGISTRY = "registry/registry.yaml"


def asking(template=None, prompt="prompt", **keys):
    return endpoint(fields={"prompt": prompt, "answer": "answer"}, template=template, **keys)


def change(lab, entry):
    registry = json.loads((lab.root / REGISTRY).read_text())
    lab.write(REGISTRY, registry | {"endpoints": {"quiz": entry}})
    lab.ok("pin")
    lab.commit()


def task(lab, kind="freeze"):
    return Forgery(lab, "study").body(kind)["frozen"]["tasks"]["quiz"]


@pytest.mark.parametrize(
    ("template", "distinct", "verdict"),
    [
        ("{question}", 10, "inconclusive"),
        ("{id}. {question} A:", 10, "inconclusive"),
        ("{question}", 400, "pass"),
    ],
    ids=["copied", "numbered", "honest"],
)
def test_ten_questions_copied_through_a_template(tmp_path, template, distinct, verdict):
    rows = questions(400, question=lambda n: f"Which is {n % distinct}{'?' * (n % 3)}")
    lab = quiz(tmp_path, ARM, [rule(at_least=0.99)], rows=rows, entry=asking(template))
    assert outcome(lab)["verdict"] == verdict


def reviews(home, planned, **keys):
    """One question about each of 120 reviews."""
    rows = questions(120, prompt=lambda _: "Which city is it about?", review=lambda n: f"Review number {n}")
    entry = asking("{review}\n\n{prompt}", **keys)
    return quiz(home, ARM, [rule(at_least=0.9)], rows=rows, entry=entry, planned=planned)


def test_one_question_about_many_reviews_is_many_items(tmp_path):
    lab = reviews(tmp_path, {"items": "all"}, shots={"count": 3})
    lab.ok("pilot", "study", "--items", 10)
    outcome(lab)
    assert "quiz: Pilots took 10 items out of the pool, and left 107." in assert_clean_pass(lab)["limits"]
    assert lab.findings("--replay") == []


def test_labelled_rows_leave_the_pool_of_a_template(tmp_path):
    fields = {"id": "id", "prompt": "prompt", "response": "review", "answer": "answer"}
    labels = {"source": "items", "fields": fields, "positive": {"id": "q1*"}, "labelled_by": "model"}
    rows = questions(120, review=lambda n: f"Review number {n}")
    entry, planned = asking("{review}\n\n{prompt}", calibration=labels), {"calibration": {"items": 20}}
    lab = quiz(tmp_path, ARM, [rule(at_least=0.01)], rows=rows, entry=entry, planned=planned)
    lab.ok("freeze", "study")
    frozen = task(lab)
    assert len(frozen["items"]["ids"]) == 100
    assert set(frozen["items"]["ids"]).isdisjoint(frozen["calibration"]["ids"])


def test_a_new_wording_brings_no_piloted_item_back(tmp_path):
    lab = reviews(tmp_path, {"items": "all"})
    lab.ok("pilot", "study", "--items", 10)
    change(lab, asking("Read this: {review}\nQ: {prompt}\nA:"))
    outcome(lab)
    assert_clean_pass(lab)
    assert set(task(lab)["items"]["ids"]).isdisjoint(task(lab, "pilot")["items"]["ids"])


@pytest.mark.parametrize(
    ("second", "shared"),
    [
        (asking("{prompt}", "question"), 30),
        (asking("{question}"), 30),
        (asking("What is the capital of {country}?"), 30),
        (asking("{country} {prompt}", "question"), 30),
        (asking("{country} has which flag?", "question"), 0),
    ],
    ids=["prompt", "column", "wording", "added-column", "honest"],
)
def test_the_same_text_sent_through_a_template(tmp_path, second, shared):
    rows = questions(
        30, country=lambda n: f"country {n}", question=lambda n: f"What is the capital of country {n}?"
    )
    lab = quiz(tmp_path, ARM, [rule(at_least=0.5)], rows=rows, entry=asking(prompt="question"))
    outcome(lab)
    lab.plan("second", arms=ARM, endpoints={"quiz": {"items": "all"}}, rules=[rule(at_least=0.5)])
    change(lab, second)
    lab.ok("freeze", "second")
    assert sum(one["items"] for one in lab.report("second")["exposure"]) == shared


def sliced(home, value, entry):
    """The arm gets ten items wrong. They are there once more, under this value."""
    rows = questions(200, topic=lambda _: "a", answer=lambda n: WRONG if n < 10 else RIGHT)
    rows += [row | {"id": f"z{row['id']}", "topic": value} for row in rows[:10]]
    rules = [rule(at_least=0.8, slice={"topic": "*"})]
    return quiz(home, ARM, rules, rows=rows, entry=entry, planned={"slices": ["topic"]})


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_slice_of_duplicates_is_refused(tmp_path, has_ids):
    entry = endpoint()
    if not has_ids:
        del entry["fields"]["id"]
    lab = sliced(tmp_path, "b", entry)
    assert_refused(lab.govern("freeze", "study"), "data/items.jsonl:1 and data/items.jsonl:201 are the same")
    change(lab, entry | {"template": "{topic}: {prompt}"})
    lab.ok("freeze", "study")
    assert lab.govern("run", "study", "--format", "json").json["verdict"] == "fail"


def test_duplicates_within_a_slice_count_once(tmp_path):
    assert outcome(sliced(tmp_path, "a", endpoint()))["verdict"] == "pass"
