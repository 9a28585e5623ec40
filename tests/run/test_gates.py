"""Beginning, resuming and reporting the runs of a standing gate."""

import shutil

import pytest

import govern
from govern.audit.workspace import Audit
from govern.core.budget import Budget
from govern.support.power import fewest_items
from tests.support.gates import GATE, asked_of, by_name, gate_lab, grow, run, serve, try_run
from tests.support.lab import isolate
from tests.support.server import ChatServer, completion, error
from tests.support.studies import RIGHT, marked, questions, quiz, rule
from tests.support.transcripts import page_data, viewed
from tests.support.verdicts import assert_refused


@pytest.fixture(scope="module")
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture(scope="module")
def _failed_once(tmp_path_factory, server):
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch)
        serve(server, "bad-1")
        lab = gate_lab(tmp_path_factory.mktemp("gate"), server.url, items=12, repeats=2)
        lab.enrol("second")
        lab.ok("freeze", GATE)
        assert run(lab, "one", "bad-1")["verdict"] == "fail"
        return lab


@pytest.fixture
def lab(_failed_once, server, tmp_path):
    """A gate whose first candidate has failed."""
    serve(server, "bad-1", "bad-2", "bad-3", "good-1", "good-2")
    server.calls.clear()
    return _failed_once.copy(tmp_path)


def test_what_a_gate_refuses(lab):
    assert_refused(lab.govern("run", GATE, "--bind", "candidate=good-1"), "--as NAME")
    assert_refused(try_run(lab, "one", "good-1"), "is in use")
    assert_refused(try_run(lab, "ONE", "good-1"), "is in use")
    assert_refused(try_run(lab, "one", "bad-1"), "is in use")
    assert_refused(try_run(lab, "../x", "good-1"), "cannot name a run")
    assert_refused(try_run(lab, "again", "bad-1"), "one artifact gets one run")
    assert_refused(lab.govern("amend", f"{GATE}.one", "--reason", "No."), f"govern amend {GATE} ")
    lab.edit_plan('"standing": true', '"standing": false', GATE)
    lab.edit_plan('"reuse": true', '"reuse": false', GATE)
    lab.edit_plan('"pending": "This week\'s model."', '"name": "good-1"', GATE)
    assert_refused(lab.govern("amend", GATE, "--reason", "No."), "stays one")
    assert sorted(path.name for path in lab.ledger(GATE).parent.glob("*/")) == [GATE, f"{GATE}.one"]


def test_unsound_gates_are_refused_by_the_validator(lab):
    arms = {"new": {"trivial": "empty", "reuse": True}}
    plan = {
        "arms": arms,
        "endpoints": {"quiz": {"items": "all"}},
        "rules": [rule(at_least=0.5, basis="estimate")],
    }
    lab.plan("gate", standing=True, attempts=2, **plan)
    lab.plan("plain", **plan)
    said = lab.govern("validate").text
    for words in (
        "takes no `attempts`",
        "needs a `pending` arm",
        "in a standing gate, a blocking",
        "`reuse` needs",
    ):
        assert words in said


def test_branches_share_a_number_and_both_count_afterwards(lab):
    lab.git("checkout", "--quiet", "-b", "side")
    run(lab, "side", "bad-2")
    lab.git("checkout", "--quiet", "main")
    assert_refused(try_run(lab, "side", "good-1"), "on another branch")
    assert_refused(try_run(lab, "other", "bad-2"), "one artifact gets one run")
    report = run(lab, "main", "good-1")
    assert (report["verdict"], report["run"]["candidate"]) == ("pass", 2)
    assert "another branch holds the run" in report["warnings"][0]
    lab.git("merge", "--quiet", "--no-edit", "side")
    assert (lab.findings(), lab.findings(severity="warning")) == ([], ["shared-candidate-number"])
    assert "is also try 2 since the last pass" in lab.report(f"{GATE}.main")["warnings"][0]
    # The pass ends the count for the run that it knew of, and not for the one beside it.
    assert run(lab, "next", "bad-3")["run"]["candidate"] == 2


