"""`govern rate` and the `people` scorer, through the command line."""

import hashlib
import json

import pytest

from tests.support.raters import awaiting, exported, graded, hand_in, people_study, read_sheet, write_sheet
from tests.support.studies import marked, metric, questions, rule

ARMS = {"new": marked("1111111110 -"), "old": marked("111000000000")}


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    return awaiting(people_study(tmp_path_factory.mktemp("rate"), ARMS, raters=2, attempts=2))


@pytest.fixture
def lab(waiting, tmp_path):
    return waiting.copy(tmp_path)


def test_no_gate_opens_while_grades_are_awaited(lab):
    for command, code in [(("run", "study"), 2), (("report", "study"), 1), (("status",), 0)]:
        done = lab.govern(*command)
        assert done.code == code
        assert "awaiting grades" in done.text and "govern rate study --export FILE" in done.text
    assert lab.govern("run", "study", "--pack", lab.home / "job").code == 2
    assert lab.records("study") == ["freeze", "attempt"]
    for command in (["show"], ["view", "--no-open"]):  # They would tell a rater whose response is whose.
        assert "has no result" in lab.govern(*command, "study").err
    assert not (lab.root / ".govern/view").exists()


def test_the_sheet_is_blind_stays_out_of_git_and_never_overwrites_grades(lab):
    path = lab.root / "a [sheet].csv"
    lab.ok("rate", "study", "--export", path)
    rows, first = read_sheet(path), path.read_bytes()
    assert list(rows[0]) == ["token", "prompt", "response", "criterion", "grade"]
    assert len({row["token"] for row in rows}) == 22  # Neither the blank response nor the missing one.
    assert {(row["criterion"], row["grade"]) for row in rows} == {("Is it the capital of Norway?", "")}
    assert all(row["token"].isalpha() for row in rows)
    assert [row["prompt"] for row in rows[:5]] != [f"Question {n}?" for n in range(5)]
    assert lab.git("status", "--porcelain") == ""
    lab.ok("rate", "study", "--export", path)
    assert path.read_bytes() == first
    write_sheet(path, graded(rows))
    assert "may hold grades" in lab.govern("rate", "study", "--export", path).err
    assert read_sheet(path) == graded(rows)
    assert lab.govern("rate", "study", "--import", write_sheet(lab.root / "data.csv", [{"a": 1}])).code == 2
    assert hand_in(lab, rows, lab.root / "ungraded.csv").code == 2
    assert lab.git("status", "--porcelain").split() == ["??", "data.csv"]
    write_sheet(lab.root / "copy.csv", graded(rows), delimiter=";")
    lab.git("add", "copy.csv")
    assert "copy.csv, which is a rater's sheet" in lab.govern("validate").text


def test_two_raters_complete_the_result(lab):
    rows = exported(lab)
    ann = graded(rows)
    bo = graded(
        rows, lambda row: row["response"] == "Oslo" and row["prompt"] != "Question 8?", ("pass", "fail")
    )
    assert hand_in(lab, graded(rows, lambda _: True), "ann.csv").json["state"] == "unfinished"
    assert "replaces" in hand_in(lab, ann, "ann.csv").err
    assert "no second rater" in hand_in(lab, ann[::-1], "again.csv").err
    assert "no grade was taken" in hand_in(lab, bo[1:], "bo.csv").err
    report = hand_in(lab, bo, "bo.csv").json
    assert (report["verdict"], metric(report, "quiz.score")["value"]) == ("pass", pytest.approx(8.5 / 11))
    assert metric(report, "quiz.score", "old")["value"] == 0.25
    (raters,) = report["raters"]
    assert (raters["raters"], raters["responses"], raters["agreement"]) == (2, 22, pytest.approx(21 / 22))
    assert any("cannot check that people graded quiz" in limit for limit in report["limits"])
    signed = json.loads((lab.ledger("study") / "0003-result.json").read_text())["predicate"]["body"]
    digests = [hashlib.sha256((lab.home / name).read_bytes()).hexdigest() for name in ("ann.csv", "bo.csv")]
    assert signed["outcome"]["sheets"] == digests
    assert "Oslo" not in (lab.ledger("study") / "0003-items.jsonl").read_text()
    assert lab.findings("--replay", "12") == []
    assert "not awaiting grades" in hand_in(lab, bo, "bo.csv").err
    # The next attempt has the same responses, and still takes no earlier sheet.
    assert lab.govern("run", "study").code == 2
    assert "another study or attempt" in hand_in(lab, ann, "ann.csv").err


