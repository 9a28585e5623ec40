"""A study that a known flaw touches keeps its verdict, and says so wherever it is shown."""

from pathlib import Path

import pytest

import govern
from govern.audit.workspace import Audit, verified
from govern.core.errata import errata_for
from govern.core.format.plan import Arm
from govern.workspace.layout import LOCK, Workspace
from tests.support.format_1 import FORMAT_1
from tests.support.judged import NO, YES, pairwise_lab, said
from tests.support.release import run_first_release
from tests.support.studies import endpoint, marked, questions, quiz, rule


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return FORMAT_1.finished_lab(tmp_path_factory.mktemp("errata"))


def study_in_first_release(lab):
    (lab.root / LOCK).unlink()  # That release refuses today's lock.
    for command in (["pin"], ["freeze", "study"], ["run", "study"]):
        done = run_first_release(lab, *command)
        assert done.code == 0, done.text
        if command == ["pin"]:
            lab.commit()


def test_only_the_rules_that_a_flaw_touches_are_named(lab):
    report = lab.report("judged")
    (erratum,) = (one for one in report["errata"] if one["id"] == "judge-errors")
    calibrated = {judge["endpoint"] for judge in report["judges"]}
    touched = [rule["id"] for rule in report["rules"] if rule["rule"]["metric"].split(".")[0] in calibrated]
    assert erratum["rules"] == touched != []
    assert report["verdict"] == FORMAT_1.read("reports/judged.json")["verdict"]
    assert "judge-errors" not in [one["id"] for one in lab.report("weighed")["errata"]]


@pytest.mark.parametrize("output", ["text", "markdown", "junit", "csv"])
def test_every_format_carries_it(lab, output):
    assert "that its calibration measured" in " ".join(
        lab.govern("report", "judged", "--format", output).out.split()
    )


def test_the_page_carries_it(lab):
    lab.ok("site")
    assert "Erratum judge-errors" in (lab.root / "build/site/studies/judged/index.html").read_text()


def test_this_repositorys_study_keeps_its_pass_beside_todays_figures():
    report = govern.report(govern.Workspace(Path(__file__).parents[2]), "served-variant")
    today = {rule.id: rule for erratum in report.errata for rule in erratum.today}
    assert (report.verdict, report.analysis) == ("pass", 1)
    assert today["same-kinds"].corrected.value > today["same-kinds"].value
    assert (today["same-capitals"].verdict, today["same-capitals"].cause) == ("inconclusive", "empty")


def test_a_flaw_that_the_rows_cannot_mend_gives_no_figure(tmp_path):
    rows = questions(60, topic=lambda n: min(n, 5), prompt=lambda n: f"Question {n // 2}{' ' * n}")
    lab = quiz(
        tmp_path,
        {"new": marked("1" * 59 + " ")},
        [rule(at_most=1)],
        rows=rows,
        planned={"items": 59, "stratify": "topic"},
    )
    study_in_first_release(lab)
    errata = {erratum["id"]: erratum["today"] for erratum in lab.report("study")["errata"]}
    assert {"unweighted-strata", "copies"} <= errata.keys() and not any(errata.values())


def test_a_ceiling_that_unread_replies_may_have_helped_gets_no_figure(tmp_path):
    lab = quiz(
        tmp_path,
        {"new": said("", *["Hard to say."] * 99)},
        [rule("ceiling", at_most=0.1), rule("floor", at_least=0)],
        rows=questions(100, answer=lambda n: "7"),
        entry=endpoint({"kind": "exact", "extract": "last-number"}),
    )
    study_in_first_release(lab)
    errata = {erratum["id"]: erratum for erratum in lab.report("study")["errata"]}
    assert (errata["unread"]["rules"], errata["unanswered"]["today"]) == (["ceiling"], [])


def test_a_scorers_flaw_is_named_for_figures_that_no_rule_uses(lab):
    frozen = verified(Audit.of(Workspace(lab.root)).study("judged")).ledger.check_drawn()
    flaws = {
        erratum.id for erratum, _ in errata_for(frozen, None) if erratum.applies_to.startswith("scorer/")
    }
    unruled = frozen.model_copy(update={"plan": frozen.plan.model_copy(update={"rules": []})})
    assert (
        {erratum.id: rules for erratum, rules in errata_for(unruled, None)}
        == {id_: [] for id_ in flaws}
        != {}
    )


def test_a_win_rate_gets_no_figure_since_its_pairs_had_one_label(tmp_path):
    rules = [rule(metric="quiz.win_rate", at_least=0.6)]
    lab = pairwise_lab(tmp_path, [NO] * 36 + [YES] * 4, [YES] * 36 + [NO] * 4, rules)
    study_in_first_release(lab)
    report = lab.report("study")
    errata = {erratum["id"]: erratum["today"] for erratum in report["errata"]}
    assert (report["verdict"], errata["judge-errors"]) == ("pass", [])


def test_a_study_frozen_today_has_none(finished):
    assert finished.report()["errata"] == []


def test_the_first_rules_for_replies_touch_only_the_plans_that_they_concern(lab):
    def touched(frozen):
        return {
            erratum.id: rules
            for erratum, rules in errata_for(frozen, None)
            if erratum.applies_to == "message-handling/1"
        }

    def frozen_of(study):
        return verified(Audit.of(Workspace(lab.root)).study(study)).ledger.check_drawn()

    weighed, judged = frozen_of("weighed"), frozen_of("judged")
    kinds = {rule.id: weighed.tasks[rule.endpoint].scorer.kind for rule in weighed.plan.rules if rule.arm}
    assert touched(weighed) == {"two-start-tokens": [id_ for id_ in kinds if kinds[id_] == "perplexity"]}
    assert touched(weighed.model_copy(update={"message_handling": 2})) == touched(judged) == {}
    arms = {name: Arm(recorded="responses/gpt-oss-20b.jsonl") for name in judged.plan.arms}
    reasoning = judged.model_copy(update={"plan": judged.plan.model_copy(update={"arms": arms})})
    assert list(touched(reasoning)) == ["reasoning-marks"]
