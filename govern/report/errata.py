"""The errata that touch a study, with today's figures where its rows give them."""

from collections.abc import Iterator, Sequence

from govern.core.analysis.settled import settled_before
from govern.core.analysis.versions import LATEST, analyse
from govern.core.errata import Erratum, errata_for
from govern.core.evidence import Evidence
from govern.core.format.frozen import Frozen
from govern.report.figures import Worded
from govern.report.model import ErratumReport, RuleReport
from govern.support.wording import listed

_Touches = Sequence[tuple[Erratum, list[str]]]  # Each erratum, with the ids of the rules that it touches.


def errata_of(evidence: Evidence, frozen: Frozen) -> list[ErratumReport]:
    result = evidence.ledger.runs[-1].result if evidence.ledger.runs else None
    found = list(errata_for(frozen, result.body.outcome.figures if result else None))
    reanalysed = _reanalysed(evidence, frozen) if any(erratum.is_mendable for erratum, _ in found) else []
    today = [rule for rule in reanalysed if _has_all_it_needs(rule, frozen, found)]
    return [
        ErratumReport(
            id=erratum.id,
            applies_to=erratum.applies_to,
            text=erratum.text,
            rules=rules,
            today=[rule for rule in today if erratum.is_mendable and rule.id in rules],
        )
        for erratum, rules in found
    ]


def errata_words(errata: Sequence[ErratumReport]) -> Iterator[str]:
    """Each erratum, and then each rule that they touch as it would stand today."""
    for erratum in errata:
        version = erratum.applies_to.replace("/", " ")
        touched = listed(erratum.rules) if erratum.rules else "figures that no rule uses"
        yield f"Erratum {erratum.id} ({version}), for {touched}: {erratum.text}"
    for rule in {rule.id: rule for erratum in errata for rule in erratum.today}.values():
        # Old rows do not show which items differ only in punctuation, and so count as one today.
        verdict = (
            "pass, as far as the rows show" if rule.verdict == "pass" else rule.verdict.replace("_", " ")
        )
        yield f"Under analysis {LATEST}, the verdict of {rule.id} would be {verdict}: {rule.measured}."


def _has_all_it_needs(rule: RuleReport, frozen: Frozen, found: _Touches) -> bool:
    """Whether the old records hold everything that the latest analysis needs for this rule.

    If not, the rule's new figure would look mended and still be wrong, so the report does not give it.
    """
    task = frozen.tasks.get(rule.rule.endpoint)
    # A corrected win rate needs labelled pairs with swapped sides, and analysis 1 swapped none.
    if task and task.compares and task.calibration:
        return False
    unmended = (
        erratum
        for erratum, rules in found
        if rule.id in rules and erratum.applies_to.startswith("analysis/") and not erratum.is_mendable
    )
    return all(erratum.only_spoils_a_pass and rule.verdict != "pass" for erratum in unmended)


def _reanalysed(evidence: Evidence, frozen: Frozen) -> list[RuleReport]:
    runs = evidence.ledger.runs
    if not runs or (result := runs[-1].result) is None or frozen.analysis_version == LATEST:
        return []
    latest = frozen.model_copy(update={"analysis": LATEST})
    settled = settled_before(runs[-1].attempt.body, frozen, runs)
    return Worded(latest, analyse(latest, evidence.rows(result), settled)).rules()
