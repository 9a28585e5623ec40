"""Whatever the user does with git during or after a run, no record is lost, replaced or forked."""

import shutil
import threading

import pytest

from govern.ledger.keys import SigningKey
from tests.support.lab import Lab
from tests.support.surroundings import add_remote, answer, served_quiz, set_policy
from tests.support.verdicts import assert_caught, assert_clean, assert_disclosed, assert_refused, follow

STUDY = Lab.STUDY
WHOLE = ["freeze", "attempt", "result"]


def run_while(lab, server, action):
    """Run the study, and do `action` once, when the first request arrives."""
    lock, done = threading.Lock(), []

    def script(call):
        with lock:
            if not done:
                done.append(action())
        return answer(call)

    server.script = script
    run = lab.govern("run", STUDY)
    assert done, "the action failed"
    return run


def assert_unsigned(lab, run, words, code=2):
    assert_refused(run, words, code)
    assert "PASS" not in run.text
    assert not list(lab.ledger().glob("*-result.json*"))


def assert_finishes(lab, server, records=WHOLE):
    lab.ok("run", STUDY)
    assert (lab.records(), len(server.calls)) == (records, 12)
    assert lab.git("status", "--porcelain") == ""
    assert_clean(lab)


def conflict(lab):
    """Make a branch `other` that conflicts with main."""
    lab.git("switch", "--create", "other")
    lab.write("notes.md", "Theirs.\n")
    lab.commit()
    lab.git("switch", "main")
    lab.write("notes.md", "Ours.\n")
    lab.commit()


@pytest.mark.parametrize(
    "move",
    [["switch", "--create", "other"], ["switch", "--create", "old", "HEAD~"], ["checkout", "--detach"]],
    ids=" ".join,
)
def test_a_checkout_during_a_run(served, server, move):
    run = run_while(served, server, lambda: served.git(*move))
    assert_unsigned(served, run, "the checkout left main")
    follow(served, run)
    assert_finishes(served, server)


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_operation_that_stops_half_way_during_a_run(served, server, operation):
    conflict(served)
    run = run_while(served, server, lambda: served.git(operation, "other", check=False))
    assert_unsigned(served, run, f"a {operation} began")
    served.git(operation, "--abort")
    assert_finishes(served, server)


def test_no_attempt_is_signed_during_a_merge(served):
    conflict(served)
    served.git("merge", "other", check=False)
    assert_refused(served.govern("run", STUDY), "a merge is in progress")
    assert served.records() == ["freeze"]


def test_a_reset_during_a_run(served, server):
    run = run_while(served, server, lambda: served.git("reset", "--hard", "HEAD~"))
    assert_unsigned(served, run, "changed while govern was working")
    follow(served, served.govern("run", STUDY))
    assert_finishes(served, server)


def test_other_work_during_a_run_is_no_obstacle(served, server):
    def work():
        served.write("notes.md", "Committed.\n")
        served.commit()
        served.write("more.md", "Stashed.\n")
        served.git("stash", "--include-untracked")

    assert run_while(served, server, work).code == 0
    assert_clean(served)


def colleague(lab, *command):
    """A clone that has signed one more record. In a process, since this one is running govern."""
    clone = lab.clone()
    assert clone.process(*command).code == 0
    lab.git("remote", "add", "theirs", clone.root)


@pytest.mark.parametrize(
    ("arrival", "words"), [("pull", "0003-withdrawal.json has ended"), ("fetch", "would fork the ledger")]
)
def test_a_withdrawal_arrives_during_a_run(served, server, arrival, words):
    def arrive():
        colleague(served, "withdraw", STUDY, "--reason", "Called off.")
        served.git(arrival, "theirs", "main")

    assert_unsigned(served, run_while(served, server, arrive), words)
    (journal,) = (served.root / ".govern").rglob("responses-*.jsonl")
    assert journal.read_text().count("\n") == 1 + 12
    served.git("merge", "theirs/main")
    assert served.report()["state"] == "withdrawn"


def test_a_result_follows_a_witness_that_was_pulled_during_the_run(tmp_path, server):
    def arrive():
        colleague(lab, "witness", STUDY, "--key", reviewer)
        lab.git("pull", "theirs", "main")

    lab = served_quiz(tmp_path, server)
    reviewer = lab.enrol("reviewer")
    lab.ok("freeze", STUDY)
    assert run_while(lab, server, arrive).code == 0
    assert lab.records() == ["freeze", "attempt", "witness", "result"]
    assert_clean(lab)


def test_a_key_revoked_during_a_run_signs_nothing(served, server):
    public = served.key().with_suffix(".key.pub").read_text()
    run = run_while(served, server, lambda: served.write("registry/revoked_signers", public))
    assert_unsigned(served, run, "no longer verifies", 3)


