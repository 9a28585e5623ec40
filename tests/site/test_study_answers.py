"""The questions that a study's page answers: what broke, what happened before, and whom to trust."""

import re
import shlex
from dataclasses import replace

import pytest

from govern.core.format.figures import Estimate
from govern.report.notices import notices_of
from govern.report.reasons import reason_of
from govern.site.meanings import metric_judged
from govern.site.plots import rule_bars, rule_plot
from govern.site.render import render
from tests.site.test_study_page import page_of
from tests.support.format_1 import FORMAT_1
from tests.support.histories import TYPED
from tests.support.pages import Parsed, read_page


def section(lab, study, anchor):
    markup = (lab.root / "build/site/studies" / study / "index.html").read_text()
    start = f'<h2 id="{anchor}"'
    return Parsed(start + markup.partition(start)[2].partition("<h2")[0]).words


def banner(lab, study):
    return read_page(lab.root / "build/site", study).words.partition("What was promised")[0]


def test_what_broke_is_listed_by_id_and_the_printed_command_gives_the_rest(past):
    words = section(past, "retried", "broke")
    first = " ".join(f"q{n}" for n in range(30, 80))
    assert (
        f"In attempt 1, 60 items broke (right with current, wrong with candidate). {first} and 10 more."
        in words
    )
    assert "14 items mended (wrong with current, right with candidate). q106 q107" in words
    assert "Where subject is history, 10 items went wrong. q110 q111" in words
    commands = re.findall(r"govern (show .*?--(?:change|verdict) \w+)", words)
    listed = [
        {one["id"] for one in past.ok(*shlex.split(one), "--format", "json").json["items"]}
        for one in commands
    ]
    assert listed == [{f"q{n}" for n in range(30, 90)}, {f"q{n}" for n in range(110, 120)}]


@pytest.mark.parametrize("study", ["amended", "release.week-2"])
def test_each_list_is_as_long_as_its_signed_count(request, study):
    rules = request.getfixturevalue("shown" if study == "amended" else "past").report(study)["rules"]
    counting = [rule for rule in rules if rule["broke"] is not None]
    assert any(rule["broke"] for rule in counting)
    for rule in counting:
        counts = {one["kind"]: one["count"] for one in rule["items"]}
        assert counts.get("broke", 0) + counts.get("wrong", 0) == rule["broke"]
        assert counts.get("mended", 0) == (rule["mended"] or 0)


def test_slices_and_partial_scores_come_worst_first(past):
    assert re.findall(r"(\w+) candidate: ", section(past, "retried", "broke")) == [
        "history",
        "art",
        "law",
        "maths",
    ]
    assert re.search(r"12 items fell short .* q50 .* q59 q48 q49 ", section(past, "graded", "broke"))


def test_the_items_in_doubt_stand_under_an_inconclusive_rule(past):
    assert re.search(
        r"10 items had a response that was missing.* q30 .* q39", section(past, "doubted", "broke")
    )


def test_a_carried_fail_names_its_attempt_and_that_attempt_has_its_figures(past):
    assert "It failed in attempt 1, where 60 items broke, and the rule allows none." in banner(
        past, "retried"
    )
    assert "This attempt: 0 broke" in section(past, "retried", "promised")
    report = page_of(past, "retried").report
    assert rule_bars(report.rules[0], report) == []
    first = section(past, "retried", "attempts").partition("Attempt 1")[2]
    assert report.attempts[0].arms[1].fingerprint[:12] in first
    assert report.attempts[1].arms[1].fingerprint[:12] not in first
    assert "Measured: 60 broke, 14 mended" in first
    assert re.search(
        r"Where subject is law, the true value is very likely no higher than .* at least 20%", first
    )
    assert "retried.accuracy candidate 50.0%" in first
    assert "it failed in attempt 1 (60 items broke" in past.govern("report", "retried").out


def test_a_void_a_look_and_a_candidates_number_read_plainly(past):
    assert re.search(
        r"Voided .* The server was down\. Arm candidate: good", section(past, "voided", "attempts")
    )
    used = page_of(past, "staged").report.looks.items_used
    assert f"so only {used} of the 200 items were used" in section(past, "staged", "attempts")
    run = banner(past, "release.week-2")
    assert "This is run 2 of" in run and "This run is try 2." in run
    assert "“baseline” was not asked again for 24 items. Those scores are reused from release.week-1" in run
    assert TYPED not in read_page(past.root / "build/site", "voided").text


