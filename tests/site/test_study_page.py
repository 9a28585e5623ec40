"""What a study's page adds to its report."""

from dataclasses import replace

import pytest

from govern.core.trust import Trust
from govern.ledger.files import read_folder
from govern.ledger.signers import read_signers
from govern.ledger.verify import verify_now
from govern.report.build import build_report
from govern.site.render import render
from govern.site.study_page import StudyPage
from tests.support.pages import Parsed


def page_of(lab, study):
    files = read_folder(lab.root / "preregistrations" / study)
    evidence = verify_now(study, files, Trust(read_signers(lab.root)))
    return StudyPage(evidence, build_report(evidence, []), None, ())


def with_first(study_page, field, **changes):
    first, *rest = getattr(study_page.report, field)
    changed = {field: [first.model_copy(update=changes), *rest]}
    return replace(study_page, report=study_page.report.model_copy(update=changed))


@pytest.mark.parametrize(("verdict", "words"), [("inconclusive", "inconclusive"), (None, "it has no result")])
def test_an_earlier_attempt_that_did_not_pass_stands_beside_the_pass(shown, verdict, words):
    study_page = page_of(shown, "amended")
    assert not any("did not pass" in caution for caution in study_page.cautions)
    assert f"Attempt 1 did not pass: {words}." in with_first(study_page, "attempts", verdict=verdict).cautions


@pytest.mark.parametrize(("p_value", "is_flagged"), [(0.01, True), (0.2, False)])
def test_a_flag_with_no_rule_on_it_stands_beside_the_pass(shown, p_value, is_flagged):
    study_page = with_first(page_of(shown, "amended"), "metrics", p_value=p_value)
    assert any("flagged" in caution for caution in study_page.cautions) == is_flagged


def test_a_scorer_that_had_no_floor_is_not_shown_as_qualified(shown):
    study_page = with_first(page_of(shown, "judged"), "judges", floors={})
    assert (
        f"No floor {study_page.report.judges[0].endpoint},"
        in Parsed(render("study.html", study=study_page)).words
    )


@pytest.mark.parametrize("study", ["amended", "judged", "README"])
def test_every_figure_has_a_meaning(shown, study):
    study_page = page_of(shown, study)
    meanings = {study_page.meaning(one.metric) for one in study_page.report.metrics}
    assert meanings
    assert not meanings & {"", "higher is better", "lower is better"}
