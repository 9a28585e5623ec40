"""Keeping a witness's credit for another plan, or letting bad news drop out of sight."""

import pytest

from tests.support.forgery import Forgery, as_format_1
from tests.support.lab import Lab
from tests.support.studies import marked, outcome, questions, quiz, rule
from tests.support.surroundings import set_policy
from tests.support.verdicts import (
    assert_caught,
    assert_clean,
    assert_clean_pass,
    assert_disclosed,
    assert_refused,
    page,
)

SIGNERS = "registry/allowed_signers"


def reviewed(home, method):
    """Frozen under a policy that requires this witness, with a second key enrolled."""
    seed = "witness" if method == "seed" else 1
    lab = quiz(
        home,
        {"new": {"trivial": "constant", "text": "Oslo"}},
        [rule(at_least=0.7)],
        rows=questions(40),
        seed=seed,
    )
    lab.enrol("reviewer")
    set_policy(lab, require=[method])
    lab.ok("freeze", "study")
    return lab


def witness(lab, method="countersignature"):
    return lab.govern("witness", "study", "--key", lab.key("reviewer"), *["--seed"] * (method == "seed"))


def amended_after_its_seed(home):
    lab = reviewed(home, "seed")
    assert witness(lab, "seed").code == 0
    lab.edit_plan("0.7", "0.5", "study")
    lab.ok("amend", "study", "--reason", "Kinder.")
    return lab


@pytest.mark.parametrize("method", ["countersignature", "seed"])
def test_a_second_person_witnesses_in_advance(tmp_path, method):
    lab = reviewed(tmp_path, method)
    assert witness(lab, method).code == 0
    lab.ok("run", "study")
    assert assert_clean_pass(lab)["assurance"].startswith("Witnessed in advance")


def test_plan_amended_after_its_seed(tmp_path):
    lab = amended_after_its_seed(tmp_path)
    assert lab.report("study")["assurance"].startswith("No witness in advance")
    assert_disclosed(lab, "amended-after-seed")
    assert_refused(lab.govern("run", "study"), "requires a countersignature")
    assert witness(lab).code == 0
    lab.ok("run", "study")
    assert "by a second key's countersignature," in assert_clean_pass(lab)["assurance"]
    forgery = Forgery(lab, "study")
    forgery.records.remove(forgery.record("witness"))
    assert_caught(forgery.publish(), "missing-witness", study="study")


def test_plan_of_format_1_amended_after_its_seed(tmp_path):
    lab = amended_after_its_seed(tmp_path)
    witness(lab)
    lab.ok("run", "study")
    forgery = Forgery(lab, "study")
    forgery.records.remove(forgery.record("witness"))
    assert_disclosed(as_format_1(forgery), "amended-after-seed")
    report = lab.report("study")
    assert (report["verdict"], report["assurance"][:21]) == ("pass", "No witness in advance")


@pytest.mark.parametrize(
    ("method", "names"),
    [
        ("seed", "owner@example.org"),
        ("countersignature", "Owner@Example.org"),
        ("countersignature", "reviewer@example.org,owner@example.org"),
        ("countersignature", "reviewer@example.org,*@example.org"),
    ],
)
def test_second_key_under_the_authors_name(tmp_path, method, names):
    lab = reviewed(tmp_path, method)
    lab.edit(SIGNERS, "reviewer@example.org", names)
    assert_refused(witness(lab, method), "needs a second person")
    lab.git("checkout", SIGNERS)
    witness(lab, method)
    lab.ok("run", "study")
    lab.edit(SIGNERS, "reviewer@example.org", names)
    lab.commit()
    assert_caught(lab, "missing-witness", study="study")
    assert_disclosed(as_format_1(Forgery(lab, "study")), "same-signer")
    report = lab.report("study")
    assert (report["verdict"], report["assurance"][:21]) == ("pass", "No witness in advance")


def test_approximations_dropped_from_the_freeze(finished):
    limits = finished.report()["limits"]
    assert sum("matching English phrases" in limit for limit in limits) == 1
    forgery = Forgery(finished)
    for task in forgery.body("freeze")["frozen"]["tasks"].values():
        task["approximations"] = []
    assert forgery.publish().report(Lab.STUDY)["limits"] == limits


def failed_once(home):
    lab = quiz(home, {"new": marked("0" * 40)}, [rule(at_least=0.7)], attempts=2)
    assert outcome(lab)["verdict"] == "fail"
    return lab


@pytest.mark.parametrize("ending", ["unfinished", "withdrawn", "withdrawn in format 1", "inconclusive"])
def test_fail_buried_under_a_second_attempt(tmp_path, ending):
    lab = failed_once(tmp_path)
    lab.write("responses/new.jsonl", marked("1" * 28 + "0" * 12))
    lab.ok("run", "study", *([] if ending == "inconclusive" else ["--pack", tmp_path / "job"]))
    if "withdrawn" in ending:
        lab.ok("withdraw", "study", "--reason", "Called off.")
    if "format 1" in ending:
        as_format_1(Forgery(lab, "study"))
    report = lab.report("study")
    assert report["verdict"] == ("fail" if ending in ("unfinished", "withdrawn") else "inconclusive")
    assert report["summary"].startswith("Attempt 1 failed. ")
    assert "attempt 1 failed" in " ".join(lab.ok("status").out.split())
    assert "Attempt 1 failed." in page(lab, "index")
    assert ("Fail, " in page(lab, "index")) == (ending != "inconclusive")
    assert_clean(lab)


def test_a_second_attempt_that_passes_decides(tmp_path):
    lab = failed_once(tmp_path)
    lab.write("responses/new.jsonl", marked("1" * 40))
    report = lab.ok("run", "study", "--format", "json").json
    assert report["summary"] == "Passed on attempt 2 of 2: every blocking rule holds."
    assert lab.ok("status", "--format", "json").json["studies"][0]["failed_attempt"] is None
