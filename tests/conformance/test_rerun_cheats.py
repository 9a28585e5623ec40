"""Repeating an arm that varies between calls until it passes, with no second signer."""

import shutil

import pytest

import govern
from govern.backends import hosts
from tests.support import studies
from tests.support.forgery import Forgery, drop_copies
from tests.support.lab import Lab
from tests.support.models import tiny_chat_model
from tests.support.server import ChatServer, error
from tests.support.surroundings import add_remote, answer, quiz, served_quiz, set_policy
from tests.support.verdicts import assert_clean, assert_disclosed, assert_refused

STUDY = Lab.STUDY
NOT_RULED_OUT = "it is not ruled out that the team repeated the run until it passed"


@pytest.fixture
def server():
    with ChatServer(answer) as server:
        yield server


@pytest.fixture
def lab(tmp_path, server):
    lab = served_quiz(tmp_path, server)
    lab.ok("freeze", STUDY)
    return lab


def wrong(call):
    return "Wrong."


def interrupt(lab, after=8):
    def stop(stage, done, total):
        if done == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        govern.run(govern.Workspace(lab.root), STUDY, key=lab.key(), progress=stop)


def responses_in(folder):
    (journal,) = folder.rglob("responses-*.jsonl")
    return journal


def keep_lines(journal, kept):
    journal.write_text("".join(kept(journal.read_text().splitlines(keepends=True))))


def assert_warned(lab, rule, words):
    assert_disclosed(lab, rule)
    assert any(words in warning for warning in lab.report()["warnings"])


def test_resetting_to_the_remote_after_each_fail(tmp_path, server):
    lab = served_quiz(tmp_path, server)
    remote = add_remote(lab)
    set_policy(lab, require=["push"], remote="origin")
    lab.ok("freeze", STUDY)
    server.script = wrong
    for _ in range(3):
        assert lab.ok("run", STUDY, "--format", "json").json["verdict"] == "fail"
        lab.git("reset", "--hard", "origin/main")
        drop_copies(lab)
        shutil.rmtree(lab.root / ".govern")
    pushed = set()

    def look_then_answer(call):
        pushed.add(remote.git("grep", "-l", '"restart": true', "main").count("witness.json"))
        return answer(call)

    server.script = look_then_answer
    lab.ok("run", STUDY)
    assert pushed == {3}  # The last restart too was on the remote before its first request.
    assert_warned(lab, "restarted", "restarted from nothing at least 3 times")
    assert "No witness shows that the attempt was run only once" in lab.report()["assurance"]
    lab.ok("site")
    assert "at least 3 times" in (lab.root / "site/studies" / STUDY / "index.md").read_text()

    forgery = Forgery(lab)
    del forgery.body("result")["outcome"]["environment"]["restarts"]
    lab.git("remote", "remove", "origin")
    assert_warned(forgery.publish(), "restarted", "at least 3 times")


def test_an_honest_pushed_run_that_is_interrupted_is_clean(tmp_path, server):
    lab = served_quiz(tmp_path, server)
    add_remote(lab)
    set_policy(lab, require=["push"], remote="origin")
    lab.ok("freeze", STUDY)
    interrupt(lab)
    keep_lines(responses_in(lab.root), lambda lines: [*lines[:-1], lines[-1][:-9]])  # Torn by the kill.
    assert "started 2 times" in lab.ok("run", STUDY).out
    assert_clean(lab)
    report = lab.report()
    assert (report["verdict"], report["times_started"], report["warnings"]) == ("pass", 2, [])
    assert lab.records() == ["freeze", "attempt", "witness", "result"]


@pytest.mark.parametrize("gone", [".govern", "journals"])
@pytest.mark.parametrize("options", [[], ["--finish"]])
def test_deleting_an_unfinished_attempts_work(lab, server, gone, options):
    server.script = wrong
    interrupt(lab)
    shutil.rmtree(next(lab.root.rglob(gone)))
    server.script = answer
    lab.ok("run", STUDY, *options)
    assert_warned(lab, "restarted", "at least once")


def test_deleting_the_scratch_folder_during_the_run_does_not_erase_a_restart(lab):
    interrupt(lab)
    shutil.rmtree(lab.root / ".govern")

    def clean(stage, done, total):
        if done == 3:
            shutil.rmtree(lab.root / ".govern")

    with pytest.raises(govern.GovernError, match="was deleted during the run"):
        govern.run(govern.Workspace(lab.root), STUDY, key=lab.key(), progress=clean)
    lab.ok("run", STUDY)
    assert_warned(lab, "restarted", "at least once")


EDITS = {
    "thinned": lambda lines: [lines[0], *lines[4:]],
    "cut short": lambda lines: lines[:3],
    "changed": lambda lines: [lines[0], lines[1].replace("Wrong.", "0"), *lines[2:]],
}


@pytest.mark.parametrize("edit", EDITS)
def test_editing_the_journal_and_resuming(lab, server, edit):
    server.script = wrong
    interrupt(lab)
    keep_lines(responses_in(lab.root), EDITS[edit])
    lab.ok("run", STUDY)  # Even the same answers again do not hide it.
    assert_warned(lab, "lost-responses", "deleted or changed")


