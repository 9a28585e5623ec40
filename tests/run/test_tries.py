"""Attempts, exposure across studies, and the artifact that a pass belongs to."""

import shutil

from tests.support.forgery import Forgery
from tests.support.lab import Lab
from tests.support.server import ChatServer
from tests.support.surroundings import answer, copy_plan, questions, quiz, served_quiz
from tests.support.verdicts import assert_clean, assert_refused

STUDY = Lab.STUDY


def test_attempts_widen_the_gate_are_all_listed_and_the_latest_decides(tmp_path):
    with ChatServer(answer) as server:
        once, twice = (served_quiz(tmp_path / str(n), server, pool=20, attempts=n) for n in (1, 2))
        for lab in (once, twice):
            lab.ok("freeze", STUDY)
            lab.ok("run", STUDY)
        assert twice.report()["rules"][0]["low"] < once.report()["rules"][0]["low"]
        server.script = lambda call: "No idea."
        twice.ok("run", STUDY)
        assert_refused(twice.govern("run", STUDY), "2 of 2")
    report = twice.report()
    assert [attempt["verdict"] for attempt in report["attempts"]] == ["pass", "fail"]
    assert "Failed on attempt 2 of 2" in report["summary"]
    assert_clean(twice)
    assert twice.findings("--replay", severity="warning") == ["not-replayed"]


def test_a_pass_ends_with_a_later_attempt_or_a_withdrawal(tmp_path):
    with ChatServer(answer) as server:
        lab = served_quiz(tmp_path / "first", server, attempts=2)
        lab.ok("freeze", STUDY)
        lab.ok("run", STUDY)
    assert lab.report()["verdict"] == "pass"
    withdrawn = lab.copy(tmp_path / "second")
    lab.ok("run", STUDY, "--pack", tmp_path / "job")
    withdrawn.ok("withdraw", STUDY, "--reason", "Called off.")
    assert lab.report()["verdict"] == withdrawn.report()["verdict"] == "inconclusive"


def test_a_pass_belongs_to_the_files_that_were_tested(tmp_path):
    lab = quiz(tmp_path, {"recorded": "replies.jsonl"})
    lab.write("replies.jsonl", [{"id": row["id"], "response": row["answer"]} for row in questions(12)])
    lab.ok("freeze", STUDY)
    assert "nothing has been run" in lab.report(STUDY, "--artifact", "candidate=replies.jsonl")["summary"]
    lab.ok("run", STUDY)
    shutil.copy(lab.root / "replies.jsonl", lab.root / "copy.jsonl")
    lab.edit("replies.jsonl", '"11"', '"12"')
    codes = {
        given: lab.govern("report", STUDY, "--artifact", given).code
        for given in (
            "candidate=copy.jsonl",
            "candidate=replies.jsonl",
            "candidate=absent",
            "other=copy.jsonl",
        )
    }
    assert list(codes.values()) == [0, 1, 1, 2]


def test_the_27th_study_says_that_its_items_were_run_26_times_before(finished):
    earlier = Forgery(finished)
    del earlier.records[2]
    for number in range(25):
        earlier.sign(study=f"try-{number}")
    copy_plan(finished, "last")
    finished.ok("freeze", "last")
    finished.ok("run", "last")
    assert "these items were run 26 times before" in " ".join(finished.govern("report", "last").out.split())


def test_exposure_follows_the_prompts_through_new_ids_and_a_deleted_study(tmp_path):
    lab = quiz(tmp_path, {"trivial": "echo"})
    for command in ("freeze", "run"):
        lab.ok(command, STUDY)
    copy_plan(lab, "again")
    shutil.rmtree(lab.ledger())
    lab.ledger().with_suffix(".yaml").unlink()
    renamed = [row | {"id": f"new-{row['id']}", "question": row["question"].upper()} for row in questions(30)]
    lab.write("questions.jsonl", renamed[5:])
    lab.pinned().ok("freeze", "again")
    assert lab.report("again")["exposure"] == [{"study": STUDY, "items": 7, "before": 1, "after": 0}]


def test_other_items_are_no_exposure(tmp_path):
    lab = quiz(tmp_path, {"trivial": "echo"})
    for command in ("freeze", "run"):
        lab.ok(command, STUDY)
    copy_plan(lab, "fresh")
    lab.ok("withdraw", STUDY, "--reason", "Used up.")
    lab.write("questions.jsonl", questions(30)[12:])
    lab.pinned().ok("freeze", "fresh")
    assert lab.ok("run", "fresh", "--format", "json").json["exposure"] == []
