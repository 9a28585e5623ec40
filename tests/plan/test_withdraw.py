import shlex
import sys

import pytest

from tests.support.lab import Lab
from tests.support.surroundings import copy_plan
from tests.support.verdicts import assert_caught, assert_clean, assert_refused

STUDY = Lab.STUDY
WITHDRAW = ("withdraw", STUDY, "--reason", "It cannot go on.")


def install_validator(lab):
    hook = lab.root / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m govern validate --staged\n")
    hook.chmod(0o700)


def amend(lab, threshold):
    lab.edit_plan("at_least: 0.70", f"at_least: {threshold}")
    lab.ok("amend", STUDY, "--reason", f"Now {threshold}.")


def damage(lab):
    lab.edit(f"preregistrations/{STUDY}/0001-freeze.json", '"frozen"', '"thawed"')
    lab.commit()
    return "bad-signature"


def damage_result(lab):
    lab.ok("run", STUDY)
    (lab.ledger() / "0003-result.json.sig").unlink()
    return "missing-signature"


def delete(lab):
    lab.git("rm", "-r", lab.ledger(), f"{lab.ledger()}.yaml")
    return "history-rewritten"


def fork(lab):
    lab.git("switch", "--create", "other")
    amend(lab, 0.6)
    lab.git("switch", "main")
    lab.ok("run", STUDY)
    lab.git("merge", "--no-edit", "other")
    return "forked-ledger"


@pytest.mark.parametrize("mishap", [damage, damage_result, delete, fork])
def test_a_ledger_that_cannot_be_mended_is_acknowledged_and_the_others_go_on(frozen, mishap):
    copy_plan(frozen, "next")
    rule = mishap(frozen)
    assert_caught(frozen, rule)
    frozen.ok("freeze", "next")
    assert frozen.ok(*WITHDRAW).out == frozen.ok(*WITHDRAW).out
    frozen.commit()
    frozen.ok("validate", "--staged")

    clone = frozen.clone()
    assert {rule, "acknowledged"} <= set(clone.findings(severity="warning"))
    report = clone.report()
    assert (report["state"], report["verdict"]) == ("broken", "inconclusive")
    for command in ("freeze", "run", "witness"):
        assert_refused(clone.govern(command, STUDY), "has been withdrawn")
    assert clone.git("status", "--porcelain") == ""
    assert clone.ok("run", "next", "--format", "json").json["exposure"][0]["study"] == STUDY


def test_a_withdrawal_commits_the_loss_that_it_acknowledges(finished):
    (finished.ledger() / "0002-attempt.json").unlink()
    finished.ok(*WITHDRAW)
    assert finished.clone().findings() == []


def test_a_fork_that_conflicts_is_withdrawn_and_the_hook_lets_the_merge_in(frozen):
    frozen.git("switch", "--create", "other")
    amend(frozen, 0.6)
    frozen.git("switch", "main")
    amend(frozen, 0.65)
    frozen.git("merge", "other", check=False)
    assert_caught(frozen, "forked-ledger")
    frozen.git("restore", "--ours", f"{frozen.ledger()}.yaml")
    frozen.git("add", "--all")
    assert frozen.govern("validate", "--staged").code == 1
    assert_refused(frozen.govern(*WITHDRAW), "Finish the merge")
    install_validator(frozen)
    frozen.git("commit", "--no-edit")
    frozen.ok(*WITHDRAW)
    assert frozen.clone().findings() == []


def test_an_acknowledgement_covers_only_what_it_saw(frozen):
    damage(frozen)
    frozen.ok(*WITHDRAW)
    (frozen.ledger() / "0001-freeze.json.sig").unlink()
    assert_caught(frozen, "missing-signature")


def test_a_withdrawal_cannot_be_taken_back(frozen):
    frozen.ok(*WITHDRAW)
    assert_clean(frozen)
    frozen.edit_plan("at_least: 0.70", "at_least: 0.60")
    for command in (["run"], ["freeze"], ["amend", "--reason", "Back."]):
        assert_refused(frozen.govern(*command, STUDY), "has been withdrawn")
    frozen.git("revert", "--no-edit", "HEAD")
    assert_caught(frozen, "history-rewritten")


def test_a_withdrawal_keeps_a_fail_in_view(finished):
    finished.ok(*WITHDRAW)
    report = finished.report()
    assert (report["state"], report["verdict"], len(report["attempts"])) == ("withdrawn", "fail", 1)


def test_a_withdrawn_attempt_stays_visible_and_cannot_be_finished(frozen):
    frozen.ok("run", STUDY, "--pack", frozen.home / "job")
    frozen.ok(*WITHDRAW)
    assert_refused(frozen.govern("run", STUDY), "has been withdrawn")
    assert [attempt["verdict"] for attempt in frozen.report()["attempts"]] == [None]


def test_a_draft_or_an_unknown_study_cannot_be_withdrawn(draft):
    assert_refused(draft.govern(*WITHDRAW), "is a draft")
    assert_refused(draft.govern("withdraw", "nothing", "--reason", "Gone."), "has no study")
