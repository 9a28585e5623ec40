"""Format 2 can grow, and no stored ledger notices."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from govern.core.analysis import versions
from govern.core.format.original import ORIGINAL_KEYS
from govern.core.format.rows import split_rows
from govern.plan import writer
from govern.run import outcome
from tests.support.forgery import Forgery, write_signed
from tests.support.format_1 import FORMAT_1
from tests.support.lab import Lab
from tests.support.release import run_first_release
from tests.support.stored import assert_holds
from tests.support.verdicts import assert_caught, assert_clean, assert_refused

STUDY, PROJECT = Lab.STUDY, Path(__file__).parents[2]


def header_of(path):
    return json.loads(path.read_bytes())["predicate"]


def test_a_new_freeze_names_its_format_and_analysis(finished):
    headers = list(map(header_of, sorted(finished.ledger().glob("*.json"))))
    assert [header["format"] for header in headers] == [2, 2, 2]
    assert headers[0]["body"]["frozen"]["analysis"] == versions.LATEST == finished.report()["analysis"]
    assert f"analysis/{versions.LATEST}" in headers[0]["requires"]
    assert "more_rows" not in headers[2]["body"]["outcome"]


@pytest.mark.parametrize("command", ["verify", f"report {STUDY}", f"run {STUDY}", "status", "site --check"])
def test_the_first_release_asks_for_an_upgrade(finished, command):
    assert_refused(run_first_release(finished, *command.split()), "Upgrade govern")


def test_a_study_of_format_1_is_finished_in_format_1(tmp_path):
    lab = FORMAT_1.in_progress_lab(tmp_path)
    FORMAT_1.finish(lab, "frozen")
    assert run_first_release(lab, "verify", "frozen").code == 0


def test_the_table_of_format_1_is_that_of_its_schemas():
    schemas = [FORMAT_1.read(f"schemas/{name}.schema.json") for name in ("record", "lock", "registry")]
    models = {one["title"]: one for schema in schemas for one in (schema, *schema["$defs"].values())}
    aliases = {
        "_type": "type",
        "predicateType": "predicate_type",
        "license": "licence",
        "licenses": "licences",
    }
    for name, model in models.items():
        assert set(ORIGINAL_KEYS[name].split()) == {aliases.get(key, key) for key in model["properties"]}


@pytest.mark.parametrize("name", ["0002-attempt.json", "0002-rating.json"])
def test_an_unknown_feature_asks_for_an_upgrade_only_when_it_is_signed(frozen, name):
    statement = json.loads((frozen.ledger() / "0001-freeze.json").read_bytes())
    statement["predicate"] |= {"requires": ["Rating.sheet"], "body": {"kind": name[5:-5], "sheet": 1}}
    write_signed(frozen.ledger() / name, json.dumps(statement).encode(), frozen.key())
    for command in ("verify", "report", "run"):
        assert_refused(frozen.govern(command, STUDY), "requires Rating.sheet")
    assert_refused(frozen.govern("withdraw", STUDY, "--reason", "Unreadable."), "Upgrade govern")
    write_signed(frozen.ledger() / name, json.dumps(statement).encode(), frozen.key("stranger"))
    assert frozen.govern("verify").code == 3


@pytest.mark.parametrize("change", [{"requires": []}, {"requires": [], "format": 1}], ids=str)
def test_a_record_must_own_up_to_its_features(frozen, change):
    statement = json.loads((path := frozen.ledger() / "0001-freeze.json").read_bytes())
    statement["predicate"] |= change
    statement["predicateType"] = f"urn:govern:{statement['predicate']['format']}:freeze"
    write_signed(path, json.dumps(statement).encode(), frozen.key())
    assert_caught(frozen, "record-schema")


def test_a_signers_own_wording_is_neither_compared_nor_shown(finished):
    forgery = Forgery(finished)
    forgery.body("result")["outcome"]["figures"]["metrics"][0]["method"] = "Audited by the regulator"
    assert_clean(forgery.publish())
    assert "regulator" not in finished.govern("report", STUDY, "--format", "json").out


LATER_ANALYSIS = """
def _stricter(frozen, rows, settled):
    return ANALYSES[1](frozen, rows, settled).model_copy(update={"analysis": 99, "verdict": "inconclusive"})

ANALYSES[99], LATEST = _stricter, 99
"""
LATER_SCORER = """
EARLIER = (*globals().get("EARLIER", ()), SCORER)

class Harsh(SCORER):
    version = "99"

    def score(self, cases):
        from govern import Scored
        return [Scored({"accuracy": 0.0}) for case in cases]

