"""Opens what a release wrote, and compares today's reports with its own."""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.lab import Lab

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


@dataclass(frozen=True, eq=False)
class StoredFormat:
    """The folder `tests/format-N/`, and how to use what it holds."""

    number: int
    states: dict[str, str]  # Of each study in `in-progress/`.
    to_finish: dict[str, list[str]]  # The commands that finish such a study. The last prints its report.
    json_of_finished: dict[str, list[str]]  # Command lines that print JSON, by their name in interface.json.
    json_of_in_progress: dict[str, list[str]]  # The same for `in-progress/`. They are run in this order.
    published: list[str]  # The studies of `workspace/` that `site/` holds.
    promised: Callable[[dict], dict] = dict  # The part of a stored report that a later release must repeat.

    def __str__(self):
        return f"format-{self.number}"

    @property
    def folder(self):
        return Path(__file__).parents[1] / str(self)

    @property
    def studies(self):
        """Those of `workspace/`."""
        return sorted(path.stem for path in self.folder.glob("reports/*.json"))

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def predicates(self):
        """What each record of `workspace/` says."""
        return [self.read(path)["predicate"] for path in self.folder.glob("workspace/pre*/*/*.json")]

    def finished_lab(self, home):
        return self._restored("workspace", home, into="workspace")

    def in_progress_lab(self, home):
        """The workspace with its jobs and sheets beside it, and a new key that may sign."""
        lab = self._restored("in-progress", home, into=".")
        lab.enrol("owner")
        return lab

    def finish(self, lab, study):
        *before, last = map(str.split, self.to_finish[study])
        for command in before:
            lab.ok(*command)
        return lab.ok(*last, "--format", "json").json

    def assert_reports_the_same(self, name, now, ignoring=()):
        assert_holds(self.promised(self.read(name)), now, ignoring)

    def _restored(self, name, home, into):
        lab = Lab.empty(home)
        if (earlier := self.folder / "earlier" / name).exists():  # A clone has these files in its history.
            shutil.copytree(earlier, home / into, dirs_exist_ok=True)
            lab.commit()
        shutil.copytree(self.folder / name, home / into, dirs_exist_ok=True)
        for path in sorted(home.rglob("dot-*"), reverse=True):
            path.rename(path.with_name(path.name.replace("dot-", ".", 1)))
        lab.commit()
        return lab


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
