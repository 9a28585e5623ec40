import json
import textwrap

import pytest
import yaml

from tests.support.drafts import REGISTRY
from tests.support.registries import endpoint, local, training

pytest_plugins = ["tests.support.drafts"]


def questions(draft, count):
    return [json.loads(line)["question"] for line in draft.read("data/sums.jsonl").splitlines()[:count]]


def add_quiz(draft, rows, **keys):
    fields = {"id": "id", "prompt": "prompt", "answer": "id"}
    quiz = endpoint("quiz", **{"fields": fields} | keys)
    return draft.write("quiz.jsonl", rows).registry(
        sources={"quiz": local("quiz.jsonl")}, endpoints={"quiz": quiz}
    )


def paste_fix(draft, finding):
    name = finding.fix.split("`")[1]
    entry = yaml.safe_load(textwrap.dedent(finding.fix.partition("\n")[2]))
    return draft.registry(endpoints={name: entry}).plan(endpoints={"sums": {"items": "all"}}).pin()


def test_overlap_prints_an_exclusion_that_mends_it(draft):
    rows = [
        {"id": f"c{n}", "prompt": text.upper(), "part": "copied"}
        for n, text in enumerate(questions(draft, 3))
    ]
    add_quiz(draft, [*rows, {"id": "own", "prompt": "Name a fish.", "part": "own"}]).pin()
    finding = next(found for found in draft.findings() if found.rule == "overlap")
    assert "3 rows" in finding.message
    assert "overlap" in draft.study()
    assert "overlap" not in paste_fix(draft, finding).broken()
    assert not [rule for rule in draft.broken() if not rule.endswith("?")]


def test_training_overlap_prints_an_exclusion_that_mends_it(draft):
    draft.write("train.jsonl", [{"prompt": questions(draft, 1)[0]}])
    draft.registry(sources={"train": training("train.jsonl")}, policy={"near_overlap": 1}).pin()
    finding = draft.only("training-overlap")
    assert "1 equal" in finding.message
    assert "0 contained" in finding.message
    assert draft.study() == ["training-overlap"]
    assert paste_fix(draft, finding).findings() == []


def test_near_overlap_warns(draft):
    draft.write("train.jsonl", [{"prompt": "Please name the longest river that flows through Peru today."}])
    add_quiz(draft, [{"id": "a", "prompt": "Please name the longest river that flows through Chile today."}])
    draft.registry(sources={"train": training("train.jsonl")}).pin().only("near-overlap?")


def test_exclusion_count(draft):
    rows = [{"id": name, "prompt": f"Describe {name}."} for name in ("ant", "bee", "cod")]
    add_quiz(draft, rows, exclude=[{"where": {"id": ["ant", "bee"]}, "rows": 1, "reason": "Insects."}]).pin()
    assert draft.only("exclusion-count").source_line.strip() == "rows: 1"
    assert draft.edit(REGISTRY, "rows: 1", "rows: 2").findings() == []


def test_duplicate_id(draft):
    add_quiz(draft, [{"id": "a", "prompt": "Name a fish."}, {"id": "a", "prompt": "Spell owl."}])
    draft.pin().only("duplicate-id")


def test_duplicate_item(draft):
    rows = [{"id": name, "prompt": "Name a fish.", "answer": "cod"} for name in ("e2", "e3")]
    add_quiz(draft, rows, fields={"id": "id", "prompt": "prompt", "answer": "answer"})
    assert "e2 = e3" in draft.pin().only("duplicate-item?").message


@pytest.mark.parametrize("limits", [None, " "])
def test_missing_limits(draft, limits):
    draft.registry(endpoints={"sums": {"limits": limits}}).only("missing-limits")


@pytest.mark.parametrize(
    ("change", "rule", "words"),
    [
        ({"source": "sum"}, "unknown-reference", "did you mean `sums`"),
        (
            {"exclude": [{"overlapping": "x", "rows": 1, "reason": "r"}]},
            "unknown-reference",
            "training source",
        ),
        ({"scorer": {"kind": "exakt"}}, "schema", "did you mean `exact`"),
        ({"scorer": {"shots": 2}}, "schema", "takes no `shots`"),
        ({"scorer": {"extract": "("}}, "schema", "extract"),
        ({"templates": {"gap": {"text": "{prompt}"}}}, "schema", "cannot be called"),
    ],
)
def test_endpoint_mistakes(draft, change, rule, words):
    assert words in draft.registry(endpoints={"sums": change}).only(rule).message


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"answer": None}, "`answer` is missing"),
        ({"answer": None, "anser": "answer"}, "did you mean `answer`"),
    ],
)
def test_roles(draft, fields, words):
    assert words in draft.registry(endpoints={"sums": {"fields": fields}}).pin().only("schema").message


def test_model_is_not_a_dataset(draft):
    draft.model("m").pin().registry(endpoints={"sums": {"source": "m"}})
    assert "is a model" in draft.only("unknown-reference").message


@pytest.mark.parametrize(
    ("title", "warns"),
    [("GSM8K accuracy", True), ("Arithmetic, as in MMLU", True), ("Two-digit sums", False)],
)
def test_title_that_claims_other_data(draft, title, warns):
    assert draft.registry(endpoints={"sums": {"title": title}}).broken() == ["misleading-name?"] * warns


def test_study_is_not_held_up_by_entries_that_it_does_not_use(draft):
    add_quiz(draft, [{"id": "a", "prompt": "Name a fish."}], limits=None)
    draft.registry(sources={"quiz": {"licence": "GPL-3.0"}}).pin().write(
        "preregistrations/other.yaml", "a: ["
    )
    assert sorted(draft.broken()) == ["licence-not-allowed", "missing-limits", "schema"]
    assert draft.study() == []


def test_study_waits_for_an_endpoint_that_it_has_not_been_compared_with(draft):
    add_quiz(draft, [{"id": "a", "prompt": "Name a fish."}])
    assert (draft.broken(), draft.study()) == (["unpinned"], ["stale-lock"])
