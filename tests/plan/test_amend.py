from tests.support.forgery import Forgery
from tests.support.lab import Lab
from tests.support.verdicts import assert_caught, assert_clean, assert_refused

STUDY = Lab.STUDY


def amend(lab, reason="A mistake."):
    return lab.govern("amend", STUDY, "--reason", reason)


def test_an_amendment_before_any_attempt_replaces_the_plan(frozen):
    frozen.edit_plan("    flips: none", "    flips: none\n    blocking: false")
    frozen.edit_plan("sums: {items: 100}", "sums: {items: 99}")
    assert "blocking" in amend(frozen, "Flips only inform.").out
    assert frozen.git("status", "--porcelain") == ""
    report = frozen.ok("run", STUDY, "--format", "json").json
    (amendment,) = report["amendments"]
    assert (amendment["reason"], amendment["post_hoc"]) == ("Flips only inform.", False)
    assert amendment["changes"][:2] == [
        {"path": ["plan", "endpoints", "sums", "items"], "before": 100, "after": 99},
        {"path": ["plan", "rules", 3, "blocking"], "before": True, "after": False},
    ]
    assert report["verdict"] != "fail"
    assert report["metrics"][0]["n"] == 99
    assert_clean(frozen.clone())


def test_a_post_hoc_amendment_says_what_had_been_seen_and_is_only_explored(finished):
    before = finished.report()
    finished.edit_plan("at_least: 0.70", "at_least: 0.95")
    assert "post hoc" in amend(finished).err
    report = finished.report()
    assert report["amendments"][0]["seen"] == {"pilots": 0, "attempts": 1, "verdicts": ["fail"]}
    assert (report["rules"], report["rules"][0]["verdict"]) == (before["rules"], "pass")
    assert report["exploratory"][0]["verdict"] == "fail"


def test_an_amendment_during_an_attempt_is_post_hoc_and_the_signed_plan_runs(frozen):
    frozen.ok("run", STUDY, "--pack", frozen.home / "job")
    frozen.edit_plan("sums: {items: 100}", "sums: {items: 90}")
    assert "post hoc" in amend(frozen).err
    assert frozen.ok("run", STUDY, "--format", "json").json["metrics"][0]["n"] == 100


def test_changed_data_is_amended_with_its_lock_and_a_clone_verifies(frozen):
    frozen.edit("data/sums.jsonl", '"answer": "65"', '"answer": "66"')
    frozen.govern("pin")
    assert amend(frozen).code == 0
    assert {change["path"][0] for change in Forgery(frozen).body("amendment")["changes"]} == {"lock", "tasks"}
    assert_clean(frozen.clone())


def test_repeating_a_freeze_or_an_amendment_adds_nothing(frozen):
    frozen.ok("freeze", STUDY)
    assert_refused(amend(frozen), "has not changed")
    frozen.edit_plan("at_least: 0.70", "at_least: 0.60")
    assert amend(frozen).out == amend(frozen).out
    assert frozen.records() == ["freeze", "amendment"]
    frozen.edit_plan("at_least: 0.60", "at_least: 0.70")
    assert_caught(frozen, "plan-changed")


def test_what_cannot_be_amended_is_refused(draft):
    assert_refused(amend(draft), "is not frozen")
    draft.ok("freeze", STUDY)
    draft.edit_plan("metric: sums.accuracy", "metric: sums.speed")
    assert_refused(amend(draft), "unknown-reference", code=1)
    assert_refused(amend(draft, " "), "blank")
    assert_refused(amend(draft, "caf\udce9"), "not valid UTF-8")
    assert draft.records() == ["freeze"]
