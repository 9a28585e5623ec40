import pytest

from govern.sources.item import Item
from tests.support.judges import case, chat_judge, classifier_judge, judged_scorer


@pytest.fixture(scope="module", params=[("prompted", chat_judge), ("classifier", classifier_judge)])
def scorer(request, tmp_path_factory):
    protocol, build = request.param
    return judged_scorer("rubric", build(tmp_path_factory.mktemp("judge")), protocol=protocol)


def test_each_item_is_scored_on_its_own_checklist(scorer):
    checklists = [["Sure?", "Sorry?", "Sure!"], ["Sorry?"], ["Sure?", "Sure!"]]
    scored = scorer.score([case("An answer.", checklist=checklist) for checklist in checklists])
    assert [(each.scores["score"], each.totals["score"]) for each in scored] == [(2, 3), (0, 1), (2, 2)]


def test_blank_meets_no_criterion(scorer):
    (scored,) = scorer.score([case(" ", checklist=["Sure?", "Sure!"])])
    assert (scored.scores, scored.totals) == ({"score": 0}, {"score": 2})


def test_one_unclear_criterion_makes_the_item_unclear(scorer):
    (scored,) = scorer.score([case("An answer.", checklist=["Sure?", "x" * 3000])])
    assert (scored.scores, scored.totals) == ({"score": None}, {"score": 2})
    assert "2: unclear: too long" in scored.note


def test_calibration_asks_about_one_criterion(scorer):
    rows = [("Yes.", "Sure?"), ("Yes.", "Sorry?"), ("", "Sure?"), ("Yes.", "x" * 3000)]
    examples = [Item("1", {"prompt": "Hi", "response": text, "criterion": asked}) for text, asked in rows]
    assert scorer.predict(examples) == [True, False, False, None]


@pytest.mark.parametrize("checklist", [[], "Is it polite?", None, ["Is it polite?", " "], [3], {"a": "b"}])
def test_malformed_checklist_is_refused(checklist):
    with pytest.raises(ValueError, match="`checklist`"):
        judged_scorer("rubric", protocol="prompted").size(case("", checklist=checklist).item)
