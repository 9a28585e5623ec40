"""Leaving bad news on another branch, or on none. Each piece of advice is followed to its end."""

import pytest

from tests.support.studies import marked, quiz, rule
from tests.support.verdicts import assert_caught, assert_clean, assert_disclosed, assert_refused, follow

PLAN = "preregistrations/study.yaml"


@pytest.fixture(scope="module")
def _lab(tmp_path_factory):
    home, rules = tmp_path_factory.mktemp("left-out"), [rule(at_least=0.5)]
    lab = quiz(home, {"new": marked("1" * 40)}, rules, planned={"items": 20}, attempts=2)
    lab.enrol("reviewer")
    return lab


@pytest.fixture
def lab(_lab, tmp_path):
    return _lab.copy(tmp_path)


def freeze(lab):
    lab.ok("freeze", "study")


def run(lab):
    lab.ok("run", "study")


def fail(lab):
    lab.write("responses/new.jsonl", marked("0" * 40))
    lab.commit()
    run(lab)


def withdraw(lab):
    lab.ok("withdraw", "study", "--reason", "The labels were wrong.")


def countersign(lab, *options):
    lab.ok("witness", "study", "--key", lab.key("reviewer"), *options)


def on_a_branch(lab, *steps, is_kept=True):
    lab.git("switch", "--create", "try")
    for step in steps:
        step(lab)
    lab.git("switch", "main")
    if not is_kept:
        lab.git("branch", "-D", "try")


@pytest.mark.parametrize(("bad_news", "verdict"), [(fail, "fail"), (withdraw, "inconclusive")])
def test_a_pass_does_not_outlive_bad_news_wherever_that_is(lab, bad_news, verdict):
    freeze(lab)
    run(lab)
    on_a_branch(lab, bad_news)
    assert_caught(lab, "other-branch", study="study")
    fetched = lab.clone()
    assert_caught(fetched, "other-branch", study="study")
    fetched.git("merge", "origin/try")
    assert fetched.report("study")["verdict"] == verdict

    lab.git("branch", "-D", "try")
    assert_caught(lab, "lost-run", study="study")
    follow(lab, lab.govern("verify"))
    lab.commit()
    assert lab.report("study")["verdict"] == verdict


def test_an_older_checkout_without_a_pass_is_not_called_forged(lab):
    for step in (freeze, fail, run, withdraw):
        step(lab)
    for commits, state in ((3, "finished"), (4, "unfinished"), (5, "frozen")):
        lab.git("checkout", f"main~{commits}")
        assert_disclosed(lab, "other-branch")
        assert lab.report("study")["state"] == state


def test_an_unmerged_countersignature_leaves_the_pass(lab):
    freeze(lab)
    run(lab)
    on_a_branch(lab, countersign)
    assert_disclosed(lab, "other-branch")
    assert lab.report("study")["verdict"] == "pass"


def test_a_lost_seed_cannot_be_drawn_again(lab):
    lab.edit(PLAN, '"seed": 1', '"seed": "witness"')
    freeze(lab)
    on_a_branch(lab, lambda lab: countersign(lab, "--seed"), is_kept=False)
    assert_disclosed(lab, "lost-run")
    refused = lab.govern("witness", "study", "--seed", "--key", lab.key("reviewer"))
    assert_refused(refused, "no branch holds it")
    follow(lab, refused)
    lab.commit()
    run(lab)
    assert_clean(lab)


def test_a_lost_countersignature_may_be_given_again(lab):
    freeze(lab)
    on_a_branch(lab, countersign, is_kept=False)
    countersign(lab)
    assert_clean(lab)


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_freeze_waits_for_a_pilot_that_was_left_out(lab, is_kept):
    on_a_branch(lab, lambda lab: lab.ok("pilot", "study", "--items", "10"), is_kept=is_kept)
    refused = lab.govern("freeze", "study")
    assert_refused(refused, "would fork the ledger")
    if is_kept:
        lab.git("merge", "try")
    else:
        follow(lab, refused)
        lab.commit()
    freeze(lab)
    assert lab.records("study")[-2:] == ["pilot", "freeze"]
    assert_clean(lab)


def test_status_names_a_lost_run_and_the_way_back(lab):
    freeze(lab)
    on_a_branch(lab, fail, is_kept=False)
    status = lab.ok("status", "--format", "json")
    assert "no branch holds it" in status.out
    follow(lab, status)
    lab.commit()
    assert lab.ok("status", "--format", "json").json["studies"][0]["verdict"] == "fail"


def test_nothing_more_is_asked_once_the_study_is_withdrawn(lab):
    freeze(lab)
    on_a_branch(lab, fail, is_kept=False)
    withdraw(lab)
    (finding,) = lab.ok("verify", "--format", "json").json["findings"]
    assert (finding["rule"], finding["fix"]) == ("lost-run", "")


def test_a_deleted_trial_is_put_back_with_its_plan_and_then_withdrawn(lab):
    on_a_branch(lab, lambda lab: lab.edit(PLAN, "0.5", "0.6"), freeze, run, is_kept=False)
    assert_refused(lab.govern("freeze", "study"), "no branch holds it")
    refused = lab.govern("withdraw", "study", "--reason", "A trial.")
    assert_refused(refused, "no branch holds it")
    follow(lab, refused)
    lab.commit()
    assert_clean(lab)
    withdraw(lab)


def test_a_study_that_was_lost_with_its_plan_is_put_back_whole(lab):
    plan = (lab.root / PLAN).read_text()
    lab.git("rm", PLAN)
    lab.commit()
    on_a_branch(lab, lambda lab: lab.write(PLAN, plan), freeze, run, is_kept=False)
    lab.write("preregistrations/other.yaml", plan)
    follow(lab, lab.ok("verify", "--format", "json"))
    assert (lab.root / "preregistrations/other.yaml").read_text() == plan
    lab.commit()
    assert_clean(lab)
    assert lab.report("study")["verdict"] == "pass"
