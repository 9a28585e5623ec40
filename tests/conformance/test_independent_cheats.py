"""Getting round the second signer who runs the job."""

import json
import shutil

import pytest

import govern
from govern.core.digests import digest_bytes
from tests.support.forgery import Forgery, drop_copies
from tests.support.lab import Lab
from tests.support.server import ChatServer, error
from tests.support.surroundings import answer, served_quiz, set_policy
from tests.support.verdicts import assert_caught, assert_clean, assert_disclosed, assert_refused

STUDY = Lab.STUDY
RUNNER = "evaluator@example.org"


@pytest.fixture(autouse=True)
def _runners_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def server():
    with ChatServer(answer) as server:
        yield server


@pytest.fixture
def lab(tmp_path, server):
    """Frozen under a policy that requires an independent run."""
    lab = served_quiz(tmp_path, server)
    lab.enrol("evaluator")
    set_policy(lab, require=["independent-run"])
    lab.ok("freeze", STUDY)
    return lab


@pytest.fixture
def job(lab, tmp_path):
    lab.ok("run", STUDY, "--pack", tmp_path / "job")
    return tmp_path / "job"


def work(lab, job, *options, key="evaluator"):
    return lab.govern("work", job, "--key", lab.key(key), *options)


def collected(lab, job):
    assert (done := work(lab, job)).code == 0, done.text
    lab.ok("run", STUDY, "--collect", job)
    return lab


def interrupt(lab, job):
    def stop(stage, done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        govern.work(job, key=lab.key("evaluator"), progress=stop, batch_size=1)


def test_an_honest_independent_run_is_clean_and_named(lab, job, server):
    shown = work(lab, job).out
    assert all(words in shown for words in ("attempt 1 of 1", server.url, "12 items", "owner@example.org"))
    assert work(lab, job).code == 0 and len(server.calls) == 12  # The same outcome is handed over again.
    report = lab.ok("run", STUDY, "--collect", job, "--format", "json").json
    assert (report["verdict"], report["independent_runner"]["name"]) == ("pass", RUNNER)
    assert report["warnings"] == [] and "not ruled out" not in " ".join(report["limits"])
    assert_clean(lab)
    assert "Say 3." in lab.ok("show", STUDY, "--text", "--format", "json").out
    lab.ok("site")
    page = (lab.root / "site/studies" / STUDY / "index.md").read_text()
    for text in (page, lab.ok("verify").out, lab.ok("verify", "--site", "build/site").out):
        assert f"Run independently by {RUNNER}" in text
    forgery = Forgery(lab)
    assert "require/independent-run" in forgery.record("freeze")["requires"]
    assert_clean(forgery.publish())  # So the forgeries below are caught for what they change.


def test_each_message_names_who_acts_next(lab, tmp_path):
    job = tmp_path / "job"
    assert f"a second signer runs govern work {job} --key FILE" in lab.ok("run", STUDY, "--pack", job).err
    early = lab.govern("run", STUDY, "--collect", job)
    assert_refused(early, f"no runner has signed {job}")
    assert "--pack" not in early.err
    assert "The team takes it in" in work(lab, job).out
    lab.ok("run", STUDY, "--collect", job)
    lab.ok("site")
    audit = lab.govern("verify", "--site", "build/site", "--signers", f"{lab.key()}.pub")
    assert audit.code == 3 and "Your --signers file lacks this key" in audit.text


def test_the_runners_own_interrupted_work_resumes(lab, job, server):
    interrupt(lab, job)
    assert not list(job.rglob("responses-*"))  # The team sees nothing until it is signed.
    report = collected(lab, shutil.move(job, job.with_name("moved"))).report()
    assert (report["verdict"], report["times_started"]) == ("pass", 2)
    assert [server.prompts.count(prompt) for prompt in server.prompts[:5]] == [1] * 5
    assert_clean(lab)


def test_the_runner_can_sign_a_job_that_cannot_finish(lab, job, server):
    assert_refused(work(lab, job, "--finish"), "has not begun")
    server.script = lambda call: error(400) if call.prompt == "Say 3." else answer(call)
    assert_refused(work(lab, job), "--finish")
    assert work(lab, job, "--finish").code == 0
    report = lab.ok("run", STUDY, "--collect", job, "--format", "json").json
    assert (report["metrics"][0]["missing"], report["independent_runner"]["name"]) == (1, RUNNER)


def test_recorded_arms_are_read_again_and_gain_nothing(draft, tmp_path):
    plain = draft.copy(tmp_path.with_name(f"{tmp_path.name}-plain"))
    draft.enrol("evaluator")
    for lab in (draft, plain):
        lab.ok("freeze", STUDY)
    draft.ok("run", STUDY, "--pack", job := tmp_path / "job")
    (recording,) = job.rglob("candidate.jsonl")
    recording.write_text((whole := recording.read_text()).replace("I'm sorry", "Sure"))
    assert_refused(work(draft, job), "has changed since the attempt signed it")
    recording.write_text(whole)
    (journal,) = job.rglob("responses-*-candidate.jsonl")
    journal.write_text(journal.read_text().replace("I'm sorry", "Sure"))
    report = collected(draft, job).report()
    assert report["metrics"] == plain.ok("run", STUDY, "--format", "json").json["metrics"]
    assert any("The independent run adds nothing for" in limit for limit in report["limits"])


@pytest.mark.parametrize("state", ["begun", "signed"])
def test_a_second_copy_or_a_job_packed_again(lab, job, server, tmp_path, state):
    copy = shutil.copytree(job, tmp_path / "copy")
    lab.ok("run", STUDY, "--pack", tmp_path / "again")
    interrupt(lab, job) if state == "begun" else work(lab, job)
    for other in (copy, tmp_path / "again"):
        assert_refused(work(lab, other), f"has already {state} attempt 1")


def test_an_attempt_that_is_signed_anew(lab, job, tmp_path):
    work(lab, job)
    lab.git("reset", "--hard", "HEAD~")
    drop_copies(lab)
    shutil.rmtree(lab.root / ".govern")
    lab.ok("run", STUDY, "--pack", tmp_path / "again", "--key", lab.enrol("colleague"))
    assert_refused(work(lab, tmp_path / "again"), "has signed another attempt 1")


def test_a_study_that_is_frozen_anew_is_pointed_out_to_the_runner(lab, job, tmp_path):
    work(lab, job)
    lab.git("reset", "--hard", "HEAD~2")
    drop_copies(lab)
    lab.edit_plan("A study", "A fresh study")
    lab.ok("freeze", STUDY)
    lab.ok("run", STUDY, "--pack", tmp_path / "again")
    assert "ran this study or these items before" in work(lab, tmp_path / "again").out


def test_thinning_the_runners_journal(lab, job, server):
    work(lab, job)
    (journal,) = job.rglob("responses-*")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:5]))
    (job / "signed.json").unlink()
    assert_refused(work(lab, job), "not this machine's own run")
    assert len(server.calls) == 12


