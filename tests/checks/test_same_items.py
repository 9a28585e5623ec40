"""`same_items_as`: prompts that two endpoints share on purpose."""

import json

import pytest

from tests.support.studies import dataset, endpoint, marked, outcome, questions, quiz, rule

LIMIT = "share items, so their figures are not independent."


@pytest.fixture
def lab(tmp_path):
    files = {"data/second.jsonl": questions(25), "data/third.jsonl": questions(30)}
    return quiz(tmp_path, {"new": marked("1" * 20)}, [rule(at_least=0.5)], files=files)


def pin(lab, sources=None, **links):
    """The findings, once each of these endpoints has an edition of its own and names those given."""
    editions = {"quiz": "items", "v2": "second", "v3": "third"}
    endpoints = {name: endpoint(source=editions[name], same_items_as=links[name]) for name in links}
    known = {editions[name]: dataset(f"data/{editions[name]}.jsonl") for name in links}
    lab.write("registry/registry.yaml", {"sources": known | (sources or {}), "endpoints": endpoints})
    return lab.govern("pin", "--format", "json").json["findings"]


def rules(findings):
    return sorted(finding["rule"] + "?" * (finding["severity"] == "warning") for finding in findings)


def test_the_finding_names_the_key_and_either_side_may_have_it(lab):
    (finding,) = pin(lab, quiz=None, v2=None)
    assert finding["rule"] == "overlap" and "`v2` the key `same_items_as: quiz`" in finding["fix"]
    lock = (lab.root / "registry/lock/observed.json").read_bytes()
    assert pin(lab, quiz=None, v2="quiz") == pin(lab, quiz=["v2"], v2=None) == []
    assert (lab.root / "registry/lock/observed.json").read_bytes() == lock


def test_only_linked_endpoints_are_excused(lab):
    assert rules(pin(lab, quiz=None, v2="quiz", v3=None)) == ["overlap", "overlap"]
    assert pin(lab, quiz=None, v2="quiz", v3="v2") == []


@pytest.mark.parametrize("name", ["quiz", "quizz"])
def test_an_unknown_or_own_name(lab, name):
    assert rules(pin(lab, quiz=name)) == ["unknown-reference"]


def test_a_retired_edition(lab):
    outcome(lab)
    assert pin(lab, v2="quiz") == []
    arms, bound = {"new": {"trivial": "constant", "text": "Oslo"}}, rule(metric="v2.accuracy", at_least=0.5)
    lab.plan("next", arms=arms, endpoints={"v2": {"items": "all"}}, rules=[bound])
    lab.ok("freeze", "next")


def test_nothing_shared(lab):
    lab.write("data/second.jsonl", [row | {"prompt": f"Name river {row['id']}."} for row in questions(5)])
    assert rules(pin(lab, quiz=None, v2="quiz")) == ["overlap?"]


def test_near_overlap(lab):
    lab.write("data/second.jsonl", [row | {"prompt": row["prompt"][:-1]} for row in questions(5)])
    assert rules(pin(lab, quiz=None, v2=None)) == ["near-overlap?"]
    assert pin(lab, quiz=None, v2="quiz") == []


def test_training_data_is_never_excused(lab):
    training = dataset("data/third.jsonl") | {"role": "training", "fields": {"prompt": "prompt"}}
    assert rules(pin(lab, {"v2": training}, quiz="v2", v2=None)) == ["training-overlap"] * 2
    assert "unknown-reference" in rules(pin(lab, {"train": training}, quiz="train"))


@pytest.mark.parametrize(("used", "said"), [([], []), (["v2"], ["quiz and v2"]), (["v3"], ["quiz and v3"])])
def test_a_plan_that_uses_both_says_so(lab, used, said):
    pin(lab, quiz=None, v2="quiz", v3="v2")
    plan = json.loads((lab.root / "preregistrations/study.yaml").read_text())
    plan["arms"] = {"new": {"trivial": "constant", "text": "Oslo"}}
    plan["endpoints"] |= {name: {"items": "all"} for name in used}
    lab.write("preregistrations/study.yaml", plan)
    limits = outcome(lab)["limits"]
    assert [limit for limit in limits if LIMIT in limit] == [f"{names} {LIMIT}" for names in said]
