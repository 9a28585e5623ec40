"""Every format of a report, with text in it that wants to be markup."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import markdown
import pytest

from govern.core.format.figures import RuleFigure
from govern.core.format.plan import Rule
from govern.report.wording import measured
from tests.support.lab import Lab
from tests.support.pages import Parsed
from tests.support.studies import RIGHT, WRONG, marked, outcome, questions, quiz, rule

HOSTILE = "<notes>x < y</notes> <!-- aside --> **stars** [bold]a|b"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    rows = [row | {"response": f"{HOSTILE}\x1b[2J"} for row in marked("1" * 10)]
    rules = [
        rule("=1+1", at_most=0.5),
        rule(HOSTILE, at_most=0.2, blocking=False),
        rule("open", at_least=0.2),
    ]
    lab = quiz(tmp_path_factory.mktemp("hostile"), {"new": rows}, rules, title=f"{HOSTILE}\x1b[2J")
    outcome(lab)
    return lab


def test_a_terminal_gets_every_character_and_no_escape(lab):
    for command in ("report", "show"):
        text = lab.govern(command, "study").out
        assert f"{HOSTILE}\\x1b[2J" in text
        assert "\x1b" not in text


def test_markdown_keeps_text_as_text_and_its_tables_whole(lab):
    page = markdown.markdown(lab.govern("report", "study", "--format", "markdown").out, extensions=["tables"])
    assert not re.search("<notes|<!--|<strong|<a ", page)
    assert html.unescape(page).count(HOSTILE) == 3
    assert [row.count("<td") for row in page.split("</table>")[0].split("<tr>")[2:]] == [4, 4, 4]


def test_markdown_counts_the_broken_items_and_gives_ids_without_text(tmp_path):
    ids = ["<b>@a|b" + "x" * 80, *(f"q{n:02}" for n in range(1, 25))]
    rows, old, new = (
        [row | {"id": id_} for row, id_ in zip(rows, ids, strict=True)]
        for rows in (questions(25), marked("1" * 24 + "0"), marked("0" * 23 + "11"))
    )
    rules = [rule("steady", versus="old", flips="none"), rule("easy", max_failures=24)]
    outcome(lab := quiz(tmp_path, {"old": old, "new": new}, rules, rows=rows))
    text = lab.govern("report", "study", "--format", "markdown").out
    section = text.partition("### What broke, by item id")[2].partition("###")[0]
    assert Parsed(markdown.markdown(section)).words.strip() == (
        "steady: 23 items broke (right with old, wrong with new). "
        f"{ids[0][:80]}…, {', '.join(ids[1:20])} and 3 more"
    )
    assert not re.search(f"Question|{RIGHT}|{WRONG}", text)


def test_csv_is_safe_in_a_spreadsheet(lab):
    rows = list(csv.DictReader(io.StringIO(lab.govern("report", "study", "--format", "csv").out)))
    assert [row["id"] for row in rows if row["kind"] == "rule"] == ["'=1+1", HOSTILE, "open"]
    assert float(rows[-1]["high"]) == pytest.approx(0.2775, abs=1e-4)


def test_junit_fails_whatever_keeps_the_study_from_passing(lab):
    done = lab.govern("report", "study", "--format", "junit")
    cases = ElementTree.fromstring(done.out).iter("testcase")
    assert {case.get("name"): case[0].tag for case in cases} == {
        "=1+1": "system-out",
        HOSTILE: "skipped",
        "open": "failure",
        "study verdict": "failure",
    }
    assert done.code == 1


def test_a_study_that_was_never_run_fails_in_junit_too(frozen):
    suite = ElementTree.fromstring(frozen.govern("report", Lab.STUDY, "--format", "junit").out)[0]
    assert suite.get("failures") == suite.get("tests") == "5"


def test_a_bound_that_misses_is_not_rounded_onto_its_threshold():
    figure = RuleFigure(id="rule", verdict="inconclusive", value=0.8, low=0.69996, high=0.87)
    assert "69.996%" in measured(Rule(**rule(at_least=0.7)), figure, True)


def test_post_hoc_rules_are_exploratory_and_change_no_verdict(finished):
    finished.edit_plan("    flips: none", "    at_least: -0.5")
    finished.ok("amend", Lab.STUDY, "--reason", "One flip is tolerable.")
    report = finished.report()
    assert (report["verdict"], report["rules"][3]["verdict"]) == ("fail", "fail")
    assert report["exploratory"][3]["verdict"] == "pass"
    assert "rules[3].at_least: added -0.5" in finished.govern("report", Lab.STUDY).out
