"""What the first release wrote still opens whole, verifies, and reports the same."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.lab import Lab

STORED = Path(__file__).parent / "format-1"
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


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab.empty(tmp_path_factory.mktemp("format-1"))
    shutil.copytree(STORED / "workspace", lab.root, dirs_exist_ok=True)
    lab.commit()
    return lab


def assert_holds(stored, now, path=""):
    """A later release may add fields, and reword sentences."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            if key not in WORDING:
                assert_holds(value, now[key], f"{path}.{key}")
    elif isinstance(stored, list):
        for index, pair in enumerate(zip(stored, now, strict=True)):
            assert_holds(*pair, f"{path}[{index}]")
    else:
        assert now == (pytest.approx(stored) if isinstance(stored, float) else stored), path


def test_it_holds_every_kind_of_record():
    bodies = [
        json.loads(path.read_text())["predicate"]["body"] for path in STORED.glob("workspace/pre*/*/*.json")
    ]
    assert {body["kind"] for body in bodies} == {
        "pilot",
        "freeze",
        "amendment",
        "attempt",
        "result",
        "witness",
        "withdrawal",
    }
    assert {body["method"] for body in bodies if "method" in body} == {
        "countersignature",
        "timestamp",
        "push",
        "seed",
    }


def test_it_validates_and_verifies(lab):
    lab.ok("validate")
    assert lab.findings() == []


@pytest.mark.parametrize("stored", sorted(STORED.glob("reports/*.json")), ids=lambda path: path.stem)
def test_each_study_reports_the_same(lab, stored):
    assert_holds(json.loads(stored.read_text()), lab.report(stored.stem))


def test_its_site_builds_and_verifies(lab, tmp_path):
    copy = lab.copy(tmp_path)
    copy.ok("site")
    assert copy.findings("--site", "build/site") == []