SCORER = Harsh
"""


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """A copy of govern with an optional key, a count, a label, an analysis and a scorer version added."""
    folder = tmp_path_factory.mktemp("later")
    package = shutil.copytree(PROJECT / "govern", folder / "govern")

    def edit(file, old, new):
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new) if old else text + new)

    edit("core/format/plan.py", "    dtype: ", '    pace: int = Field(3, description="Later.")\n    dtype: ')
    edit("core/format/plan.py", "in self if value is not None}", 'in self if value is not None} - {"pace"}')
    edit(
        "core/format/figures.py", "    empty: ", '    rows: int = Field(0, description="Later.")\n    empty: '
    )
    edit(
        "core/analysis/series.py",
        "            responses=",
        "            rows=len(self.rows),\n            responses=",
    )
    edit("core/stats/rates.py", '"Wilson"', '"Wilson score"')
    edit("core/analysis/versions.py", "", LATER_ANALYSIS)
    edit("core/scorers.py", "", 'SCORERS["exact"]["99"] = SCORERS["exact"]["1"]\n')
    edit(
        next(path for path in ("scorers/exact.py", "scorers/exact/__init__.py") if (package / path).exists()),
        "",
        LATER_SCORER,
    )
    return {"PYTHONPATH": str(folder)}


def test_no_stored_ledger_notices_a_later_release(later, finished, tmp_path):
    for lab, study in ((finished, STUDY), (FORMAT_1.finished_lab(tmp_path / "old"), "witnessed")):
        assert [lab.process(command, env=later).code for command in ("validate", "verify")] == [0, 0]
        found = lab.process("report", study, "--format", "json", env=later).json
        assert_holds(lab.report(study), found, ignoring=("method", "errata"))
        assert "Wilson score" in str(found) and all(
            one["rows"] == one["responses"] for one in found["metrics"][:1]
        )


def test_a_later_release_runs_a_frozen_study_as_signed(later, frozen, _labs):
    found = frozen.process("run", STUDY, "--format", "json", env=later).json
    expected = _labs("finished").report()
    assert (found["verdict"], found["analysis"]) == (expected["verdict"], versions.LATEST)
    assert [one["value"] for one in found["metrics"]] == [one["value"] for one in expected["metrics"]]


def test_a_later_release_resumes_and_collects_the_first_ones_jobs(later, tmp_path):
    lab = FORMAT_1.in_progress_lab(tmp_path)
    for study in ("interrupted", "worked"):
        assert lab.process(*FORMAT_1.to_finish[study][0].split(), env=later).code == 0


def test_only_what_a_later_freeze_uses_is_required(later, draft):
    assert draft.process("freeze", STUDY, env=later).code == 0
    requires = header_of(draft.ledger() / "0001-freeze.json")["requires"]
    assert {"analysis/99", "scorer/exact/99"} <= set(requires) and "Arm.pace" not in requires
    assert_refused(draft.govern("verify"), "requires analysis/99, scorer/exact/99")
    found = draft.process("run", STUDY, "--format", "json", env=later).json
    assert (found["verdict"], found["metrics"][0]["value"]) == ("inconclusive", 0)


def test_a_bug_of_ours_is_never_the_teams_bad_evidence(finished, monkeypatch):
    monkeypatch.setitem(versions.ANALYSES, versions.LATEST, lambda *_: {}["a slip"])
    for command in ("verify", "report"):
        assert_refused(finished.govern(command, STUDY), "This is a bug in govern")


def test_rows_are_split_between_lines():
    data = b"".join(b"x" * length + b"\n" for length in (3, 9, 0, 9, 4, 4, 1))
    for largest in range(10, len(data) + 2):
        parts = split_rows(data, largest)
        assert b"".join(parts) == data and all(
            part.endswith(b"\n") and len(part) <= largest for part in parts
        )


@pytest.fixture
def split(frozen, monkeypatch):
    monkeypatch.setattr(outcome, "LARGEST_FILE", 50_000)
    frozen.ok("run", STUDY)
    return frozen


def test_split_rows_give_the_same_report_and_a_site(split, _labs):
    sizes = [path.stat().st_size for path in split.ledger().glob("*.jsonl")]
    assert len(sizes) > 1 and max(sizes) <= 50_000
    assert split.report()["metrics"] == _labs("finished").report()["metrics"]
    assert_clean(split.clone())
    split.ok("site")
    assert split.findings("--site", "build/site") == split.findings("--replay", "5") == []


@pytest.mark.parametrize("harm", ["edit", "remove", "add"])
def test_every_file_of_split_rows_is_signed(split, harm):
    second = split.ledger() / "0003-items-2.jsonl"
    if harm == "remove":
        second.unlink()
    else:
        second.with_name("0003-items-9.jsonl" if harm == "add" else second.name).write_text("{}\n")
    assert_caught(split, "rows-changed")
    assert f"0003-items-{9 if harm == 'add' else 2}.jsonl" in split.govern("verify").out


def test_a_record_over_the_limit_is_refused_before_it_is_signed(draft, monkeypatch):
    monkeypatch.setattr(writer, "LARGEST_FILE", 1000)
    assert_refused(draft.govern("freeze", STUDY), "Draw fewer items")
    assert draft.records() == []


@pytest.mark.parametrize("module", ["subprocess", "tempfile", "socket", "govern.support.files"])
def test_the_import_contract_keeps_the_core_alone(tmp_path, module):
    shutil.copytree(PROJECT / "govern", tmp_path / "govern")
    shutil.copy(PROJECT / "pyproject.toml", tmp_path)
    (tmp_path / "govern/core/leak.py").write_text(f"import {module}\n")
    done = subprocess.run(
        [Path(sys.executable).with_name("lint-imports")], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, f"govern.core.leak -> {module}" in done.stdout) == (1, True)
    assert "network BROKEN" in " ".join(done.stdout.split())


def test_the_core_reads_no_clock_and_opens_no_file():
    source = "".join(path.read_text() for path in (PROJECT / "govern/core").rglob("*.py"))
    assert not [call for call in (".now(", ".today(", "utcnow", " open(", ".astimezone(") if call in source]


def test_the_hook_asks_for_an_upgrade_too(frozen):
    statement = json.loads((path := frozen.ledger() / "0001-freeze.json").read_bytes())
    statement["predicate"]["requires"].append("Plan.pace")
    statement["predicate"]["body"]["frozen"]["plan"]["pace"] = 1
    write_signed(path, json.dumps(statement).encode(), frozen.key())
    assert_refused(frozen.govern("validate"), "requires Plan.pace")
