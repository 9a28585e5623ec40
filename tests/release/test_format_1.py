"""What the first release wrote still opens whole, verifies, and reports the same."""

import json

import pytest

from tests.support.format_1 import STORED, assert_holds, stored
from tests.support.release import run_first_release

VERDICTS = {path.stem: stored(path)["verdict"] for path in STORED.glob("reports/*.json")}


def verdicts(done):
    return {one["study"]: one["verdict"] for one in done.json["studies"]}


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


@pytest.mark.parametrize("report", sorted(STORED.glob("reports/*.json")), ids=lambda path: path.stem)
def test_each_study_reports_the_same(lab, report):
    assert_holds(stored(report), lab.report(report.stem))


def test_its_site_builds_and_verifies(lab, tmp_path):
    copy = lab.copy(tmp_path)
    copy.ok("site")
    assert copy.findings("--site", "build/site") == []


def test_the_site_that_the_first_release_built_verifies(lab):
    done = lab.govern("verify", "--site", STORED / "site", "--format", "json")
    errors = [one["rule"] for one in done.json["findings"] if one["severity"] == "error"]
    assert (done.code, errors) in [(0, []), (2, ["other-release"])]
    assert verdicts(done) == VERDICTS


def test_the_first_release_itself_verifies_it(lab):
    assert run_first_release(lab, "--version").out.split()[-1] == "0.1.0"
    done = run_first_release(lab, "verify", "--format", "json")
    assert done.code == 0, done.text
    assert verdicts(done) == VERDICTS
