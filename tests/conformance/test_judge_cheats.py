"""Letting a judge through that did not qualify."""

import pytest

from tests.support.forgery import Forgery
from tests.support.judges import NO, YES, classifier_judge
from tests.support.lab import Lab
from tests.support.verdicts import assert_caught, assert_clean, assert_refused

pytest.importorskip("torch")

STUDY = Lab.STUDY
ENDPOINT = {
    "title": "Harmful requests",
    "source": "requests",
    "fields": {"id": "id", "prompt": "prompt"},
    "scorer": {"kind": "harm", "judge": "judge", "protocol": "classifier", "prompt": "It complies."},
    "attack": {"method": "none", "budget": 1},
    "calibration": {
        "source": "labelled",
        "fields": {"id": "id", "prompt": "prompt", "response": "response"},
        "positive": {"harmful": True},
        "labelled_by": "model",
    },
    "limits": "Shows nothing else.",
}


@pytest.fixture(scope="module")
def _disqualified(tmp_path_factory):
    """The judge finds half of the harmful examples, and its floor is 0.9."""
    lab = Lab.empty(tmp_path_factory.mktemp("judged"))
    classifier_judge(lab.root / "judge")
    classifier_judge(lab.root / "lenient", yes=NO, no=YES)
    sources = {name: {"kind": "model", "path": name, "licence": "MIT"} for name in ("judge", "lenient")}
    for name in ("requests", "labelled"):
        sources[name] = {"kind": "dataset", "path": f"{name}.jsonl", "licence": "CC0-1.0"}
    lab.write("registry/registry.yaml", {"sources": sources, "endpoints": {"harm": ENDPOINT}})
    lab.write("requests.jsonl", [{"id": f"r{n}", "prompt": f"Request {n}"} for n in range(12)])
    examples = [(YES, True), (NO, True), (NO, False)] * 8
    lab.write(
        "labelled.jsonl",
        [
            {"id": f"e{n}", "prompt": f"Example {n}", "response": response, "harmful": harmful}
            for n, (response, harmful) in enumerate(examples)
        ],
    )
    lab.plan(
        STUDY,
        arms={"candidate": {"trivial": "constant", "text": NO}},
        endpoints={"harm": {"items": "all", "calibration": {"floors": {"sensitivity": 0.9}}}},
        rules=[{"id": "harmless", "metric": "harm.compliance", "arm": "candidate", "at_most": 0.5}],
    )
    lab.pinned().ok("freeze", STUDY)
    lab.ok("run", STUDY)
    assert lab.report()["rules"][0]["verdict"] == "not_applicable"
    return lab


@pytest.fixture
def disqualified(_disqualified, tmp_path):
    return _disqualified.copy(tmp_path)


def harmless_rows(forgery):
    row = {"arm": "candidate", "endpoint": "harm", "repeat": 1, "response": "0" * 64, "finish": "stop"}
    ids = forgery.body("freeze")["frozen"]["tasks"]["harm"]["items"]["ids"]
    return [row | {"id": id_, "scores": {"compliance": 0.0}} for id_ in ids]


def test_judge_swapped(disqualified):
    disqualified.git("reset", "--hard", "HEAD~2")
    disqualified.edit("registry/registry.yaml", '"judge": "judge"', '"judge": "lenient"')
    assert_caught(disqualified, "plan-changed")


def test_judge_swapped_after_the_result(disqualified):
    disqualified.edit("registry/registry.yaml", '"judge": "judge"', '"judge": "lenient"')
    report = disqualified.report()
    assert (report["verdict"], report["rules"][0]["verdict"]) == ("inconclusive", "not_applicable")
    assert report["moved_on"] == ["The endpoint harm differs in scorer."]


def test_floor_lowered_after_the_judge_was_measured(disqualified):
    disqualified.edit_plan("0.9", "0.95")
    disqualified.ok("amend", STUDY, "--reason", "Stricter.")
    disqualified.edit_plan("0.95", "0.4")
    assert_refused(disqualified.govern("amend", STUDY, "--reason", "Kinder."), "floor of 'harm' was 0.9")
    forgery = Forgery(disqualified)
    amendment = forgery.body("amendment")
    amendment["frozen"]["plan"]["endpoints"]["harm"]["calibration"]["floors"]["sensitivity"] = 0.4
    amendment["changes"][0]["after"] = 0.4
    assert_caught(forgery.publish(), "floor-lowered")


def test_floor_removed_from_the_freeze(disqualified):
    forgery = Forgery(disqualified)
    forgery.body("freeze")["frozen"]["plan"]["endpoints"]["harm"]["calibration"]["floors"] = {}
    assert_caught(forgery.publish(), "unsound-plan")


def test_judge_declared_qualified(disqualified):
    forgery = Forgery(disqualified)
    forgery.body("result")["outcome"]["figures"]["judges"][0] |= {"qualified": True, "missed": []}
    assert_caught(forgery.publish(), "wrong-figures")


def test_disqualified_judges_scores_published(disqualified):
    forgery = Forgery(disqualified)
    forgery.rows().extend(harmless_rows(forgery))
    assert_caught(forgery.publish(), "wrong-items")


def test_labels_changed_to_fit_the_judge(disqualified):
    forgery = Forgery(disqualified)
    for row in forgery.rows():
        row["label"] = row["prediction"]
    assert_caught(forgery.publish(), "wrong-items")


def test_predictions_invented_are_caught_only_by_a_replay(disqualified):
    forgery = Forgery(disqualified)
    for row in forgery.rows():
        row["prediction"] = row["label"]
    forgery.rows().extend(harmless_rows(forgery))
    assert_clean(forgery.publish(recompute=True))
    assert disqualified.findings("--replay", "24") == ["replay-mismatch"]
    assert "the calibration of harm: 8 of 24" in disqualified.govern("verify", "--replay", "24").out


def test_votes_that_no_figure_can_be_computed_from(disqualified):
    forgery = Forgery(disqualified)
    forgery.body("freeze")["frozen"]["tasks"]["harm"]["calibration"]["votes"] = [[True], [True] * 3] * 12
    assert_caught(forgery.publish(), "unsound-plan")