def test_earlier_pass_is_not_the_gates_verdict_while_a_later_run_is_unmerged(lab, caplog):
    run(lab, "good", "good-1")
    lab.git("checkout", "--quiet", "-b", "govern/release")
    run(lab, "bad", "bad-2")
    lab.git("checkout", "--quiet", "main")
    done = lab.govern("report", GATE, "--format", "json")
    assert (done.code, done.json["verdict"]) == (1, "inconclusive")
    assert "release.bad, is on another branch. Merge govern/release " in done.json["summary"]
    assert "release.bad, is on another branch" in lab.govern("report", GATE, "--format", "html").out
    for study in ((), (GATE,), (f"{GATE}.good",)):
        (finding,) = lab.ok("verify", *study, "--format", "json").json["findings"]
        assert "another branch holds the run release.bad" in finding["message"]
    assert "merge govern/release, which holds the latest run" in lab.govern("status").out
    lab.ok("site")
    assert "the site leaves out release.bad" in caplog.text
    assert lab.govern("report", f"{GATE}.good").code == 0
    lab.git("merge", "--quiet", "govern/release")
    assert lab.report(GATE)["verdict"] == "fail"


def test_candidate_that_the_server_answers_with_another_model(lab, server, monkeypatch):
    monkeypatch.setattr(server, "on_probe", lambda _: completion("{}", model="base"))
    assert_refused(try_run(lab, "new", "good-1"), "answered as another arm's model, 'base'")
    assert not lab.ledger(f"{GATE}.new").exists()
    monkeypatch.setattr(server, "on_probe", lambda _: "{}")
    monkeypatch.setattr(server, "script", lambda _: completion(RIGHT, model="last-week"))
    warnings = run(lab, "new", "good-1")["warnings"]
    assert any(one.startswith("Caution: candidate asked for the model 'good-1'") for one in warnings)
    assert lab.findings(severity="warning") == ["artifact-changed"]
    # The doubt stays with the rows when a later run reuses them.
    server.script = by_name
    lab.ok("withdraw", f"{GATE}.new", "--reason", "The server had fallen back.")
    lab.edit_plan('"name": "base"', '"name": "good-1"', GATE)
    lab.ok("amend", GATE, "--reason", "It has shipped.")
    warnings = run(lab, "next", "good-2")["warnings"]
    said = " ".join(one for one in warnings if one.startswith(f"baseline has rows from {GATE}.new"))
    assert "answered as 'last-week'" in said and "withdrawn" in said


def test_packed_or_resumed_candidate_that_its_server_has_not_loaded(lab, server):
    """This server takes any name and repeats it, so only its list of models shows the mistake."""
    lab.ok("run", GATE, "--as", "two", "--bind", "candidate=good-3", "--pack", lab.home / "job")
    assert_refused(lab.govern("work", lab.home / "job"), "lists no model named 'good-3'")
    assert_refused(lab.govern("run", f"{GATE}.two"), "lists no model named 'good-3'")
    assert server.calls == []


def test_unreachable_candidate_is_refused_until_the_items_are_fresh(lab):
    # Twelve clean items show 70% at k = 1, and not at k = 2. An amendment leaves k as it is.
    lab.edit_plan("0.55", "0.7", GATE)
    lab.ok("amend", GATE, "--reason", "Stricter.")
    assert_refused(try_run(lab, "four", "good-1"), "as try 2 since the last pass, even a perfect result")
    assert not lab.ledger(f"{GATE}.four").exists()
    grow(lab, questions(24)[12:])
    report = run(lab, "four", "good-1")
    assert (report["verdict"], report["run"]["candidate"], report["warnings"]) == ("pass", 1, [])


def test_power_shows_later_candidates(lab):
    # The least n with 0.55 ** n <= 0.05 / (k * (k + 1)).
    found = lab.ok("power", GATE, "--format", "json").json["candidates"]
    assert [(one["candidate"], one["rules"][0]["fewest_items"]) for one in found] == [
        (1, 7),
        (3, 10),
        (10, 13),
    ]
    assert "floor, try 10" in lab.ok("power", GATE).out


@pytest.mark.parametrize(("k", "items"), [(1, 381), (12, 801)])
def test_clean_items_that_show_a_rate_under_one_percent(k, items):
    confidence = Budget(0.95).of_candidate(k).confidence
    assert (
        fewest_items(0.01, at_least=False, paired=False, confidence=confidence, standing_level=0.95) == items
    )