@pytest.mark.parametrize("with_receipts", [False, True])
def test_thinning_a_packed_job_and_working_again(lab, server, tmp_path, with_receipts):
    lab.ok("run", STUDY, "--pack", job := tmp_path / "job")
    server.script = wrong
    lab.ok("work", job)
    responses_in(job).unlink()
    if with_receipts:
        (job / "journals/receipts.jsonl").unlink()
    server.script = answer
    lab.ok("work", job)
    lab.ok("run", STUDY, "--collect", job)
    assert_warned(lab, "lost-responses", f"at least {1 if with_receipts else 12} of its stored answers")


@pytest.mark.parametrize("second", ["job", "another"])
def test_packing_again_after_a_fail(lab, server, tmp_path, second):
    for folder, server.script in (("job", wrong), (second, answer)):
        shutil.rmtree(tmp_path / "job", ignore_errors=True)
        lab.ok("run", STUDY, "--pack", tmp_path / folder)
        lab.ok("work", tmp_path / folder)
    lab.ok("run", STUDY, "--collect", tmp_path / second)
    assert_warned(lab, "lost-responses", "left 1 of its packed copies uncollected")


def test_an_honest_job_may_be_packed_twice_moved_resumed_and_collected_elsewhere(lab, server, tmp_path):
    for folder in ("unused", "job", "job"):
        lab.ok("run", STUDY, "--pack", tmp_path / folder)
    job, clone = shutil.move(tmp_path / "job", tmp_path / "carried"), lab.clone()
    server.script = lambda call: error(400) if call.prompt == "Say 3." else answer(call)
    assert lab.govern("work", job).code == 2
    assert lab.govern("run", STUDY, "--collect", job).code == 2
    server.script = answer
    lab.ok("work", job)
    for one in (lab, clone):
        assert one.ok("run", STUDY, "--collect", job, "--format", "json").json["times_started"] == 2
        assert_clean(one)


def test_status_suggests_no_run_that_a_newer_policy_refuses(lab, monkeypatch):
    def next_step():
        return lab.ok("status", "--format", "json").json["studies"][0]["next"]

    set_policy(lab, require=["countersignature"])
    assert next_step().endswith(f"govern witness {STUDY}")
    set_policy(lab)
    interrupt(lab)
    assert next_step() == f"govern run {STUDY} (resumes)"
    with monkeypatch.context() as patch:
        patch.setattr(hosts, "is_loopback", lambda url: False)
        assert_refused(lab.govern("run", STUDY), "policy.hosted")
        assert next_step().startswith("set `policy.hosted: true`")
    set_policy(lab, require=["independent-run"])
    assert_refused(lab.govern("run", STUDY), "requires an independent run")
    assert "resumes" not in next_step() and f"govern run {STUDY} --finish" in next_step()
    assert lab.ok("run", STUDY, "--finish", "--format", "json").json["verdict"] != "pass"


@pytest.mark.parametrize("is_also_run_here", [False, True])
def test_collecting_again_stores_no_line_again(lab, server, tmp_path, is_also_run_here):
    server.script = lambda call: error(400) if call.prompt == "Say 3." else answer(call)
    lab.ok("run", STUDY, "--pack", job := tmp_path / "job")
    if is_also_run_here:
        assert lab.govern("run", STUDY).code == 2
    assert lab.govern("work", job).code == 2
    for _ in range(2):
        assert_refused(lab.govern("run", STUDY, "--collect", job), "not complete: 11 of 12")
        assert responses_in(lab.root).read_text().count("\n") == 1 + 11 * (1 + is_also_run_here)
    server.script = answer
    lab.ok("work", job)
    lab.ok("run", STUDY, "--collect", job)
    assert_clean(lab)


def test_the_best_of_several_copied_folders_cannot_be_seen_and_the_report_says_so(lab, server, tmp_path):
    lab.ok("run", STUDY, "--pack", tmp_path / "job")
    for folder, server.script in (("first", wrong), ("second", answer)):
        lab.ok("work", shutil.copytree(tmp_path / "job", tmp_path / folder))
    report = lab.ok("run", STUDY, "--collect", tmp_path / "second", "--format", "json").json
    assert (report["verdict"], report["independent_runner"]) == ("pass", None)
    assert any(NOT_RULED_OUT in limit for limit in report["limits"])


def test_an_arm_that_cannot_vary_has_no_such_limit(tmp_path):
    lab = quiz(tmp_path, {"trivial": "echo"})
    lab.ok("freeze", STUDY)
    assert NOT_RULED_OUT not in " ".join(lab.ok("run", STUDY, "--format", "json").json["limits"])


@pytest.mark.parametrize(("planned", "own"), [(0.0, 1.0), (1.0, 0.0)], ids=["sampled", "greedy"])
def test_an_endpoints_own_temperature_decides_whether_a_local_model_varies(tmp_path, planned, own):
    lab = studies.quiz(
        tmp_path,
        {"new": {"model": "tiny"}},
        [studies.rule(at_least=0.1)],
        rows=studies.questions(6),
        entry=studies.endpoint(decoding={"temperature": own}),
        sources={"tiny": studies.private(tiny_chat_model(tmp_path / "tiny"))},
        policy={"private": True},
        decoding={"temperature": planned, "max_new_tokens": 2},
    )
    report = studies.outcome(lab)
    assert (NOT_RULED_OUT in " ".join(report["limits"])) == bool(own)
    assert f"'temperature': {own}" in report["arms"][0]["environment"]["decoding of quiz"]
