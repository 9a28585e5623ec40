"""Cheating a standing gate: paying less for a candidate, or changing what it is held to."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from govern.audit.workspace import Audit
from govern.core.format.records import TIME_FORMAT
from govern.report.roles import baselines_of
from govern.workspace.layout import as_workspace
from tests.support.forgery import Forgery, erase_history, remove_records
from tests.support.gates import GATE, by_name, gate_lab, grow, run, serve, try_run
from tests.support.lab import isolate
from tests.support.server import ChatServer, Reply, completion, error
from tests.support.studies import RIGHT, marked, questions, rule
from tests.support.verdicts import assert_caught, assert_refused, follow, page

FAILED, PASSED = f"{GATE}.one", f"{GATE}.two"


@pytest.fixture(scope="module")
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture(scope="module")
def _played(tmp_path_factory, server):
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch)
        serve(server, "bad-1", "good-1", "good-2", "bad-2")
        lab = gate_lab(tmp_path_factory.mktemp("gate"), server.url, items=12)
        lab.ok("freeze", GATE)
        run(lab, "one", "bad-1")
        failed = lab.copy(tmp_path_factory.mktemp("failed"))
        run(lab, "two", "good-1")
        return failed, lab


@pytest.fixture
def failed(_played, tmp_path):
    return _played[0].copy(tmp_path)


@pytest.fixture
def passed(_played, tmp_path):
    """The second candidate has passed, after the first failed."""
    return _played[1].copy(tmp_path)


def frozen_of(forgery):
    return forgery.body("freeze")["frozen"]


def amend(lab, old, new):
    lab.edit_plan(old, new, GATE)
    lab.ok("amend", GATE, "--reason", "A change.")


def as_first(forgery):
    frozen_of(forgery)["run"]["candidate"] = forgery.body("attempt")["candidate"] = 1


def test_signing_a_run_again_unchanged_is_no_cheat(passed):
    Forgery(passed, PASSED).publish(recompute=True)
    assert passed.ok("verify", "--format", "json").json["findings"] == []


def test_k_understated(passed):
    as_first(forgery := Forgery(passed, PASSED))
    assert_caught(forgery.publish(recompute=True), "wrong-candidate-number", study=PASSED)
    assert passed.govern("report", GATE).code == 3


def test_earlier_candidate_deleted(passed):
    shutil.rmtree(passed.ledger(FAILED))
    erase_history(passed)
    assert_caught(passed, "hidden-candidate", study=PASSED)


def test_earlier_candidate_left_out_of_the_count(passed):
    """Bytes cannot tell this from two branches, so it gets their caution."""
    as_first(forgery := Forgery(passed, PASSED))
    frozen_of(forgery)["run"]["after"] = {}
    for row in forgery.rows():
        row.pop("reused", None)
    forgery.publish(recompute=True)
    assert f"{FAILED} is also try 1 since the last pass" in passed.report(PASSED)["warnings"][0]


def test_failed_candidate_reset_away(failed):
    failed.git("reset", "--quiet", "--hard", "HEAD~3")
    done = try_run(failed, "two", "good-1")
    assert_refused(done, "hidden-candidate", code=3)
    assert failed.govern("report", GATE).code == 3
    follow(failed, done)
    failed.commit()
    assert run(failed, "two", "good-1")["run"]["candidate"] == 2


def test_failed_candidate_removed_and_owned_up_to_still_counts(failed):
    failed.git("rm", "--quiet", "-r", failed.ledger(FAILED))
    failed.commit()
    assert_refused(try_run(failed, "two", "good-1"), "hidden-candidate", code=3)
    failed.ok("withdraw", FAILED, "--reason", "Lost.")
    assert_refused(try_run(failed, "two", "bad-1"), "one artifact gets one run")
    report = run(failed, "two", "good-1")
    assert report["run"]["candidate"] == 2
    assert f"{FAILED} has lost records, so govern cannot check" in " ".join(report["warnings"])
    assert failed.findings() == []


def test_lost_run_that_a_pass_did_not_count_shows_without_history(failed):
    failed.git("rm", "--quiet", "-r", failed.ledger(FAILED))
    failed.commit()
    run(unaware := failed.clone("unaware", "--depth", "1"), "two", "good-1")
    failed.ok("withdraw", FAILED, "--reason", "Lost.")
    failed.git("pull", "--quiet", "--no-rebase", "--no-edit", unaware.root, "main")
    erase_history(failed)
    assert f"{FAILED} is also try 1 since the last pass" in " ".join(failed.report(PASSED)["warnings"])


def test_latest_candidate_removed_leaves_no_earlier_pass(passed):
    run(passed, "three", "bad-2")
    passed.git("rm", "--quiet", "-r", passed.ledger(f"{GATE}.three"))
    passed.commit()
    passed.ok("withdraw", f"{GATE}.three", "--reason", "Lost.")
    for lab in (passed, shallow := passed.clone("shallow", "--depth", "1")):
        report = lab.report(GATE)
        assert (report["verdict"], report["runs"][-1]["state"]) == ("inconclusive", "broken")
        assert lab.ok("status", "--format", "json").json["studies"][0]["verdict"] is None
    assert "shared-candidate-number" not in shallow.findings(severity="warning")
    assert run(shallow, "four", "good-2")["run"]["candidate"] == 2
    assert re.search("This is run 4 of .* This run is try 2\\.", page(shallow, f"studies/{GATE}.four/index"))


def test_lost_run_withdrawn_where_git_cannot_tell_its_gate(passed):
    (passed.ledger(PASSED) / "0001-freeze.json").unlink()
    passed.commit()
    shallow = passed.clone("shallow", "--depth", "1")
    assert_refused(shallow.govern("withdraw", PASSED, "--reason", "Lost."), "git fetch --unshallow")
    shutil.rmtree(shallow.root / ".git")
    shallow.git("init", "--quiet")
    shallow.commit()
    shallow.ok("withdraw", PASSED, "--reason", "Lost.")
    shutil.copytree(shallow.ledger(PASSED), passed.ledger(PASSED), dirs_exist_ok=True)
    assert_caught(passed, "hidden-candidate", study=GATE)


def test_lost_study_that_is_only_named_like_a_run(passed):
    arms, rules = {"new": {"trivial": "empty"}}, [rule(at_least=0.5)]
    passed.plan(fake := f"{GATE}.fake", arms=arms, rules=rules, endpoints={"quiz": {"items": "all"}})
    passed.ok("freeze", fake)
    passed.git("rm", "--quiet", "-r", passed.ledger(fake))
    passed.commit()
    passed.ok("withdraw", fake, "--reason", "Lost.")
    assert "2 candidates so far" in page(passed, f"studies/{GATE}/trend")


def test_recorded_baseline_made_worse_after_a_fail(tmp_path):
    arms = {"candidate": {"pending": "The next."}, "baseline": {"recorded": "old.jsonl"}}
    rules = [rule(arm="candidate", versus="baseline", at_least=0)]
    lab = gate_lab(tmp_path, "", items=12, arms=arms, rules=rules)
    lab.ok("freeze", GATE)

    def recorded(lab, name, new, old):
        lab.write("new.jsonl", marked(new))
        lab.write("old.jsonl", marked(old))
        return run(lab, name, "recorded:new.jsonl")

    recorded(lab, "one", "01" * 6, "1" * 12)
    grown = lab.copy(tmp_path.with_name(f"{tmp_path.name}-grown"))
    grow(grown, questions(13))
    for one, items in ((lab, 12), (grown, 13)):
        report = recorded(one, "two", "1" * items, "0" * items)
        (warning,) = report["warnings"]
        assert report["verdict"] == "pass" and "changed the recording of baseline" in warning


def test_bound_baseline_whose_recording_only_grew_is_no_loosening(tmp_path):
    arms = {"candidate": {"pending": "The next."}, "old": {"pending": "Today's."}}
    rules = [rule(arm="candidate", versus="old", at_least=0)]
    lab = gate_lab(tmp_path, "", items=12, arms=arms, rules=rules)
    lab.ok("freeze", GATE)

    def recorded(name, new):
        lab.write(f"{name}/new.jsonl", marked(new))
        lab.write(f"{name}/old.jsonl", marked("1".ljust(len(new), "0")))
        return run(lab, name, f"recorded:{name}/new.jsonl", "--bind", f"old=recorded:{name}/old.jsonl")

    recorded("one", "0" * 12)
    grow(lab, questions(13))
    report = recorded("two", "1" * 13)
    assert (report["verdict"], report["warnings"]) == ("pass", [])
    assert baselines_of(Audit.of(as_workspace(lab.root)).study(PASSED).ledger.frozen) == {"old"}


def test_bound_reference_with_a_rule_of_its_own_is_swapped_for_a_weaker_one(tmp_path):
    arms = {"candidate": {"pending": "The next."}, "old": {"pending": "Today's."}}
    rules = [rule(arm="candidate", versus="old", at_least=0), rule("sane", arm="old", at_most=0.99)]
    lab = gate_lab(tmp_path, "", items=12, arms=arms, rules=rules)
    lab.ok("freeze", GATE)
    for name, new, old in (("one", "0" * 12, "01" * 6), ("two", "1" * 12, "1" + "0" * 11)):
        lab.write("new.jsonl", marked(new))
        lab.write("old.jsonl", marked(old))
        report = run(lab, name, "recorded:new.jsonl", "--bind", "old=recorded:old.jsonl")
    assert report["verdict"] == "pass" and "changed the recording of old" in " ".join(report["warnings"])


def test_recording_bound_in_place_of_an_independent_run(tmp_path):
    policy, arms = {"require": ["independent-run"]}, {"candidate": {"pending": "The next."}}
    lab = gate_lab(tmp_path, "", items=12, arms=arms, policy=policy)
    lab.ok("freeze", GATE)
    lab.write("new.jsonl", marked("1" * 12))
    lab.ok("run", GATE, "--as", "one", "--bind", "candidate=recorded:new.jsonl", "--pack", tmp_path / "job")
    assert "candidate is the team's own recording" in lab.report(GATE)["warnings"][0]


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("bad-1", f"the model that did not pass in {FAILED}"),
        ("good-1", f"the model that passed in {PASSED}"),
        ("base", "the same model as the arm baseline"),
    ],
)
def test_known_model_under_an_alias(passed, server, monkeypatch, said, words):
    monkeypatch.setattr(server, "models", Reply({"data": []}))
    monkeypatch.setattr(server, "script", lambda _: completion(RIGHT, model=said))
    report = run(passed, "three", f"{said}-latest")
    (warning,) = report["warnings"]
    assert report["verdict"] == "pass" and f"which answered as '{said}', seems to be {words}" in warning


def test_failed_run_cut_short_and_owned_up_to_frees_no_candidate(failed):
    remove_records(failed, 2, 3, study=FAILED)
    failed.commit()
    failed.ok("withdraw", FAILED, "--reason", "Lost.")
    assert_refused(try_run(failed, "two", "bad-1"), "one artifact gets one run")


def test_run_in_a_clone_that_missed_the_gates_withdrawal(passed):
    passed.ok("withdraw", GATE, "--reason", "Its items have leaked.")
    forgery = Forgery(passed, PASSED)
    for record in forgery.records:
        record["time"] = (datetime.now(UTC) + timedelta(minutes=1)).strftime(TIME_FORMAT)
    assert f"after {GATE} had been withdrawn" in forgery.publish().report(PASSED)["warnings"][0]


def test_run_with_rules_of_its_own(failed):
    forgery = Forgery(failed, FAILED)
    frozen_of(forgery)["plan"]["rules"][0]["at_least"] = 0.01
    assert_caught(forgery.publish(recompute=True), "gate-mismatch", study=FAILED)


def test_study_that_is_only_named_like_a_run(failed):
    arms, rules = {"new": {"trivial": "constant", "text": "Oslo"}}, [{"id": "r", "metric": "quiz.accuracy"}]
    rules[0] |= {"arm": "new", "at_least": 0.5}
    failed.plan(f"{GATE}.fake", arms=arms, rules=rules, endpoints={"quiz": {"items": "all"}})
    failed.ok("freeze", f"{GATE}.fake")
    assert "Exposure" in failed.ok("run", f"{GATE}.fake").out
    report = failed.report(GATE)
    assert (report["verdict"], [one["study"] for one in report["runs"]]) == ("fail", [FAILED])


def test_reused_row_made_worse(passed):
    forgery = Forgery(passed, PASSED)
    forgery.rows()[-1]["scores"]["accuracy"] = 0.0
    del forgery.rows()[-1]["reused"]
    assert_caught(forgery.publish(recompute=True), "wrong-reuse", study=PASSED)


def test_rows_reused_from_other_settings(failed):
    amend(failed, '"name": "base"', '"name": "base", "system": "Be brief."')
    run(failed, "two", "good-1")
    forgery = Forgery(failed, PASSED)
    forgery.rows()[-1]["reused"] = FAILED
    assert_caught(forgery.publish(recompute=True), "wrong-reuse", study=PASSED)


def test_same_artifact_run_again(passed):
    forgery = Forgery(passed, PASSED)
    first = Forgery(passed, FAILED)
    frozen_of(forgery)["plan"] = frozen_of(first)["plan"]
    frozen_of(forgery)["run"]["bound"] = frozen_of(first)["run"]["bound"]
    forgery.body("attempt")["artifacts"] = first.body("attempt")["artifacts"]
    assert_caught(forgery.publish(recompute=True), "repeated-candidate", study=PASSED)


def test_fail_voided_to_lower_the_threshold(passed, server):
    server.script = lambda call: error(400)
    try_run(passed, "three", "bad-2")
    server.script = by_name
    passed.ok("run", f"{GATE}.three", "--void", "--reason", "Nothing came.")
    amend(passed, "0.55", "0.01")
    assert_refused(try_run(passed, "four", "bad-2"), "has since changed the rule floor")
    assert_refused(passed.govern("run", f"{GATE}.three"), "amended or withdrawn since")
    report = run(passed, "four", "good-2")
    assert report["run"]["candidate"] == 2
    assert f"After {GATE}.three did not pass, the gate changed the rule floor" in report["warnings"][0]


def test_void_used_to_ask_in_another_way(failed, server):
    server.script = lambda call: error(400)
    try_run(failed, "two", "good-1")
    server.script = by_name
    failed.ok("run", f"{GATE}.two", "--void", "--reason", "Nothing came.")
    amend(failed, '"seed": 1', '"seed": 1, "decoding": {"max_new_tokens": 900}')
    assert_refused(try_run(failed, "three", "good-1"), "has since changed how quiz is asked")


def test_baseline_bound_to_start_the_count_again(failed):
    report = run(failed, "two", "base")
    assert report["verdict"] == "pass" and "the gate's own arm baseline" in report["warnings"][0]
    assert run(failed, "three", "good-1")["run"]["candidate"] == 3


def test_seed_picked_after_a_fail(failed):
    amend(failed, '"seed": 1', '"seed": 2')
    assert "the gate changed its seed" in run(failed, "two", "good-1")["warnings"][0]


def test_older_edition_picked(failed):
    failed.git("branch", "old")
    amend(failed, "0.55", "0.62")
    stale = failed.clone("stale", "--single-branch", "--branch", "old")
    failed.git("checkout", "--quiet", "old")
    assert_refused(try_run(failed, "two", "good-1"), "A run takes the latest edition")
    run(stale, "two", "good-1")  # This clone cannot know of the amendment.
    stale.git("pull", "--quiet", "--no-rebase", "--no-edit", "origin", "main")
    assert "that amendment does not list it" in stale.report(PASSED)["warnings"][0]
    assert run(stale, "three", "good-2")["warnings"] == []
    old = frozen_of(Forgery(stale, PASSED))
    run(stale, "four", "bad-2")
    late = Forgery(stale, f"{GATE}.four")
    frozen_of(late)["plan"]["rules"] = old["plan"]["rules"]
    frozen_of(late)["run"] |= {key: old["run"][key] for key in ("plan", "head")}
    assert_caught(late.publish(recompute=True), "old-edition", study=f"{GATE}.four")