def test_the_scratch_folder_is_deleted_and_a_second_run_started(served, server):
    def start_again():
        shutil.rmtree(served.root / ".govern")
        second.append(served.process("run", STUDY))

    second = []
    assert_unsigned(served, run_while(served, server, start_again), "was deleted during the run")
    assert_refused(second[0], "already running")
    assert_finishes(served, server)


def test_two_worktrees_share_one_attempt(served, server):
    served.git("worktree", "add", "-b", "other", served.home / "worktree")
    worktree, second = Lab(served.home, served.home / "worktree"), []
    assert run_while(served, server, lambda: second.append(worktree.process("run", STUDY))).code == 0
    assert_refused(second[0], "already running")
    assert_refused(worktree.govern("run", STUDY), "would fork the ledger")
    worktree.git("merge", "main")
    assert worktree.ok("run", STUDY, "--format", "json").json["attempts"][-1]["number"] == 2


def test_a_file_that_appears_while_the_key_signs_is_kept(frozen, monkeypatch):
    def sign(key, data, sign=SigningKey.sign):
        theirs.write_text("Theirs.")
        return sign(key, data)

    theirs = frozen.ledger() / "0002-withdrawal.json"
    monkeypatch.setattr(SigningKey, "sign", sign)
    assert_refused(frozen.govern("withdraw", STUDY, "--reason", "Why."), "nothing was signed")
    assert theirs.read_text() == "Theirs."


def stop_a_rebase(lab):
    lab.git("rebase", "--exec", "false", "HEAD~", check=False)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda lab: lab.git("checkout", "--detach"), ["switch", "main"]),
        (stop_a_rebase, ["rebase", "--abort"]),
        (lambda lab: None, ["reset", "--hard", "HEAD~2"]),
    ],
    ids=["detached", "rebase", "reset"],
)
def test_a_failed_attempt_cannot_vanish_from_its_clone(served, server, before, after):
    before(served)
    server.script = lambda call: "Wrong."
    assert served.ok("run", STUDY, "--format", "json").json["verdict"] == "fail"
    assert_clean(served)
    served.git(*after)
    shutil.rmtree(served.root / ".govern")
    served.git("reflog", "expire", "--expire=now", "--all")
    served.git("gc", "--quiet", "--prune=now")
    assert served.records() == ["freeze"]
    assert_disclosed(served, "lost-run")
    served.edit_plan("0.5", "0.0")
    assert_refused(served.govern("amend", STUDY, "--reason", "Nothing was seen."), "no branch holds it")
    served.git("restore", ".")

    server.script = answer
    assert_refused(refused := served.govern("run", STUDY), "no branch holds it")
    follow(served, refused)
    served.commit()
    report = served.ok("run", STUDY, "--format", "json").json
    assert [attempt["verdict"] for attempt in report["attempts"]] == ["fail", "pass"]
    assert_clean(served)


@pytest.mark.parametrize("commits", [1, 2])
def test_a_lost_fail_takes_away_the_pass_before_it(served, server, commits):
    served.ok("run", STUDY)
    server.script = lambda call: "Wrong."
    served.ok("run", STUDY)
    served.git("reset", "--hard", f"HEAD~{commits}")
    assert served.govern("report", STUDY).code == (3 if commits == 2 else 1)
    follow(served, served.govern("run", STUDY))
    served.commit()
    assert served.report()["verdict"] == "fail"


def test_a_lost_run_that_the_ledger_has_forked_from_is_withdrawn(served, server):
    unaware = served.clone()
    unaware.ok("run", STUDY, "--key", served.key())
    server.script = lambda call: "Wrong."
    served.ok("run", STUDY)
    served.git("fetch", unaware.root)
    served.git("reset", "--hard", "FETCH_HEAD")
    assert_caught(served, "lost-run")
    assert "govern withdraw" in served.govern("verify").text
    served.ok("withdraw", STUDY, "--reason", "It ran twice.")
    assert served.findings() == served.clone("auditor").findings() == []


def test_a_whole_study_that_was_reset_away_is_disclosed(finished):
    finished.git("reset", "--hard", "HEAD~3")
    assert_refused(finished.govern("freeze", STUDY), "no branch holds it")
    finished.git("rm", f"preregistrations/{STUDY}.yaml")
    assert_disclosed(finished, "lost-run")


def test_a_freeze_that_never_ran_may_be_taken_back(frozen):
    frozen.git("reset", "--hard", "HEAD~")
    frozen.ok("freeze", STUDY)
    assert_clean(frozen)


def test_an_amended_commit_keeps_its_run(finished):
    finished.git("commit", "--amend", "--message", "Reworded")
    assert_clean(finished)


def test_a_required_push_on_a_detached_head_fails_before_the_attempt(draft):
    add_remote(draft)
    set_policy(draft, require=["push"], remote="origin")
    draft.ok("freeze", STUDY)
    draft.git("checkout", "--detach")
    assert_refused(refused := draft.govern("run", STUDY), "HEAD is detached")
    assert draft.records() == ["freeze"]
    follow(draft, refused)
    draft.ok("run", STUDY)