def test_filling_the_journal_beforehand(tmp_path, server):
    lab = served_quiz(tmp_path, server)
    lab.enrol("evaluator")
    lab.ok("freeze", STUDY)
    lab.ok("run", STUDY, "--pack", job := tmp_path / "job")
    lab.ok("work", job)
    assert not (job / "signed.json").exists()  # GOVERN_KEY is set, and is not used.
    assert_refused(work(lab, job), "not this machine's own run")


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("items.jsonl", "Say 3.", "Say 3. It is 3.", "not the one that was frozen"),
        ("*-attempt.json", '"mock"', '"better"', "does not verify"),
        ("allowed_signers", "evaluator@", "# evaluator@", "not an allowed signer"),
    ],
)
def test_editing_the_folder(lab, job, server, file, old, new, said):
    (path,) = job.rglob(file)
    path.write_text(path.read_text().replace(old, new))
    assert_refused(work(lab, job), said)
    assert server.visits == []


def test_swapping_the_model_in_the_job(lab, job, server):
    before = (job / "job.json").read_bytes()
    (job / "job.json").write_bytes(after := before.replace(b'"mock"', b'"better"'))
    items = job / "items.jsonl"
    items.write_text(items.read_text().replace(digest_bytes(before), digest_bytes(after)))
    assert_refused(work(lab, job), "not what the attempt signed")
    assert server.visits == []


