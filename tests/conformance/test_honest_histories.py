"""What teams do to a repository in good faith leaves its evidence whole."""

import shutil

import pytest
import yaml

from tests.support.lab import EXAMPLE, Lab
from tests.support.surroundings import head_of
from tests.support.verdicts import assert_clean, assert_disclosed

STUDY = Lab.STUDY
PLAN = f"preregistrations/{STUDY}.yaml"


@pytest.fixture
def branched(finished):
    """The study was frozen and run on a branch, while main moved on."""
    finished.git("branch", "study")
    finished.git("reset", "--hard", "HEAD~3")
    finished.write("notes.md", "Other work.\n")
    finished.commit()
    return finished


def assert_whole(lab):
    assert_clean(lab)
    assert lab.report()["state"] == "finished"


def in_subfolder(lab, name):
    shutil.copytree(EXAMPLE, lab.root / name)
    inner = Lab(lab.home, lab.root / name).pinned()
    inner.ok("freeze", STUDY)
    inner.ok("run", STUDY)
    return inner


def test_clone(finished):
    clone = finished.clone()
    assert_whole(clone)
    assert clone.findings("--expect", head_of(finished), "--replay") == []


def test_clone_without_the_data(finished):
    clone = finished.clone()
    shutil.rmtree(clone.root / "data")
    shutil.rmtree(clone.root / "responses")
    assert_whole(clone)


def test_rebase(branched):
    branched.git("rebase", "main", "study")
    assert_whole(branched)


def test_squash(branched):
    branched.git("merge", "--squash", "study")
    branched.commit()
    assert_whole(branched)


def test_merge(branched):
    branched.git("merge", "--no-edit", "study")
    assert_whole(branched)


@pytest.mark.parametrize("attributes", ["kept", "lost"])
def test_crlf_checkout(frozen, attributes):
    if attributes == "lost":
        frozen.git("rm", "*.gitattributes")
        frozen.commit()
    clone = frozen.clone("crlf", "--config", "core.autocrlf=true")
    assert b"\r\n" in (clone.root / PLAN).read_bytes()
    assert (b"\r\n" in (clone.ledger() / "0001-freeze.json").read_bytes()) == (attributes == "lost")
    clone.ok("run", STUDY)
    assert_whole(clone)
    assert clone.clone("lf").findings("--replay") == []


def test_repository_moved_on_disk(finished):
    assert_whole(Lab(finished.home, finished.root.rename(finished.home / "elsewhere")))


def test_workspace_moved_within_the_repository(frozen):
    (frozen.root / "evals").mkdir()
    frozen.git("mv", "registry", "preregistrations", "data", "responses", "evals")
    frozen.commit()
    moved = Lab(frozen.home, frozen.root / "evals")
    moved.ok("run", STUDY)
    assert_whole(moved)


def test_workspace_in_a_subfolder(tmp_path):
    assert_whole(in_subfolder(Lab.empty(tmp_path), "our évals [1]"))


def test_second_workspace_in_the_same_repository(finished):
    assert_whole(in_subfolder(finished, "second"))
    assert_whole(finished)


def test_worktree(frozen):
    frozen.git("worktree", "add", "-b", "study", frozen.home / "worktree")
    worktree = Lab(frozen.home, frozen.home / "worktree")
    worktree.ok("run", STUDY)
    assert_whole(worktree)


def test_shallow_clone_is_disclosed(finished):
    assert_disclosed(finished.clone("shallow", "--depth=1"), "shallow-clone")


def test_reformatted_plan(finished):
    plan = yaml.safe_load((finished.root / PLAN).read_text()) | {"attempts": 1}
    finished.write(PLAN, "# Sorted, with a default spelt out.\n" + yaml.safe_dump(plan, sort_keys=True))
    finished.commit()
    assert_whole(finished)


def test_unrelated_registry_edit(finished):
    finished.write("data/more.jsonl", [{"id": "1", "question": "Name a fish."}])
    source = {"kind": "dataset", "path": "data/more.jsonl", "licence": "MIT"}
    finished.write("registry/more.yaml", {"sources": {"more": source}})
    finished.ok("pin")
    finished.commit()
    assert_whole(finished)


def test_record_deleted_by_mistake_and_restored(finished):
    finished.git("rm", "-r", finished.ledger())
    finished.commit()
    finished.git("revert", "--no-edit", "HEAD")
    assert_whole(finished)


def test_record_reformatted_by_mistake_and_restored_is_disclosed(finished):
    finished.edit(f"preregistrations/{STUDY}/0003-result.json", "\n ", "\n  ")
    finished.commit()
    finished.git("revert", "--no-edit", "HEAD")
    assert_disclosed(finished, "history-rewritten")


def test_git_settings_that_change_its_output(finished):
    settings = {"log.showRoot": "false", "color.ui": "always", "log.follow": "true", "diff.renames": "copies"}
    for name, value in settings.items():
        finished.git("config", name, value)
    assert_whole(finished)


def test_key_rotation(draft):
    draft.ok("freeze", STUDY)
    draft.ok("run", STUDY, "--key", draft.enrol("successor"))
    assert_disclosed(draft, "new-signer")
