"""A finished study stands on what it signed, while its data, registry entries and lock move on."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from tests.support.lab import Lab
from tests.support.studies import dataset, endpoint, marked, outcome, questions, quiz, rule
from tests.support.verdicts import assert_caught, assert_clean, assert_refused

DATA, REGISTRY, RESPONSES = "data/items.jsonl", "registry/registry.yaml", "responses/new.jsonl"
HELD = f"{DATA} has changed. Git's history holds the signed content."


def study(home, marks="1" * 30, **keys):
    return quiz(home, {"new": marked(marks)}, [rule(at_least=0.5)], planned={"items": 20}, attempts=2, **keys)


@pytest.fixture(scope="module")
def _done(tmp_path_factory):
    lab = study(tmp_path_factory.mktemp("done"))
    assert outcome(lab)["moved_on"] == []
    return lab


@pytest.fixture
def done(_done, tmp_path):
    return _done.copy(tmp_path)


def registry(lab, change):
    entries = json.loads((lab.root / REGISTRY).read_text())
    change(entries)
    lab.write(REGISTRY, entries)
    lab.ok("pin")
    lab.commit()


def grow(lab):
    lab.write(DATA, questions(50))
    lab.write(RESPONSES, marked("0" * 50))
    registry(lab, lambda _: None)


def reword(lab):
    templates = {"polite": {"text": "Please: {prompt}"}}
    registry(lab, lambda entries: entries["endpoints"]["quiz"].update(templates=templates))


def rename(lab):
    lab.git("mv", DATA, "data/renamed.jsonl")
    registry(
        lab,
        lambda entries: entries.update(
            sources={"items": dataset("data/renamed.jsonl")}, endpoints={"exam": endpoint()}
        ),
    )


def retire(lab):
    lab.git("rm", "--quiet", DATA, RESPONSES)
    registry(lab, lambda entries: entries.update(sources={}, endpoints={}))


def squash(lab):
    lab.git("reset", "--quiet", lab.git("commit-tree", "HEAD^{tree}", "-m", "Everything"))


def replay(lab):
    """The rules of all findings, and what was compared."""
    found = lab.govern("verify", "--replay", "--format", "json").json
    return [finding["rule"] for finding in found["findings"]], found["studies"][0]["replay"]


def assert_replays(lab):
    rules, said = replay(lab)
    assert (rules, said.partition(": ")[2]) == (
        [],
        "of 20 responses, 20 are identical and 20 have the same scores",
    )


@pytest.mark.parametrize(
    ("move", "said"),
    [
        (grow, HELD),
        (reword, "The endpoint quiz differs in templates."),
        (rename, "The endpoint quiz is gone."),
        (retire, "The source items is gone."),
    ],
)
def test_every_command_gives_what_was_signed(done, move, said):
    commands = [("items", "study"), ("show", "study", "--format", "json"), ("status",)]
    before, printed = done.report("study"), [done.ok(*command).out for command in commands]
    move(done)
    after = done.report("study")
    assert said in after["moved_on"]
    assert after | {"moved_on": []} == before and after["verdict"] == "pass"
    assert [done.ok(*command).out for command in commands] == printed
    for form in ("text", "markdown", "junit", "csv"):
        assert "Moved on since" in done.ok("report", "study", "--format", form).out
    for options in ((), ("--staged",)):
        assert done.ok("validate", "--format", "json", *options).json["findings"] == []
    assert_replays(done.clone())


def test_the_site_outlives_the_endpoint(done):
    pytest.importorskip("mkdocs")
    retire(done)
    done.ok("site", "--out", done.home / "built")
    assert (
        done.ok("verify", "--site", done.home / "built", "--format", "json").json["studies"][0]["verdict"]
        == "pass"
    )


def test_a_fail_stays_a_fail(tmp_path):
    lab = study(tmp_path, "0" * 30)
    lab.ok("freeze", "study")
    lab.govern("run", "study")
    lab.write(DATA, [row | {"answer": "Rome"} for row in questions(30)])
    registry(lab, lambda _: None)
    report = lab.report("study")
    assert (report["verdict"], report["moved_on"]) == ("fail", [HELD])


def test_the_pass_is_not_that_of_newer_responses(done):
    grow(done)
    assert done.report("study", "--artifact", f"new={RESPONSES}")["verdict"] == "inconclusive"


def test_the_plan_may_not_move_on(done):
    retire(done)
    done.edit_plan("0.5", "0.4", "study")
    assert_caught(done, "plan-changed", study="study")
    assert "plan-changed" in done.govern("validate").text


@pytest.mark.parametrize("move", [grow, retire])
def test_data_that_the_history_never_held(done, move):
    signed = (done.root / DATA).read_bytes()
    move(done)
    squash(done)
    assert_caught(done, "source-changed", study="study")
    (done.root / "kept.jsonl").write_bytes(signed.replace(b"\n", b"\r\n"))
    assert_caught(done, "source-changed", study="study")
    done.commit()
    assert_clean(done)
    assert replay(done)[0] == (["replay-mismatch"] if move is grow else ["not-replayed"])  # The responses.


def test_a_tag_keeps_squashed_data(done):
    done.git("tag", "before")
    grow(done)
    squash(done)
    assert_replays(done.clone())


def test_responses_that_git_never_tracked_are_not_a_mismatch(done):
    done.git("rm", "--quiet", "--cached", RESPONSES)
    done.write(".git/info/exclude", "responses/\n")
    done.commit()
    squash(done)
    grow(done)
    assert replay(done)[0] == ["not-replayed"]


def test_a_crlf_checkout(done):
    grow(done)
    clone = done.clone("crlf", "--config", "core.autocrlf=true")
    assert b"\r\n" in (clone.root / DATA).read_bytes()
    assert_replays(clone)


def test_a_workspace_that_moved_into_a_subfolder(done):
    (done.root / "evals").mkdir()
    done.git("mv", "data", "registry", "preregistrations", "responses", "evals")
    done.commit()
    inner = Lab(done.home, done.root / "evals")
    grow(inner)
    assert_replays(inner)


@pytest.mark.parametrize("copy", ["shallow", "export"])
def test_a_copy_without_the_history_neither_blames_nor_vouches(done, copy):
    warnings = done.report("study")["warnings"]
    grow(done)
    clone = done.clone("copy", "--depth", "1")
    if copy == "export":
        shutil.rmtree(clone.root / ".git")
    report = clone.report("study")
    assert (report["verdict"], report["warnings"]) == ("pass", warnings)
    assert "The signed content was not found" in report["moved_on"][0]
    assert {"source-unchecked", "not-replayed"} <= set(replay(clone)[0])
    assert_refused(clone.govern("items", "study"), "not in this clone as it was signed")


def test_a_partial_clone_that_cannot_reach_its_remote(done):
    grow(done)
    done.git("config", "uploadpack.allowFilter", "true")
    clone = done.clone("partial", "--filter=blob:none")
    clone.git("remote", "set-url", "origin", done.home / "gone")
    assert clone.findings(severity="warning") == ["source-unchecked"]


def test_data_in_a_submodule(tmp_path):
    data = Lab.empty(tmp_path / "data")
    data.write("items.jsonl", questions(25))
    data.commit()
    lab = study(tmp_path)
    lab.git("-c", "protocol.file.allow=always", "submodule", "add", data.root, "sets")
    registry(lab, lambda entries: entries.update(sources={"items": dataset("sets/items.jsonl")}))
    outcome(lab)
    inner = Lab(lab.home, lab.root / "sets")
    inner.write("items.jsonl", questions(40))
    inner.commit()
    registry(lab, lambda _: None)
    assert_replays(lab)
    assert lab.clone().findings(severity="warning") == ["source-unchecked"]


def test_data_in_git_lfs(done):
    signed = (done.root / DATA).read_bytes()
    name = hashlib.sha256(signed).hexdigest()
    done.write(DATA, f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(signed)}\n")
    done.commit()
    squash(done)
    grow(done)
    assert done.findings(severity="warning") == ["source-unchecked"]
    done.write(f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}", signed.decode())
    assert_replays(done)


def test_a_private_source(tmp_path):
    file = tmp_path / "secret.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in questions(25)))
    source = {"kind": "dataset", "path": str(file), "private": True}
    lab = study(tmp_path, sources={"items": source}, policy={"private": True})
    outcome(lab)
    file.write_text("".join(json.dumps(row) + "\n" for row in questions(40)))
    registry(lab, lambda _: None)
    assert lab.report("study")["moved_on"] == ["The lock's entry for items differs in files and rows."]
    assert replay(lab) == (["not-replayed"], "not replayed")


@pytest.mark.parametrize("move", [grow, reword, retire])
def test_a_further_attempt_needs_what_was_signed(done, move):
    move(done)
    refused = done.govern("run", "study")
    assert_refused(refused, "plan-changed", code=3)
    assert "govern amend" not in refused.text and done.records("study")[-1] == "result"
    done.git("revert", "--no-edit", "HEAD")
    assert done.ok("run", "study", "--format", "json").json["attempt"] == 2


def test_a_further_attempt_needs_the_data_even_if_nobody_pinned_the_change(done):
    done.write(DATA, questions(50))
    assert_refused(done.govern("run", "study"), "source-changed", code=3)


def test_an_unfinished_later_attempt_holds_everything_in_place(done):
    done.ok("run", "study", "--pack", done.home / "job")
    done.write(DATA, questions(50))
    assert_caught(done, "source-changed", study="study")
    assert "plan-changed" in done.govern("pin").text
    assert_caught(done, "plan-changed", study="study")


@pytest.mark.parametrize("move", [grow, retire])
def test_post_hoc_rules_are_about_the_signed_data(done, move):
    move(done)
    done.edit_plan("quiz.accuracy", "quiz.acuracy", "study")
    assert_refused(done.govern("amend", "study", "--reason", "Stricter."), "is not valid", code=1)
    done.edit_plan("quiz.acuracy", "quiz.accuracy", "study")
    done.edit_plan("0.5", "0.99", "study")
    done.ok("amend", "study", "--reason", "Stricter.")
    report = done.report("study")
    assert [change["path"][1] for change in report["amendments"][0]["changes"]] == ["rules"]
    assert (report["verdict"], report["exploratory"][0]["verdict"]) == ("pass", "inconclusive")
    assert replay(done)[0] == ["post-hoc"]


@pytest.mark.parametrize(
    ("rules", "check"),
    [
        ([rule(at_least=0.5), rule(at_least=0.2)], "duplicate-key"),
        ([rule(at_least=70)], "unsound-rule"),
        ([rule(arm="old", at_least=0.5)], "unknown-reference"),
    ],
)
def test_post_hoc_rules_are_validated_after_the_data_has_moved_on(done, rules, check):
    rename(done)
    path = "preregistrations/study.yaml"
    done.write(path, json.loads((done.root / path).read_text()) | {"rules": rules})
    refused = done.govern("amend", "study", "--reason", "Other rules.")
    assert refused.code == 1
    assert all(words in refused.text for words in (f"error[{check}]", f"--> {path}:", "fix: "))
    assert done.records("study") == ["freeze", "attempt", "result"]


def test_validate_and_amend_agree_on_what_a_retired_endpoint_allows(done):
    rename(done)
    amend = ("amend", "study", "--reason", "Again.")
    assert_refused(done.govern(*amend), "has not changed")
    done.edit_plan('"attempts": 2', '"attempts": 3', "study")
    for refused in (done.govern("validate"), done.govern(*amend)):
        said = " ".join(refused.text.split())
        assert refused.code and "can change only rules, title" in said and "govern amend" not in said
    done.edit_plan('"attempts": 3', '"attempts": 2', "study")
    done.edit_plan("A study", "Renamed", "study")
    assert "govern amend study" in done.govern("validate").text
    assert done.ok(*amend).out == done.ok(*amend).out
    done.ok("validate")


def test_a_post_hoc_amendment_of_the_data_changes_no_attempt(done):
    grow(done)
    done.ok("amend", "study", "--reason", "More rows.")
    assert done.report("study")["moved_on"] == [HELD]
    assert_refused(done.govern("run", "study"), "A post hoc amendment", code=3)
    squash(done)
    assert done.findings(severity="warning") == ["post-hoc", "source-changed"]
    assert done.findings("--replay") == ["source-changed"]


@pytest.fixture
def excluding(tmp_path):
    """The study leaves out the five rows that the endpoint `other` has."""
    exclude = [{"overlapping": "other", "rows": 5, "reason": "They are the other's."}]
    entries = {
        "sources": {"items": dataset(), "more": dataset("data/more.jsonl")},
        "endpoints": {"quiz": endpoint(exclude=exclude), "other": endpoint(source="more")},
    }
    plan = {"arms": {"new": {"recorded": RESPONSES}}, "endpoints": {"quiz": {"items": 20}}}
    files = {DATA: questions(30), "data/more.jsonl": questions(5), RESPONSES: marked("1" * 30)}
    return Lab.of(tmp_path, entries, plan | {"rules": [rule(at_least=0.5)]}, files)


@pytest.mark.parametrize("fate", ["gone", "other rows"])
def test_the_other_side_of_an_exclusion(excluding, fate):
    outcome(excluding)
    if fate == "gone":
        excluding.git("rm", "--quiet", "data/more.jsonl")
        alone = {"sources": {"items": dataset()}, "endpoints": {"quiz": endpoint()}}
        registry(excluding, lambda entries: entries.update(alone))
    else:
        excluding.write("data/more.jsonl", questions(10)[5:])
        registry(excluding, lambda _: None)
    assert_replays(excluding)
    squash(excluding)
    rules, said = replay(excluding)
    assert rules == ["not-replayed"] and "20 are identical" in said


def test_hand_picked_items_are_caught_behind_an_exclusion_that_has_moved_on(excluding, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("govern.core.draw.draw", lambda strata, count, **_: sorted(strata)[:count])
        outcome(excluding)
    retire(excluding)
    assert replay(excluding) == (["replay-mismatch"], "not replayed")


def test_the_hook_does_not_look_into_the_history(done):
    grow(done)
    command = [sys.executable, "-X", "importtime", "-m", "govern", "validate", "--staged"]
    imports = subprocess.run(command, cwd=done.root, capture_output=True, text=True, check=True).stderr
    assert "govern.workspace.declared" in imports and "govern.audit" not in imports