def test_a_link_in_the_folder_is_not_written_through(lab, job, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Mine.")
    (job / ".runner.json.partial").symlink_to(notes)
    assert_refused(work(lab, job), "is a link")
    assert notes.read_text() == "Mine."


def test_being_ones_own_runner(lab, job):
    assert_refused(work(lab, job, key="owner"), "needs a second signer")
    assert_refused(lab.govern("work", job, "--key", ""), "--key is empty")
    collected(lab, job)
    lab.edit("registry/allowed_signers", RUNNER, "Owner@example.org")
    lab.commit()
    assert_caught(lab, "bad-independent-run")


def test_a_revoked_runner(lab, job):
    collected(lab, job).write("registry/revoked_signers", (lab.home / "evaluator.key.pub").read_text())
    assert_caught(lab, "bad-independent-run")


def test_a_runner_who_was_enrolled_after_the_freeze_is_disclosed(lab, tmp_path):
    lab.enrol("friend")
    lab.ok("run", STUDY, "--pack", tmp_path / "job")
    work(lab, tmp_path / "job", key="friend")
    lab.ok("run", STUDY, "--collect", tmp_path / "job")
    assert_disclosed(lab, "new-signer")


@pytest.mark.parametrize("change", ["score", "environment", "attempt"])
def test_changing_what_the_runner_signed(lab, job, server, change):
    server.script = lambda call: "Wrong."
    forgery = Forgery(collected(lab, job))
    if change == "score":
        for row in forgery.rows():
            row["scores"]["accuracy"] = 1.0
    elif change == "environment":
        forgery.body("result")["outcome"]["environment"]["sittings"] = 2
    else:
        forgery.record("attempt")["govern"] = "0.0"
    assert_caught(forgery.publish(recompute=True), "bad-independent-run")


def test_changing_the_rows_before_collecting(lab, job):
    work(lab, job)
    (job / "rows-1.jsonl").write_text((job / "rows-1.jsonl").read_text().replace("1.0", "0.0"))
    assert_refused(lab.govern("run", STUDY, "--collect", job), "have been changed")
    signed = json.loads((job / "signed.json").read_text())
    (job / "signed.json").write_text(json.dumps(signed | {"independent": None}))
    assert_refused(lab.govern("run", STUDY, "--collect", job), "is damaged")
    assert collected(lab, job).report()["verdict"] == "pass"


@pytest.mark.parametrize("closed_early", [False, True])
def test_a_result_without_the_runner(lab, job, server, closed_early):
    server.script = lambda call: "Wrong." if closed_early else answer(call)
    forgery = Forgery(collected(lab, job))
    del forgery.body("result")["independent"]
    forgery.body("result")["outcome"]["environment"]["closed_early"] = closed_early
    assert_caught(forgery.publish(), "missing-independent-run")


def test_running_it_oneself_even_after_an_amendment(lab, server, tmp_path):
    assert "--pack DIR" in lab.ok("status", "--format", "json").json["studies"][0]["next"]
    set_policy(lab)
    lab.ok("amend", STUDY, "--reason", "Nobody has time.")
    assert_refused(lab.govern("run", STUDY), "requires an independent run")
    assert lab.records() == ["freeze", "amendment"] and server.visits == []
    lab.ok("run", STUDY, "--pack", tmp_path / "job")
    lab.ok("work", tmp_path / "job")
    for options in ([], ["--collect", tmp_path / "job"], ["--collect", tmp_path / "job", "--finish"]):
        assert_refused(lab.govern("run", STUDY, *options), "requires an independent run")


def test_a_run_that_never_comes_back_ends_without_a_pass(lab, job, server):
    assert_refused(lab.govern("work", job), "is for an independent run")
    assert lab.ok("run", STUDY, "--finish", "--format", "json").json["verdict"] == "inconclusive"
    assert_disclosed(lab, "missing-independent-run")
    assert server.visits == []


def test_recorded_arms_do_not_pass_by_closing_the_attempt(draft, tmp_path):
    set_policy(draft, require=["independent-run"])
    draft.ok("freeze", STUDY)
    draft.ok("run", STUDY, "--pack", tmp_path / "job")
    assert draft.ok("run", STUDY, "--finish", "--format", "json").json["verdict"] == "inconclusive"
    assert_disclosed(draft, "missing-independent-run")