def test_named_raters_may_agree_on_every_row_and_the_report_says_so(lab):
    ann, bo = (
        write_sheet(lab.home / f"{name}.csv", [row | {"Rater": name} for row in graded(exported(lab))])
        for name in ("ann", "bo")
    )
    assert "still awaiting" in lab.ok("rate", "study", "--import", ann, "--import", ann).err
    done = lab.ok("rate", "study", "--import", bo)
    assert "handed in twice" in done.out and "kappa 1.00" in done.out


def test_finishing_without_the_stricter_rater_cannot_pass(lab):
    hand_in(lab, graded(exported(lab)))
    report = lab.ok("run", "study", "--finish", "--format", "json").json
    assert (report["state"], report["verdict"]) == ("finished", "inconclusive")
    assert any("1 of the 2 sheets" in warning for warning in report["warnings"])


def test_a_packed_job_is_rated_after_it_is_collected_and_takes_no_second_signer(tmp_path):
    arms = {"new": {"trivial": "constant", "text": "Oslo"}}
    lab, job = people_study(tmp_path, arms, rows=questions(8)), tmp_path / "job"
    runner = lab.enrol("runner")
    lab.ok("freeze", "study")
    lab.ok("run", "study", "--pack", job)
    assert "does not have all the responses" in lab.govern("rate", "study", "--export", "a.csv").err
    assert "could not sign its rows" in lab.govern("work", job, "--key", runner).err
    lab.ok("work", job)
    assert "awaiting grades" in lab.govern("run", "study", "--collect", job).err
    assert hand_in(lab, graded(exported(lab))).json["verdict"] == "pass"


def test_a_pilot_is_not_graded_and_does_not_mislead_power(tmp_path):
    arms, rules = {"new": marked("1" * 30)}, [rule(metric="quiz.score", at_least=0.2)]
    lab = people_study(tmp_path, arms, rules=rules)
    report = lab.ok("pilot", "study", "--items", "2", "--format", "json").json
    assert (metric(report, "quiz.score")["unclear"], report["raters"][0]["raters"]) == (2, 0)
    assert lab.ok("power", "study", "--format", "json").json["rules"][0]["chance"] > 0.9
    lab.edit("registry/registry.yaml", '"policy": {}', '"policy": {"require": ["independent-run"]}')
    assert "people grade `quiz`, and the policy requires" in lab.govern("validate").text


def test_each_run_of_a_gate_has_its_own_sheet(tmp_path):
    lab = people_study(
        tmp_path,
        {"new": {"pending": "This week's."}},
        rows=questions(12),
        files={"good.jsonl": marked("1" * 12), "bad.jsonl": marked("0" * 12)},
        standing=True,
    )
    lab.ok("freeze", "study")
    for name in ("bad", "good"):
        assert lab.govern("run", "study", "--as", name, "--bind", f"new=recorded:{name}.jsonl").code == 2
        lab.ok("rate", f"study.{name}", "--export", sheet := lab.home / f"{name}.csv")
        write_sheet(sheet, graded(read_sheet(sheet)))
    assert "cannot be voided" in lab.govern("run", "study.bad", "--void", "--reason", "Bad grades.").err
    assert "govern rate study.NAME" in lab.govern("rate", "study", "--import", sheet).err
    assert "another study or attempt" in lab.govern("rate", "study.bad", "--import", sheet).err
    for name, verdict in (("good", "pass"), ("bad", "fail")):
        report = lab.ok(
            "rate", f"study.{name}", "--import", lab.home / f"{name}.csv", "--format", "json"
        ).json
        assert report["verdict"] == verdict
    assert report == lab.report("study.bad")
    assert lab.findings() == []
