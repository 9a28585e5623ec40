import hashlib

import pytest

from govern.ledger.staged import StagedTree
from govern.support.errors import InputError
from tests.support.drafts import PLAN, Draft

pytest_plugins = ["tests.support.drafts"]


def test_only_what_is_staged_counts(draft):
    sound = draft.commit().read(PLAN)
    draft.edit(PLAN, "items: 100", "items: 500").write("preregistrations/untracked.yaml", "a: [")
    assert draft.broken(staged=True) == []
    draft.git("add", PLAN)
    assert draft.write(PLAN, sound).broken(staged=True) == ["too-few-items"]


def test_lock_that_was_not_staged_with_its_data(draft):
    draft.commit().write("data/sums.jsonl", draft.read("data/sums.jsonl").replace("1", "2", 1)).pin()
    draft.git("add", "data")
    assert (draft.broken(), draft.broken(staged=True)) == ([], ["stale-lock"])


def test_data_beside_a_workspace_in_a_subfolder(draft):
    inner = Draft(draft.root / "sub folder").registry(sources={"sums": {"path": "../data/sums.jsonl"}})
    assert inner.pin().commit().broken(staged=True) == []
    draft.git("rm", "--cached", "data/sums.jsonl")
    assert inner.broken(staged=True) == ["stale-lock"]


def test_links_are_followed_within_the_index(draft):
    (draft.root / "data").symlink_to((draft.root / "data").rename(draft.root / "kept").name)
    (draft.root / "loop").symlink_to("loop")
    assert draft.commit().write("kept/sums.jsonl", "changed").broken(staged=True) == []
    assert StagedTree(draft.root).list("data") == ["data/requests.csv", "data/sums.jsonl"]
    assert StagedTree(draft.root).read("loop") is None


def test_lfs_pointer_stands_for_the_file_with_its_digest(draft):
    data = (draft.root / "data/sums.jsonl").read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(data)}\n"
    assert (
        draft.write("data/sums.jsonl", pointer).commit().write("data/sums.jsonl", data).broken(staged=True)
        == []
    )
    assert draft.write("data/sums.jsonl", data + b"\n").broken(staged=True) == ["stale-lock"]


def test_conflict_is_not_read_as_either_side(draft):
    draft.commit().write("note", "theirs").commit().git("checkout", "--quiet", "-b", "other", "HEAD~")
    draft.write("note", "ours").commit().git("read-tree", "-m", "HEAD~", "HEAD", "@{-1}")
    with pytest.raises(InputError, match="merge conflict"):
        StagedTree(draft.root).read("note")