@pytest.mark.parametrize(("study", "how"), [("graded", "both as judged and"), ("checked", "decides alone")])
def test_judged_stands_beside_corrected(past, study, how):
    (figure,) = page_of(past, study).report.metrics
    judged, corrected = figure.shown.split(", corrected ")
    words = section(past, study, "judges")
    assert how in words
    assert f"{figure.metric} candidate {judged} {corrected}" in words


def test_an_independent_run_is_in_the_banner(past):
    assert "Independent run A second signer, auditor@example.org, ran" in banner(past, "voided")
    assert "asked a server for candidate, and cannot know what answered" in banner(past, "voided")
    assert notices_of(page_of(past, "retried").report) == []


def test_a_study_of_the_first_release_has_its_erratum_and_its_items(tmp_path):
    lab = FORMAT_1.finished_lab(tmp_path)
    judged = Parsed(render("study.html", study=page_of(lab, "judged"))).words
    assert "Erratum govern has since found a flaw" in judged.partition("What was promised")[0]
    assert "They were not corrected for its errors." in judged
    report = page_of(lab, "witnessed").report
    rule = next(one for one in report.rules if one.items and not one.rule.versus)
    failures = {(one.metric, one.arm): one.failures for one in report.metrics}
    assert rule.items[-1].count == failures[metric_judged(rule), rule.rule.arm]


def test_a_later_rule_on_an_endpoint_that_was_not_run_is_not_called_unsound(past):
    words = section(past, "retried", "exploratory")
    assert re.search(
        r"Not run later few.accuracy of current: at least 50% .* did not run the endpoint few", words
    )
    assert "sound" not in words + past.govern("report", "retried").out
    changed = section(past, "retried", "changed")
    assert changed.count("The endpoint few was added") == 1
    assert not set(changed) & set('{}[]"')


@pytest.mark.parametrize(
    ("bounds", "verdict", "cause", "words"),
    [
        (
            {"at_least": 0.5},
            "pass",
            "measured",
            "is very likely no lower than 60.0%, and the rule needs at least 50%.",
        ),
        (
            {"at_most": 0.5},
            "fail",
            "measured",
            "is very likely no lower than 60.0%, and the rule needs at most 50%.",
        ),
        ({"at_least": 0.9}, "fail", "measured", "no higher than 80.0%"),
        ({"at_least": 0.1, "at_most": 0.75}, "inconclusive", "measured", "could be as high as 80.0%"),
        (
            {"at_least": 0.60004},
            "inconclusive",
            "measured",
            "as low as 60.000%, and the rule needs at least 60.004%",
        ),
        ({"at_least": 0.65, "basis": "estimate"}, "pass", "measured", "The measured value is 70.0%"),
        ({"at_least": 0.5}, "inconclusive", "gaps", "at least 50%. But it would not pass with the missing"),
        ({"at_least": 0.5}, "inconclusive", "stopped", "the run stopped early"),
    ],
)
def test_the_reason_gives_the_number_that_decided_and_no_plot_contradicts_it(
    past, bounds, verdict, cause, words
):
    found = page_of(past, "few").report.rules[0]
    rule = found.rule.model_copy(update={"at_least": None} | bounds)
    figure = dict(Estimate(value=0.7, low=0.6, high=0.8)) | {"rule": rule, "verdict": verdict, "cause": cause}
    found = found.model_copy(update=figure)
    assert words in reason_of(rule, found, True)
    assert (rule_plot(found) is None) == (cause != "measured")


def test_a_page_stays_small_with_many_slices_rules_and_attempts(past):
    page = page_of(past, "retried")
    report, sliced = page.report, page.report.metrics[-1]
    slices = [sliced.model_copy(update={"metric": f"retried.accuracy@subject=s{n}"}) for n in range(5000)]
    attempts = [report.attempts[0].model_copy(update={"number": n}) for n in range(3, 1000)]
    grown = {
        "metrics": report.metrics + slices,
        "rules": report.rules * 50,
        "attempts": report.attempts + attempts,
    }
    markup = render("study.html", study=replace(page, report=report.model_copy(update=grown)))
    assert "And 4,944 more slices" in markup
    assert len(markup.encode()) < 1_000_000
