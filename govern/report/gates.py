"""What a report says of a standing gate, and of one of its runs."""

from collections import Counter
from collections.abc import Iterator

from govern.core.evidence import Evidence, Family
from govern.core.format.frozen import Frozen
from govern.core.format.records import Environment
from govern.core.gates.candidates import earlier_runs, has_seen, item_marks
from govern.core.gates.reuse import needs_text
from govern.core.state import Ledger
from govern.report.caveats import outcome_warnings
from govern.report.figures import Worded
from govern.report.model import CandidateReport, ReuseReport, RunReport
from govern.report.reasons import sentence
from govern.report.served import served_warnings
from govern.support.wording import counted, listed

_SECOND_TRIES = ("restarted", "lost-responses")


def runs_of(family: Family) -> Iterator[RunReport]:
    """Every candidate, the latest last."""
    previous = None
    for study, evidence in family.runs.items():
        ledger, run = evidence.ledger, evidence.ledger.gate_run
        result = ledger.runs[-1].result if ledger.runs and not evidence.is_broken else None
        figures = result.body.outcome.figures if result else None
        edition = len(ledger.gate.declarations) if ledger.gate else None
        worded = Worded(ledger.check_drawn(), figures) if figures else None
        yield RunReport(
            study=study,
            state="voided" if evidence.state == "frozen" and ledger.voided else evidence.state,
            verdict=evidence.verdict,
            time=ledger.records[0].header.time if ledger.records else None,
            bound=run.bound if run else {},
            candidate=run.candidate if run else None,
            edition=edition,
            breaks_trend=bool(edition and previous and edition != previous),
            metrics=worded.metrics() if worded else [],
            rules=worded.rules() if worded else [],
        )
        previous = edition or previous


def gate_summary(family: Family | None) -> str:
    latest = family.latest if family else None
    if family is None or latest is None:
        return "A standing gate, with no run yet."
    outcome = (
        f"has the verdict {latest.verdict}" if latest.state == "finished" else "has no result that counts"
    )
    return f"A standing gate with {counted(len(family.runs), 'run')}. The latest, {latest.study}, {outcome}."


def candidate_of(evidence: Evidence) -> CandidateReport | None:
    ledger, run = evidence.ledger, evidence.ledger.gate_run
    if run is None or ledger.gate is None:
        return None
    return CandidateReport(
        gate=run.gate,
        edition=len(ledger.gate.declarations),
        bound=run.bound,
        candidate=run.candidate,
        confidence=ledger.check_drawn().budget.confidence,
        reused=list(_reused(evidence)),
    )


def _reused(evidence: Evidence) -> Iterator[ReuseReport]:
    ledger, family = evidence.ledger, evidence.family
    result = ledger.runs[-1].result if ledger.runs else None
    if not (ledger.reused and result and family):
        return
    rows = (row for row in evidence.rows(result).items if "reused" in row)
    items = {(row["arm"], row["reused"], row["endpoint"], row["id"]) for row in rows}
    for (arm, study), count in sorted(Counter(item[:2] for item in items).items()):
        made = family.runs[study].ledger.runs[-1].result
        yield ReuseReport(arm=arm, study=study, items=count, time=made.header.time if made else "")


def reuse_warnings(evidence: Evidence) -> Iterator[str]:
    """What was in doubt about an arm's rows when they were made is in doubt in each run that takes them."""
    ledger, family = evidence.ledger, evidence.family
    if not (ledger.reused and family and ledger.runs and (result := ledger.runs[-1].result)):
        return
    frozen, outcome = ledger.check_drawn(), result.body.outcome
    artifacts = ledger.runs[-1].attempt.body.artifacts

    def warnings(environment: Environment) -> list[str]:
        there = outcome.model_copy(update={"environment": environment})
        return [*served_warnings(frozen, {}, environment), *outcome_warnings(frozen, there)]

    known = warnings(outcome.environment)
    for one in _reused(evidence):
        source, own = family.runs[one.study], outcome.environment
        said = [sentence(found.message) for found in source.findings if found.rule in _SECOND_TRIES]
        said += ["That run has been withdrawn."] if source.ledger.withdrawal else []
        attempt, made = source.ledger.runs[-1].attempt.body, source.ledger.runs[-1].result
        for name, artifact in attempt.artifacts.items():
            if made and artifact.fingerprint == artifacts[one.arm].fingerprint:
                then = made.body.outcome.environment
                its = [
                    it.model_copy(update={"arm": one.arm}) for it in then.reasoning_problems if it.arm == name
                ]
                arms = own.arms | {one.arm: then.arms.get(name, {})}
                said += warnings(own.model_copy(update={"arms": arms, "reasoning_problems": its}))
        yield from (f"{one.arm} has rows from {one.study}: {it}" for it in said if it not in known)


def gate_limits(evidence: Evidence, frozen: Frozen, candidate: CandidateReport | None) -> Iterator[str]:
    if not frozen.plan.standing:
        return
    family, marks = evidence.family, item_marks(frozen)
    after = frozen.run.after if frozen.run else family.heads if family else {}
    seen = sum(has_seen(one, marks) for one in earlier_runs(family, after)) if family else 0
    yield (
        "The candidates since the last pass share one error budget. The chance that any of them passes while "
        f"on the wrong side of a blocking rule is at most {(1 - frozen.plan.confidence) * 100:.3g}%. "
        "Each pass starts a new budget. So does an amendment to items that none of those candidates has seen."
    )
    yield (
        "That error rate assumes that no candidate was tuned on these items. "
        f"They have been seen by {counted(seen, 'earlier run' if frozen.run else 'run')} of this gate."
    )
    if counts := [rule.id for rule in frozen.plan.rules if rule.blocking and not rule.is_bound]:
        yield (
            f"The error budget does not cover a rule that counts items ({listed(counts)}). "
            "Each candidate gets a new chance at it."
        )
    for one in candidate.reused if candidate else ():
        is_pinned = frozen.plan.arms[one.arm].kind in ("model", "trivial")
        drift = "" if is_pinned else " What answers for that arm may have changed since."
        source = f"reused from {one.study}, of {one.time[:10]}"
        yield f"The rows of {one.arm} for {counted(one.items, 'item')} are {source}.{drift}"
    asked = [name for name in frozen.endpoints if needs_text(frozen, name)]
    if asked and (arms := [name for name, arm in frozen.plan.arms.items() if arm.reuse]):
        yield f"{listed(asked)}: Scoring needs the responses, so each run asks {listed(arms)} again."


def recording_warnings(ledger: Ledger) -> Iterator[str]:
    """The gate promised a way of serving the candidate, and nothing shows that a recording kept to it."""
    run = ledger.gate_run
    for name in run.bound if run else ():
        promised = (ledger.gate or ledger).check_drawn().plan.arms[name].as_json().keys() - {
            "pending",
            "scaffold",
        }
        if promised and ledger.check_drawn().plan.arms[name].recorded:
            yield f"Imported: {name} is a recording, made without the gate's {listed(sorted(promised))}."
