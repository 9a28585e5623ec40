"""What a study's page adds to its report."""

from dataclasses import replace

import pytest

from govern.ledger.layout import read_folder
from govern.ledger.signers import Signers
from govern.publish.site.render import render
from govern.publish.site.story import Story
from govern.study.evidence import Trust, examine
from govern.study.report import build_report
from tests.support.pages import Parsed


def story_of(lab, study):
    files = read_folder(lab.root / "preregistrations" / study)
    evidence = examine(study, files, Trust(Signers.of(lab.root)))
    return Story(evidence, build_report(evidence, []), None, ())


def with_first(story, field, **changes):
    first, *rest = getattr(story.report, field)
    changed = {field: [first.model_copy(update=changes), *rest]}
    return replace(story, report=story.report.model_copy(update=changed))


@pytest.mark.parametrize(("verdict", "words"), [("inconclusive", "inconclusive"), (None, "it has no result")])
def test_an_earlier_attempt_that_did_not_pass_stands_beside_the_pass(shown, verdict, words):
    story = story_of(shown, "amended")
    assert not any("did not pass" in caution for caution in story.cautions)
    assert f"Attempt 1 did not pass: {words}." in with_first(story, "attempts", verdict=verdict).cautions


@pytest.mark.parametrize(("p_value", "is_flagged"), [(0.01, True), (0.2, False)])
def test_a_flag_with_no_rule_on_it_stands_beside_the_pass(shown, p_value, is_flagged):
    story = with_first(story_of(shown, "amended"), "metrics", p_value=p_value)
    assert any("flagged" in caution for caution in story.cautions) == is_flagged


def test_a_scorer_that_had_no_floor_is_not_shown_as_qualified(shown):
    story = with_first(story_of(shown, "judged"), "judges", floors={})
    assert f"No floor {story.report.judges[0].endpoint}," in Parsed(render("study.html", story=story)).words


@pytest.mark.parametrize("study", ["amended", "judged", "README"])
def test_every_figure_has_a_meaning(shown, study):
    story = story_of(shown, study)
    meanings = {story.meaning(one.metric) for one in story.report.metrics}
    assert meanings
    assert not meanings & {"", "higher is better", "lower is better"}