def test_void_keeps_the_number_and_frees_the_artifact(lab, server):
    server.script = lambda call: error(400)
    assert_refused(try_run(lab, "two", "good-1"), "0 of 24")
    assert_refused(lab.govern("run", GATE, "--void", "--reason", "The server was down."), "--as NAME --void")
    lab.ok("run", GATE, "--as", "two", "--void", "--reason", "The server was down.")
    server.script = by_name
    same = lab.copy(lab.home.with_name(f"{lab.home.name}-same"))
    assert run(same, "two", "good-1")["run"]["candidate"] == 2
    again = run(lab, "three", "good-1")
    assert again["run"]["candidate"] == 3 and f"was voided in {GATE}.two" in again["warnings"][0]
    assert_refused(lab.govern("run", f"{GATE}.two"), "has been run, amended or withdrawn since")
    assert [one["state"] for one in lab.report(GATE)["runs"]] == ["finished", "voided", "finished"]


def test_baseline_may_be_renamed_after_a_void(tmp_path, server):
    serve(server, "good-1", "base-2")
    rules = [rule("margin", arm="candidate", versus="baseline", at_least=-0.6)]
    lab = gate_lab(tmp_path, server.url, items=12, rules=rules)
    lab.ok("freeze", GATE)
    server.script = lambda call: error(400)
    try_run(lab, "one", "good-1")
    lab.ok("run", f"{GATE}.one", "--void", "--reason", "The wrong model was served.")
    server.script = by_name
    lab.edit_plan('"base"', '"base-2"', GATE)
    lab.ok("amend", GATE, "--reason", "Its right name.")
    assert "the gate changed the arm baseline" in run(lab, "two", "good-1")["warnings"][-1]


def test_later_signer_is_a_caution_until_an_earlier_one_amends_the_gate(lab):
    key = ("--key", lab.enrol("ci"))
    rogue = lab.copy(lab.home.with_name(f"{lab.home.name}-rogue"))
    rogue.ok("amend", GATE, "--reason", "CI signs too.", *key)
    assert f"govern amend {GATE}" in run(rogue, "two", "good-1", *key)["warnings"][0]
    lab.ok("amend", GATE, "--reason", "CI signs too.")
    assert run(lab, "two", "good-1", *key)["warnings"] == []


def test_shallow_clone_says_that_it_may_miss_runs(lab):
    assert "shallow clone" in lab.clone("shallow", "--depth=1", "--no-local").report(GATE)["warnings"][0]


def test_gate_whose_rules_ignore_the_candidate_is_refused(lab):
    lab.edit_plan('"arm": "candidate"', '"arm": "baseline"', GATE)
    assert "Any candidate would pass" in lab.govern("amend", GATE, "--reason", "A slip.").text


def test_looks_take_what_earlier_runs_have_and_ask_for_the_rest(tmp_path, server):
    serve(server, "bad-1", "good-1")
    lab = gate_lab(tmp_path, server.url, items=40, rules=[rule(arm="candidate", at_least=0.75)], looks=2)
    lab.ok("freeze", GATE)
    server.calls.clear()
    reports = [run(lab, name, name) for name in ("bad-1", "good-1")]
    assert [(one["verdict"], one["looks"]["items_used"]) for one in reports] == [("fail", 16), ("pass", 40)]
    assert reports[1]["run"]["reused"][0]["items"] == 16 and reports[1]["warnings"] == []
    assert len(asked_of(server, "base")) == 40


def test_independent_run_of_a_packed_candidate_reuses_rows(lab, server, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(lab.home / "state"))
    shutil.rmtree(lab.root / ".govern")
    workspace, job, key = govern.Workspace(lab.root), lab.home / "job", lab.key()
    govern.pack(workspace, GATE, job, name="two", bind={"candidate": "good-1"}, key=key)
    govern.work(job, key=lab.key("second"))
    report = govern.collect(workspace, GATE, job, name="two", key=key)
    assert (report.verdict, report.warnings, asked_of(server, "base")) == ("pass", [], [])
    assert (
        "The independent run adds nothing for the rows of baseline that earlier runs made." in report.limits
    )
    assert [(one.arm, one.items) for one in report.noise] == [("candidate", 0), ("baseline", 0)]


