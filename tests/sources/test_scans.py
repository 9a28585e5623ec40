"""Unchanged training data is not scanned again, and an edited lock is still found."""

import json

import pytest

from govern.sources import observe, pool
from tests.support.studies import dataset, endpoint, marked, questions, quiz, rule
from tests.support.verdicts import assert_refused

LOCK = "registry/lock/observed.json"
TRAINING = {"train": dataset("data/train.jsonl") | {"role": "training", "fields": {"prompt": "prompt"}}}


@pytest.fixture
def lab(tmp_path):
    entry = endpoint(exclude=[{"overlapping": "train", "rows": 2, "reason": "Trained on."}])
    files = {"data/train.jsonl": questions(2)}
    return quiz(
        tmp_path, {"new": marked("1" * 30)}, [rule(at_least=0.5)], entry=entry, sources=TRAINING, files=files
    )


@pytest.fixture
def passes(lab, monkeypatch):
    """One entry for each time that the training data is read from here on."""
    calls = []
    for module, name in ((pool, "scan_training"), (observe, "_training_rows")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, real=real: calls.append(real) or real(*given))
    return calls


def test_a_freeze_after_pin_scans_nothing(lab, passes):
    lab.ok("freeze", "study")
    assert passes == []


def test_another_clone_scans_for_itself(lab, passes):
    lab.clone().ok("freeze", "study")
    assert len(passes) == 3  # The count of rows, the exclusion, and the overlaps.


def test_damaged_memory_is_scanned_again(lab, passes):
    for file in (lab.root / ".git/govern/scans").iterdir():
        file.write_text("{")
    lab.ok("freeze", "study")
    assert len(passes) == 3


def test_an_overlap_taken_out_of_the_lock(lab):
    lab.write(
        "registry/registry.yaml",
        {"sources": {"items": dataset(), **TRAINING}, "endpoints": {"quiz": endpoint()}},
    )
    assert "training-overlap" in lab.govern("pin").text
    lab.write(LOCK, json.loads((lab.root / LOCK).read_text()) | {"overlaps": []})
    lab.ok("validate")
    assert_refused(lab.govern("freeze", "study"), "drift", code=1)


@pytest.mark.parametrize("changed", ["data/train.jsonl", "data/items.jsonl"])
def test_changed_data_is_scanned_again(lab, changed):
    lab.write(changed, questions(3) if "train" in changed else questions(31)[1:])
    assert "exclusion-count" in lab.govern("pin").text
