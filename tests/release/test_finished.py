"""What a release wrote still opens whole, verifies, and reports the same."""

import pytest

from tests.support.format_1 import FORMAT_1
from tests.support.format_2 import FORMAT_2
from tests.support.formats import of_each
from tests.support.release import run_first_release
from tests.support.verdicts import assert_refused

KINDS = {"pilot", "freeze", "amendment", "attempt", "result", "witness", "withdrawal"}
LATER_KINDS = {FORMAT_1: set(), FORMAT_2: {"pilot-start", "void"}}


def verdicts(done):
    return {one["study"]: one["verdict"] for one in done.json["studies"]}


def reported(stored, studies):
    """A gate's report has the verdict of its latest run. Its own ledger, which `verify` reads, has none."""
    reports = {study: stored.read(f"reports/{study}.json") for study in studies}
    return {
        study: "inconclusive" if one.get("standing") else one["verdict"] for study, one in reports.items()
    }


def test_it_holds_every_kind_of_record(stored):
    predicates = stored.predicates()
    bodies = [predicate["body"] for predicate in predicates]
    assert {predicate["format"] for predicate in predicates} == {stored.number}
    assert {body["kind"] for body in bodies} == KINDS | LATER_KINDS[stored]
    assert {body["method"] for body in bodies if "method" in body} == {
        "countersignature",
        "timestamp",
        "push",
        "seed",
    }


def test_it_validates_and_verifies(stored, lab):
    lab.ok("validate")
    done = lab.ok("verify", "--format", "json")
    assert [one for one in done.json["findings"] if one["severity"] == "error"] == []
    assert verdicts(done) == reported(stored, stored.studies)


@pytest.mark.parametrize(("stored", "study"), of_each(lambda stored: stored.studies), ids=str)
def test_each_study_reports_the_same(stored, lab, study):
    stored.assert_reports_the_same(f"reports/{study}.json", lab.report(study))


def test_its_site_builds_and_verifies(lab, tmp_path):
    copy = lab.copy(tmp_path)
    copy.ok("site")
    assert copy.findings("--site", "build/site") == []


def test_the_site_that_it_built_verifies_and_is_rendered(stored, lab, tmp_path, monkeypatch):
    # Pages are reworded before the version is raised, so today's code is always taken for a later release.
    monkeypatch.setattr("govern.site.verify.__version__", "later")
    command = ("verify", "--site", stored.folder / "site", "--format", "json")
    done = lab.govern(*command)
    errors = [one["rule"] for one in done.json["findings"] if one["severity"] == "error"]
    assert (done.code, errors) in [(0, []), (2, ["other-release"])]
    assert verdicts(done) == reported(stored, stored.published)
    rendered = lab.ok(*command, "--render", tmp_path / "fresh").json
    assert rendered["rendered"] == str(tmp_path / "fresh")
    assert "unread-listing" not in {one["rule"] for one in rendered["findings"]}
    assert (
        sorted(page.parent.name for page in tmp_path.glob("fresh/studies/*/index.html")) == stored.published
    )


@pytest.mark.parametrize("stored", [FORMAT_1], ids=str)
def test_the_first_release_itself_verifies_it(stored, lab):
    assert run_first_release(lab, "--version").out.split()[-1] == "0.1.0"
    done = run_first_release(lab, "verify", "--format", "json")
    assert done.code == 0, done.text
    assert verdicts(done) == reported(stored, stored.studies)


@pytest.mark.parametrize("stored", [FORMAT_2], ids=str)
@pytest.mark.parametrize("command", ["verify", "report release.week-2", "verify --site {}/site"])
def test_the_first_release_asks_for_an_upgrade(stored, lab, command):
    arguments = [word.format(stored.folder) for word in command.split()]
    assert_refused(run_first_release(lab, *arguments), "Upgrade govern")
