"""Work that a release began is finished today, with the rows and figures that it would have given."""

import json

import pytest
from openpyxl import load_workbook

from tests.support.format_1 import FORMAT_1
from tests.support.format_2 import FORMAT_2, requests_of_served
from tests.support.formats import of_each
from tests.support.raters import read_sheet
from tests.support.schemas import assert_ledger_fits_today
from tests.support.stored import rows_digest
from tests.support.transcripts import page_data, viewed

# These depend on when, where and with which key a study is finished.
CIRCUMSTANCES = {"started", "finished", "head", "signers", "machine", "exposure"}
LATER_CIRCUMSTANCES = {FORMAT_2: {"time", "environment"}}
REPLAYED = {FORMAT_1: 80, FORMAT_2: 16}  # The responses of `finished`, from its two arms together.
RECORDS = {"piloting": ["pilot-start", "pilot"]}


def test_each_study_is_where_it_was_left(stored, in_progress):
    in_progress.ok("validate")
    studies = in_progress.ok("verify", "--format", "json").json["studies"]
    assert {one["study"]: one["state"] for one in studies} == stored.states


@pytest.mark.parametrize(("stored", "study"), of_each(lambda stored: stored.to_finish), ids=str)
def test_it_finishes_with_the_same_rows_and_figures(stored, in_progress, study):
    report = stored.finish(in_progress, study)
    ignoring = CIRCUMSTANCES | LATER_CIRCUMSTANCES.get(stored, set())
    stored.assert_reports_the_same(f"in-progress/reports/{study}.json", report, ignoring)
    assert rows_digest(in_progress, study) == stored.read("in-progress/rows.json")[study]
    assert in_progress.records(study) == RECORDS.get(study, ["freeze", "attempt", "result"])
    assert in_progress.findings(study) == []
    assert_ledger_fits_today(in_progress.ledger(study))


def test_a_draft_is_frozen_and_run(in_progress):
    in_progress.ok("freeze", "draft")
    assert in_progress.ok("run", "draft", "--allow-code", "--format", "json").json["state"] == "finished"
    assert_ledger_fits_today(in_progress.ledger("draft"))


def test_resuming_keeps_the_stored_responses(stored, in_progress):
    """The arm would repeat its answers, so only one that it never gives can show that they are kept."""
    (journal,) = in_progress.root.glob(".govern/**/interrupted/**/responses-*-new.jsonl")
    header, first, *rest = journal.read_text().splitlines(keepends=True)
    marked = json.dumps(json.loads(first) | {"response": "Kept from before."}) + "\n"
    journal.write_text("".join([header, marked, *rest]))
    stored.finish(in_progress, "interrupted")
    assert in_progress.ok("show", "interrupted", "--text", "--format", "json").out.count("Kept from") == 1
    for study in ("interrupted", "finished"):
        about, items = page_data(viewed(in_progress, study))
        assert about["warnings"] == [] and all(item["wordings"][0]["parts"] for item in items)


def test_a_finished_study_replays_and_reports_the_same(stored, in_progress):
    stored.assert_reports_the_same("in-progress/reports/finished.json", in_progress.report("finished"))
    in_progress.git("config", "govern.allowCode", "true")
    replayed = in_progress.ok("verify", "finished", "--replay", 20, "--seed", 1, "--format", "json").json
    assert [one["rule"] for one in replayed["findings"] if "replay" in one["rule"]] == []
    assert str(REPLAYED[stored]) in replayed["studies"][0]["replay"].split()


@pytest.mark.parametrize("stored", [FORMAT_2], ids=str)
def test_a_served_arm_and_judge_are_asked_the_same(stored, in_progress):
    then = stored.read("in-progress/requests.json")
    assert {request["model"] for request in then} == {"good", "judge"}
    assert requests_of_served(in_progress) == then


@pytest.mark.parametrize("stored", [FORMAT_2], ids=str)
def test_exporting_again_gives_the_sheet_that_raters_hold(in_progress):
    header, *rows = load_workbook(in_progress.home / "sheets/exported.xlsx").active.values
    in_progress.ok("rate", "awaiting", "--export", "../again.csv")
    held = [{column: cell or "" for column, cell in zip(header, row, strict=True)} for row in rows]
    assert held and read_sheet(in_progress.home / "again.csv") == held
