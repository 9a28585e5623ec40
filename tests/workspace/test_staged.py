import hashlib

import pytest

from govern.support.errors import InputError
from govern.workspace.staged import StagedTree
from tests.support.drafts import PLAN, Draft

pytest_plugins = ["tests.support.drafts"]


def test_only_what_is_staged_counts(valid):
    sound = valid.commit().read(PLAN)
    valid.edit(PLAN, "items: 100", "items: 500").write("preregistrations/untracked.yaml", "a: [")
    assert valid.broken(staged=True) == []
    valid.git("add", PLAN)
    assert valid.write(PLAN, sound).broken(staged=True) == ["too-few-items"]


def test_lock_that_was_not_staged_with_its_data(valid):
    valid.commit().write("data/sums.jsonl", valid.read("data/sums.jsonl").replace("?", "!", 1)).pin()
    valid.git("add", "data")
    assert (valid.broken(), valid.broken(staged=True)) == ([], ["stale-lock"])


def test_data_beside_a_workspace_in_a_subfolder(valid):
    inner = Draft(valid.root / "sub folder").registry(sources={"sums": {"path": "../data/sums.jsonl"}})
    assert inner.pin().commit().broken(staged=True) == []
    valid.git("rm", "--cached", "data/sums.jsonl")
    assert inner.broken(staged=True) == ["stale-lock"]


def test_links_are_followed_within_the_index(valid):
    (valid.root / "data").symlink_to((valid.root / "data").rename(valid.root / "kept").name)
    (valid.root / "loop").symlink_to("loop")
    assert valid.commit().write("kept/sums.jsonl", "changed").broken(staged=True) == []
    assert StagedTree(valid.root).list("data") == ["data/requests.csv", "data/sums.jsonl"]
    assert StagedTree(valid.root).read("loop") is None


def test_lfs_pointer_stands_for_the_file_with_its_digest(valid):
    data = (valid.root / "data/sums.jsonl").read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(data)}\n"
    assert (
        valid.write("data/sums.jsonl", pointer).commit().write("data/sums.jsonl", data).broken(staged=True)
        == []
    )
    assert valid.write("data/sums.jsonl", data + b"\n").broken(staged=True) == ["stale-lock"]


def test_conflict_is_not_read_as_either_side(valid):
    valid.commit().write("note", "theirs").commit().git("checkout", "--quiet", "-b", "other", "HEAD~")
    valid.write("note", "ours").commit().git("read-tree", "-m", "HEAD~", "HEAD", "@{-1}")
    with pytest.raises(InputError, match="merge conflict"):
        StagedTree(valid.root).read("note")
