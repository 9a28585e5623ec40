"""Opens what the first release wrote, and compares today's reports with its own."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from tests.support.lab import Lab

STORED = Path(__file__).parents[1] / "format-1"
WORDING = {
    "summary",
    "shown",
    "remarks",
    "promised",
    "measured",
    "description",
    "differences",
    "assurance",
    "warnings",
    "limits",
}
# The commands that take each study of `in-progress/` to its result. The last one prints the report.
TO_FINISH = {
    "frozen": [("run", "frozen")],
    "interrupted": [("run", "interrupted")],
    "packed": [("work", "../jobs/packed"), ("run", "packed", "--collect", "../jobs/packed")],
    "worked": [("run", "worked", "--collect", "../jobs/worked")],
}


def stored(name):
    return json.loads((STORED / name).read_text())


def finished_lab(home):
    lab = Lab.empty(home)
    shutil.copytree(STORED / "workspace", lab.root, dirs_exist_ok=True)
    lab.commit()
    return lab


def in_progress_lab(home):
    """The workspace with its jobs beside it, and a new key that may sign."""
    lab = Lab.empty(home)
    shutil.copytree(STORED / "in-progress/workspace", lab.root, dirs_exist_ok=True)
    shutil.copytree(STORED / "in-progress/jobs", home / "jobs")
    for path in sorted(home.rglob("dot-*"), reverse=True):
        path.rename(path.with_name(path.name.replace("dot-", ".", 1)))
    lab.commit()
    lab.enrol("owner")
    return lab


def finish(lab, study):
    *before, last = TO_FINISH[study]
    for command in before:
        lab.ok(*command)
    return lab.ok(*last, "--format", "json").json


def rows_digest(lab, study):
    (rows,) = lab.ledger(study).glob("*-items.jsonl")
    return hashlib.sha256(rows.read_bytes()).hexdigest()


def assert_holds(then, now, ignoring=(), path=""):
    """A later release may add fields, and reword sentences."""
    if isinstance(then, dict):
        for key, value in then.items():
            if key not in WORDING and key not in ignoring:
                assert key in now, f"{path}.{key} is gone"
                assert_holds(value, now[key], ignoring, f"{path}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), f"{path} had {len(then)} entries, and has {len(now)}"
        for index, pair in enumerate(zip(then, now, strict=True)):
            assert_holds(*pair, ignoring, f"{path}[{index}]")
    else:
        expected = pytest.approx(then) if isinstance(then, float) else then
        assert now == expected, f"{path} was {then!r}, and is {now!r}"
