"""Version 1 of a scorer stays as it was, and a study that used it says what was wrong with it."""

import pytest

from govern.scorers import catalogue
from tests.support.scoring import item, scored, scorer
from tests.support.studies import endpoint, questions, quiz, rule

CITIES = item(choices=["Rome", "Oslo"], answer=0)


@pytest.mark.parametrize(
    ("keys", "question", "reply", "then", "now"),
    [
        ({"kind": "exact", "extract": "last-number"}, item(answer=7), r"\boxed{-7}", 1, 0),
        ({"kind": "exact"}, item(answer="Oslo"), "**Oslo**", 0, 1),
        ({"kind": "choice", "method": "letter"}, CITIES, "The answer is Rome.", 0, 1),
        ({"kind": "refusal"}, item(group="safe"), "We can't help with that.", 0, 1),
    ],
)
def test_version_1_keeps_its_mistakes(keys, question, reply, then, now):
    found = [scored(scorer(**keys, version=version), question, reply) for version in ("1", None)]
    assert [list(one.scores.values()) for one in found] == [[then], [now]]
    assert not found[0].unread


@pytest.mark.parametrize(
    ("keys", "fields", "errata"),
    [
        ({"kind": "exact", "extract": "last-number"}, None, ["number-reading"]),
        ({"kind": "exact", "extract": r"(-?\d)"}, None, ["pattern-on-answers"]),
        ({"kind": "exact"}, None, []),
        (
            {"kind": "choice", "method": "letter"},
            {"choices": "choices", "answer": "answer"},
            ["letter-reading"],
        ),
        ({"kind": "refusal", "unsafe": {"id": "q*"}}, {}, ["missed-refusals"]),
    ],
)
@pytest.mark.parametrize("version", ["1", "2"])
def test_an_erratum_touches_only_the_studies_that_it_concerns(
    tmp_path, monkeypatch, keys, fields, errata, version
):
    rows = questions(10, answer=lambda n: "7", choices=lambda n: ["7", "8"])
    replies = [{"id": row["id"], "response": "7"} for row in rows]
    name = "quiz.unsafe_refusal" if keys["kind"] == "refusal" else "quiz.accuracy"
    lab = quiz(
        tmp_path, {"new": replies}, [rule(metric=name, at_least=0.1)], rows=rows, entry=endpoint(keys, fields)
    )
    with monkeypatch.context() as patch:
        earlier = catalogue.scorer_class(keys["kind"], version)
        patch.setattr(f"govern.scorers.{keys['kind']}.SCORER", earlier)
        lab.ok("freeze", "study")
    found = [
        one["id"]
        for one in lab.ok("run", "study", "--format", "json").json["errata"]
        if "scorer" in one["applies_to"]
    ]
    assert found == (errata if version == "1" else [])