def test_a_reused_row_is_shown_with_its_text(lab):
    run(lab, "two", "good-1")
    shown = lab.ok("show", f"{GATE}.two", "--text", "--format", "json").json["items"]
    assert {("reused" in item, item["response"]) for item in shown} == {(True, RIGHT), (False, RIGHT)}
    assert_refused(lab.govern("view", GATE, "--no-open"), f"{GATE}.one, {GATE}.two")
    # Once the candidate is the baseline, its texts lie under its old arm's name.
    lab.edit_plan('"name": "base"', '"name": "good-1"', GATE)
    lab.ok("amend", GATE, "--reason", "It has shipped.")
    run(lab, "three", "good-2")
    about, items = page_data(viewed(lab, f"{GATE}.three"))
    baseline = items[0]["wordings"][0]["responses"][-1]
    assert (baseline["notes"], baseline["parts"][0][2]) == ([f"It is reused from {GATE}.two."], RIGHT)
    assert about["warnings"] == []


def test_changed_decoding_asks_the_baseline_again(lab, server):
    lab.edit_plan('"standing": true', '"standing": true, "decoding": {"max_new_tokens": 9}', GATE)
    lab.ok("amend", GATE, "--reason", "Shorter replies.")
    assert run(lab, "two", "good-1")["run"]["reused"] == []
    assert len(asked_of(server, "base")) == 24


def test_recordings_are_bound_and_found_again(lab):
    for name, marks in (("good", "1" * 12), ("bad", "0" * 12), ("other", "01" * 6)):
        lab.write(f"responses/{name}.jsonl", marked(marks, marks))
    eased, imported = run(lab, "two", "recorded:responses/good.jsonl")["warnings"]
    assert "changed candidate to a recording" in eased and "Imported: candidate is a recording" in imported
    run(lab, "three", f"recorded:{lab.root}/responses/bad.jsonl")
    shutil.copy(lab.root / "responses/bad.jsonl", lab.root / "copy.jsonl")
    assert_refused(try_run(lab, "four", "recorded:copy.jsonl"), "one artifact gets one run")
    found = [lab.report(GATE, "--artifact", f"candidate=responses/{name}.jsonl") for name in ("good", "bad")]
    assert [(one["study"], one["verdict"]) for one in found] == [
        (f"{GATE}.two", "pass"),
        (f"{GATE}.three", "fail"),
    ]
    assert "not tested" in lab.report(GATE, "--artifact", "candidate=responses/other.jsonl")["summary"]
    assert "are identical" in lab.ok("verify", f"{GATE}.two", "--replay", "2").out


def test_withdrawn_gate_takes_no_candidate_and_keeps_its_passes(lab):
    run(lab, "two", "good-1")
    assert lab.report(GATE)["verdict"] == "pass"
    lab.ok("withdraw", GATE, "--reason", "Replaced.")
    assert_refused(try_run(lab, "three", "good-2"), "withdrawn")
    assert (lab.report(GATE)["verdict"], lab.report(f"{GATE}.two")["verdict"]) == ("inconclusive", "pass")


def test_witnessed_seed_is_given_again_for_a_grown_set(tmp_path, server):
    serve(server, "bad-1", "good-2")
    lab = gate_lab(tmp_path, server.url, items=12, seed="witness")
    second = lab.enrol("second")
    lab.ok("freeze", GATE)
    lab.ok("witness", GATE, "--seed", "--key", second)
    run(lab, "one", "bad-1")
    grow(lab, questions(15)[1:])
    assert_refused(try_run(lab, "two", "good-2"), "--seed")
    # A policy that requires a seed is not met by the one of an earlier draw.
    assert not Audit.of(govern.Workspace(lab.root)).study(GATE).ledger.has_witness("seed")
    lab.ok("witness", GATE, "--seed", "--key", second)
    report = run(lab, "two", "good-2")
    (warning,) = report["warnings"]
    assert report["metrics"][0]["n"] == 14 and "the gate changed the items of quiz, which" in warning


