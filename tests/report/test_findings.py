import json
from dataclasses import replace

import pytest

from govern.core.findings import Finding
from govern.report.formats.findings import FORMATS, render_findings, tally
from tests.support.drafts import PLAN

pytest_plugins = ["tests.support.drafts"]

FINDING = Finding("gated", "error", "a b,c.yaml", 3, "100% wrong", "Why.", "Fix.", 6, "key: value  # note")


def test_whole_finding(valid):
    valid.edit(PLAN, "sums: {items: 100}", "sums: {items: 500}")
    assert render_findings(valid.findings(), "text") == (
        "error[too-few-items]: `sums` has 100 items, and the plan asks for 500\n"
        "  --> preregistrations/release-gate.yaml:14:17\n"
        "   |\n"
        "14 |   sums: {items: 500}\n"
        "   |                 ^^^\n"
        "   |\n"
        "  why: govern never runs fewer items than the plan promises.\n"
        "  fix: Ask for at most 100, or write `items: all`.\n"
        " docs: govern validate --explain too-few-items"
    )


def test_carets_allow_for_wide_characters():
    text = render_findings([replace(FINDING, source_line="名前: 値です # c", column=5)], "text")
    assert "   |       ^^^^^^\n" in text


def test_json():
    (found,) = json.loads(render_findings([FINDING], "json"))["findings"]
    assert found.items() >= {"rule": "gated", "severity": "error", "file": "a b,c.yaml", "line": 3}.items()


def test_sarif():
    (run,) = json.loads(render_findings([FINDING], "sarif"))["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]] == {"id": "gated"}
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a%20b%2Cc.yaml"}


def test_github_annotation_stays_on_one_line():
    expected = "::error file=a b%2Cc.yaml,line=3,col=6,title=gated::100%25 wrong%0AWhy.%0AFix: Fix."
    assert render_findings([FINDING], "github") == expected


@pytest.mark.parametrize("format", FORMATS)
def test_secrets_and_terminal_codes_are_not_repeated(format):
    text = "url: https://me:hunter2@example.org/v1?key=hunter2 \x1b[2J"
    printed = render_findings([replace(FINDING, message=text, source_line=text)], format)
    assert "hunter2" not in printed
    assert "\x1b" not in printed


def test_key_typed_in_place_of_its_variable_is_not_repeated(valid):
    arm = {"recorded": None, "url": "http://localhost/v1", "name": "m", "key_env": "sk-hunter2"}
    printed = render_findings(valid.plan(arms={"current": arm}).findings(), "text")
    assert "key_env" in printed
    assert "hunter2" not in printed


def test_colour_is_only_on_request():
    assert "\x1b[1;31merror[gated]" in render_findings([FINDING], "text", colour=True)


def test_tally():
    warning = replace(FINDING, severity="warning")
    assert (tally([]), tally([FINDING, warning, warning])) == ("no problems", "1 error and 2 warnings")
