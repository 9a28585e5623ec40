"""Trying again, and losing the tries that went badly."""

import copy
import shutil

from tests.support.forgery import Forgery, drop_copies, erase_history
from tests.support.lab import Lab
from tests.support.surroundings import add_remote, copy_plan, set_policy
from tests.support.verdicts import assert_caught, assert_clean, assert_disclosed, assert_refused

STUDY = Lab.STUDY
WORKSPACE = ("registry", "preregistrations", "data", "responses")


def delete_study(lab):
    lab.git("rm", "-r", f"preregistrations/{STUDY}", f"preregistrations/{STUDY}.yaml")


def move_workspace(lab):
    (lab.root / "evals").mkdir()
    lab.git("mv", *(name for name in WORKSPACE if (lab.root / name).exists()), "evals")
    return Lab(lab.home, lab.root / "evals")


def run_on_a_branch(lab):
    """Run with other responses, so that the attempt differs from any on main."""
    lab.git("switch", "--create", "try")
    lab.edit("responses/candidate.jsonl", '"response": "75"', '"response": "65"')
    lab.commit()
    lab.ok("run", STUDY)
    lab.git("switch", "main")


def test_best_of_many_attempts(finished):
    assert_refused(finished.govern("run", STUDY), "used up its attempts")
    forgery = Forgery(finished)
    attempt, result = copy.deepcopy(forgery.records[1:])
    attempt["body"]["number"], attempt["time"] = 2, result["time"]
    forgery.records += [attempt, result]
    forgery.sign()
    assert_caught(finished, "too-many-attempts")


def test_second_result_for_one_attempt(finished):
    forgery = Forgery(finished)
    forgery.records.append(copy.deepcopy(forgery.record("result")))
    forgery.sign()
    assert_caught(finished, "out-of-order")


def test_attempts_raised_after_the_first(finished):
    finished.edit_plan("repeats: 2", "repeats: 2\nattempts: 2")
    finished.edit_plan("at_most: 0.20", "at_most: 0.30")
    finished.ok("amend", STUDY, "--reason", "One more try.")
    assert_refused(finished.govern("run", STUDY), "used up its attempts")
    assert_disclosed(finished, "post-hoc")


def test_best_of_many_studies(finished):
    copy_plan(finished, "second-try")
    finished.ok("freeze", "second-try")
    finished.ok("run", "second-try")
    assert finished.findings("second-try", severity="warning") == ["exposure"]


def test_best_of_many_branches(frozen):
    run_on_a_branch(frozen)
    assert_disclosed(frozen, "other-branch")
    assert "on another branch" in frozen.report()["warnings"][-1]
    assert_refused(frozen.govern("run", STUDY), "would fork the ledger")
    unaware = frozen.clone("unaware", "--single-branch")
    unaware.ok("run", STUDY)
    frozen.git("pull", "--ff-only", unaware.root)
    assert_caught(frozen, "forked-ledger")


def test_earlier_study_left_on_a_branch(draft):
    draft.git("switch", "--create", "try")
    copy_plan(draft, "first-try")
    draft.ok("freeze", "first-try")
    draft.ok("run", "first-try")
    draft.git("switch", "main")
    draft.ok("freeze", STUDY)
    draft.ok("run", STUDY)
    assert_disclosed(draft, "exposure", "other-branch")
    assert draft.report()["exposure"] == [{"study": "first-try", "items": 140, "before": 1, "after": 0}]


def test_merge_drops_one_sides_run(frozen):
    run_on_a_branch(frozen)
    frozen.commit()
    frozen.git("merge", "--strategy=ours", "--no-edit", "try")
    frozen.git("branch", "--delete", "try")
    assert frozen.records() == ["freeze"]
    assert_caught(frozen, "history-rewritten")


def test_run_reverted(finished):
    finished.git("revert", "--no-edit", "HEAD~2..")
    assert_caught(finished, "history-rewritten")


def test_run_hidden_by_a_replaced_commit(finished):
    finished.git("revert", "--no-commit", "HEAD~2..")
    finished.commit()
    finished.git("replace", "--graft", "HEAD", "HEAD~3")
    assert_caught(finished, "history-rewritten")


def test_study_deleted(finished):
    delete_study(finished)
    finished.commit()
    assert_caught(finished, "history-rewritten")


def test_study_renamed_and_signed_again(finished):
    copy_plan(finished, "renamed")
    Forgery(finished).sign(study="renamed")
    delete_study(finished)
    finished.commit()
    assert_caught(finished, "history-rewritten")


def test_study_deleted_while_the_workspace_moves(finished):
    delete_study(finished)
    moved = move_workspace(finished)
    finished.commit()
    assert_caught(moved, "history-rewritten")


def test_study_deleted_and_the_workspace_moved_later(finished):
    delete_study(finished)
    finished.commit()
    moved = move_workspace(finished)
    finished.commit()
    assert_caught(moved, "history-rewritten")


def test_study_deleted_and_a_new_workspace_begun_beside_the_old(finished):
    delete_study(finished)
    shutil.copytree(finished.root / "registry", finished.root / "evals/registry")
    finished.commit()
    assert_disclosed(Lab(finished.home, finished.root / "evals"), "removed-study")


def test_deletion_hidden_by_a_shallow_clone(finished):
    delete_study(finished)
    finished.commit()
    assert_disclosed(finished.clone("shallow", "--depth=1"), "shallow-clone")


def test_deletion_hidden_by_handing_over_an_archive(finished):
    delete_study(finished)
    shutil.rmtree(finished.root / ".git")
    assert_disclosed(finished, "no-history")


def test_ledger_kept_out_of_history_behind_a_link(finished):
    finished.ledger().rename(finished.root / "kept")
    finished.ledger().symlink_to("../kept")
    erase_history(finished)
    assert_disclosed(finished, "uncommitted")


def test_rewritten_history_is_caught_only_by_the_push(draft):
    add_remote(draft)
    set_policy(draft, require=["push"], remote="origin")
    draft.ok("freeze", STUDY)
    frozen = draft.git("rev-parse", "HEAD")
    draft.ok("run", STUDY)
    draft.git("reset", "--hard", frozen)
    drop_copies(draft)
    assert_disclosed(draft, "other-branch")
    assert_clean(draft.clone())
    assert_refused(draft.govern("run", STUDY), "would fork the ledger")
    draft.git("update-ref", "-d", "refs/remotes/origin/main")
    assert_refused(draft.govern("run", STUDY), "could not push")
    assert draft.records() == ["freeze"]
    remote = Lab(draft.home, draft.home / "remote.git").clone("auditor")
    assert remote.report()["state"] == "unfinished"