def test_earlier_attempt_is_shown_and_found_by_its_files(tmp_path):
    lab = quiz(tmp_path, {"new": marked("1" * 12)}, [rule(at_least=0.6)], attempts=3)
    lab.ok("freeze", "study")
    lab.ok("run", "study")
    shutil.copy(lab.root / "responses/new.jsonl", lab.home / "first.jsonl")
    lab.write("responses/new.jsonl", marked("0" * 12))
    lab.ok("run", "study")
    for option in (("--attempt", "1"), ("--artifact", f"new={lab.home}/first.jsonl")):
        report = lab.report("study", *option)
        assert (report["attempt"], report["verdict"], len(report["attempts"])) == (1, "pass", 2)
    assert (
        lab.report("study", "--attempt", "2", "--artifact", f"new={lab.home}/first.jsonl")["verdict"]
        == "fail"
    )
    assert_refused(lab.govern("report", "study", "--attempt", "3"), "has no attempt 3")


def test_earlier_pass_does_not_outlive_a_fail_of_the_same_arm(tmp_path, server):
    serve(server)
    arms = {"new": {"url": server.url, "name": "base"}}
    lab = quiz(tmp_path, arms, [rule(at_least=0.6)], rows=questions(12), attempts=2)
    lab.ok("freeze", "study")
    lab.ok("run", "study")
    server.script = lambda call: "Rome"
    lab.ok("run", "study")
    report = lab.report("study", "--attempt", "1")
    assert (report["rules"][0]["verdict"], report["verdict"]) == ("pass", "fail")


def test_checkpoint_folder_is_bound_with_no_edit_of_the_registry(tmp_path):
    from tests.support.models import tiny_chat_model

    arms, rules = {"candidate": {"pending": "This week's checkpoint."}}, [rule(arm="candidate", at_most=0.9)]
    lab = gate_lab(
        tmp_path,
        "",
        items=3,
        rules=rules,
        arms=arms,
        policy={"private": True},
        decoding={"max_new_tokens": 2},
    )
    lab.ok("freeze", GATE)
    folder = tiny_chat_model(lab.home / "step-1")
    report = run(lab, "one", "../step-1")
    assert (report["run"]["bound"], report["moved_on"]) == ({"candidate": "../step-1"}, [])
    assert lab.git("status", "--porcelain") == ""
    for name in ("text", "html", "model-card"):
        said = lab.govern("report", f"{GATE}.one", "--format", name).out
        assert "step-1 (private)" in said and "candidate.bound" not in said
    copy = shutil.move(folder, lab.home / "release")
    assert lab.report(GATE, "--artifact", f"candidate={copy}")["study"] == f"{GATE}.one"
    (copy / "spare.json").write_text("{}")
    assert_refused(try_run(lab, "two", copy), "one artifact gets one run")
    assert lab.findings() == []


def test_the_next_step_of_a_gate_that_runs_code_asks_for_permission(lab):
    (lab.root / "app.py").write_text("def say(messages):\n    return 'Oslo'\n")
    arms = {"new": {"pending": "This week's model."}, "old": {"python": "app.py:say"}}
    plan = {"arms": arms, "endpoints": {"quiz": {"items": "all"}}, "rules": [rule(at_least=0.1)]}
    lab.plan("coded", standing=True, **plan)
    lab.ok("freeze", "coded")
    hints = [study["next"] for study in lab.ok("status", "--format", "json").json["studies"]]
    assert "govern run coded --as NAME --allow-code --bind new=CANDIDATE" in hints


@pytest.mark.parametrize(
    "keys",
    [
        {"baseline": "candidate"},
        {"endpoints": {"quiz": {"items": "all", "substitution": {"reference": "candidate"}}}},
    ],
)
def test_a_gate_whose_rules_never_read_its_candidate_is_refused(tmp_path, keys):
    lab = quiz(tmp_path, {"new": marked("1" * 24)}, [rule(at_least=0.5)])
    arms = {"new": {"recorded": "responses/new.jsonl"}, "candidate": {"pending": "This week's model."}}
    plan = {"standing": True, "arms": arms, "endpoints": {"quiz": {"items": "all"}}} | keys
    lab.plan("study", **plan, rules=[rule(at_least=0.5)])
    done = lab.govern("freeze", "study")
    assert done.code == 1 and "no blocking rule of this gate is about its `pending` arm" in done.text
