"""Builds a study's report from its verified ledger. Nothing here reads a file or asks git."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from govern.audit.exposure import Footprint, exposure_of, exposure_warnings, second_tries
from govern.audit.reruns import independent_runner, rerun_assurance, rerun_limits
from govern.audit.witnesses import assurance_of, witnesses_of
from govern.core.disclosures import disclosures
from govern.core.evidence import Evidence
from govern.core.format.frozen import Frozen
from govern.core.format.records import Amendment, Artifact, Outcome, Withdrawal
from govern.core.format.registry import Source
from govern.core.grades import graded_endpoints
from govern.core.state import Ledger
from govern.report import caveats, gates
from govern.report.attempts import arms_of, attempts_of, voids_of
from govern.report.cautions import assumptions_of, cautions_of
from govern.report.errata import errata_of
from govern.report.exploratory import exploratory_of
from govern.report.figures import Worded
from govern.report.items import with_items
from govern.report.looks import looks_of, stop_limits, stop_words
from govern.report.model import AmendmentReport, Report, RuleReport
from govern.report.protocol import protocol_of
from govern.report.raters import raters_limits, raters_report, raters_warnings
from govern.report.reasons import sentence
from govern.report.served import served_warnings, token_report
from govern.report.wording import change_words
from govern.support.wording import counted, listed


def build_report(evidence: Evidence, footprints: Iterable[Footprint]) -> Report:
    """`footprints` say what the workspace's other studies ran, which may have been the same items."""
    ledger, state = evidence.ledger, evidence.state
    base: dict[str, Any] = {
        "study": evidence.study,
        "state": state,
        "verdict": evidence.verdict,
        "head": evidence.head,
        "signers": ledger.signers,
    }
    if ledger.in_force is None or state == "broken":
        title = ledger.in_force.body.frozen.plan.title if ledger.in_force else evidence.study
        base["warnings"] = list(caveats.pilot_warnings(ledger))
        return Report(title=title, summary=_summary(evidence, []), attempts=attempts_of(ledger, None), **base)
    frozen, run = ledger.frozen or ledger.in_force.body.frozen, ledger.runs[-1] if ledger.runs else None
    outcome = run.result.body.outcome if run and run.result else None
    attempt = run.attempt.body if run else None
    fields = _fields_of(
        frozen, attempt.artifacts if attempt else {}, outcome, attempt.sources if attempt else {}
    )
    started = run.attempt.header.time if run else None
    own, others = Footprint.of(evidence.study, evidence.files), list(footprints)
    exposure = exposure_of(own, started, others)
    witnesses = list(witnesses_of(ledger))
    warnings = [
        *exposure_warnings(exposure),
        *(message for _, message in second_tries(own, others)),
        *caveats.pilot_warnings(ledger.gate or ledger),
        *fields["warnings"],
        *(sentence(finding.message) for finding in disclosures(evidence)),
        *gates.recording_warnings(ledger),
        *gates.reuse_warnings(evidence),
    ]
    fields["warnings"] = list(dict.fromkeys(warnings))
    fields["run"], fields["standing"] = gates.candidate_of(evidence), ledger.is_gate
    fields["runs"] = list(gates.runs_of(evidence.family)) if ledger.is_gate and evidence.family else []
    fields["limits"] += gates.gate_limits(evidence, frozen, fields["run"])
    fields["limits"] += rerun_limits(ledger)
    fields["limits"] += caveats.pool_limits(ledger.gate or ledger)
    attempts = attempts_of(ledger, frozen)
    if outcome:
        fields["rules"] = with_items(evidence, attempts)
    return Report(
        summary=_summary(evidence, fields["rules"]) + stop_words(fields["looks"]),
        attempt=len(ledger.runs) or None,
        attempts=attempts,
        voided=voids_of(ledger, frozen),
        amendments=list(_amendments(ledger)),
        exploratory=exploratory_of(evidence),
        witnesses=witnesses,
        independent_runner=independent_runner(ledger),
        assurance=assurance_of(witnesses) + rerun_assurance(ledger),
        exposure=exposure,
        errata=errata_of(evidence, frozen),
        **base,
        **fields,
    )


def report_of_pilot(evidence: Evidence) -> Report:
    """What the latest pilot saw. It decides nothing."""
    pilot = evidence.ledger.pilots[-1].body
    return Report(
        study=evidence.study,
        state="piloted",
        verdict="inconclusive",
        summary="A pilot decides nothing, and the study will leave its prompts out.",
        head=evidence.head,
        **_fields_of(pilot.frozen, pilot.artifacts, pilot.outcome, {}),
    )


def _fields_of(
    frozen: Frozen, artifacts: Mapping[str, Artifact], outcome: Outcome | None, bound: Mapping[str, Source]
) -> dict[str, Any]:
    """The fields of a report that depend only on a plan and its outcome. A pilot has these too."""
    plan, worded = frozen.plan, Worded(frozen, outcome.figures if outcome else None)
    arms = arms_of(frozen, artifacts, outcome, bound)
    fields = {
        **{key: getattr(plan, key) for key in ("title", "question", "expect", "confidence")},
        "analysis": frozen.analysis_version,
        "attempts_allowed": plan.attempts,
        "looks": (looks := looks_of(frozen, worded.figures)),
        "arms": arms,
        "protocol": protocol_of(frozen),
        "metrics": worded.metrics(),
        "rules": worded.rules(),
        "limits": [
            *caveats.limits_of(frozen),
            *assumptions_of(frozen),
            *stop_limits(looks),
            *raters_limits(frozen),
        ],
        "warnings": [
            *cautions_of(frozen, worded.figures),
            *served_warnings(
                frozen,
                {name: one.arm for name, one in artifacts.items()},
                outcome.environment if outcome else None,
            ),
            *caveats.noise_warnings(frozen),
        ],
    }
    # What a gate's plan chose is a limit, and not a warning. Otherwise every run would warn of it again.
    if plan.standing:
        chosen = list(served_warnings(frozen, {}, None))
        fields["warnings"] = [warning for warning in fields["warnings"] if warning not in chosen]
        fields["limits"] += chosen
    fields["limits" if plan.standing else "warnings"] += caveats.design_remarks(frozen, arms, bound, outcome)
    if outcome:
        fields |= {key: getattr(outcome.figures, key) for key in ("judges", "noise", "order_holds")}
        fields["confidence"] = outcome.figures.confidence or plan.confidence
        fields["tokens"] = list(map(token_report, outcome.figures.tokens))
        fields["raters"] = list(map(raters_report, outcome.figures.raters))
        fields["machine"] = outcome.environment.machine
        fields["served_judges"] = outcome.environment.judges
        fields["times_started"] = outcome.environment.sittings
        fields["warnings"] += caveats.outcome_warnings(frozen, outcome)
        fields["warnings"] += raters_warnings(frozen, outcome.figures)
    return fields


def _summary(evidence: Evidence, rules: Sequence[RuleReport]) -> str:
    """A failed attempt is named even if the study has since been withdrawn, or run again with no verdict."""
    words, is_fail = (
        _state_words(evidence, rules),
        evidence.state == "finished" and evidence.verdict == "fail",
    )
    return (
        f"Attempt {evidence.failed_attempt} failed. {words}"
        if evidence.failed_attempt and not is_fail
        else words
    )


def _state_words(evidence: Evidence, rules: Sequence[RuleReport]) -> str:
    ledger, state = evidence.ledger, evidence.state
    withdrawal = evidence.acknowledgement or ledger.withdrawal
    reason = withdrawal.body.reason if withdrawal and isinstance(withdrawal.body, Withdrawal) else None
    attempt = f"attempt {len(ledger.runs)} of {ledger.frozen.plan.attempts if ledger.frozen else 1}"
    if run := ledger.gate_run:
        attempt = f"this run of the gate {run.gate}"
    on = f"in {attempt}" if run else f"on {attempt}"
    if ledger.is_gate and state == "frozen":
        return gates.gate_summary(evidence.family)
    if ledger.is_gate and state == "withdrawn":
        return f"Withdrawn, so it takes no more candidates, and its earlier runs stand: {reason}"
    if state == "broken":
        return "Its evidence does not verify, so it can never pass." + (
            f" Withdrawn: {reason}" if reason else ""
        )
    if state == "withdrawn":
        return f"Withdrawn after {counted(len(ledger.runs), 'attempt')}, and can never pass: {reason}"
    if state == "unfinished" and graded_endpoints(ledger.check_drawn()):
        return (
            f"Unfinished: {attempt} has begun, and is awaiting grades. "
            f"Once its responses are in: govern rate {evidence.study} --export FILE"
        )
    if state != "finished":
        return {
            "unfinished": f"Unfinished: {attempt} has begun and has no result.",
            "frozen": "Frozen, and not run since an attempt was voided."
            if ledger.voided
            else "Frozen, and never run.",
        }.get(state, "A draft: nothing has been promised yet.")
    blocking = [rule for rule in rules if rule.rule.blocking]
    if evidence.verdict == "pass":
        return f"Passed {on}: every blocking rule holds."
    if failed := [rule.id for rule in blocking if rule.verdict == "fail"]:
        return f"Failed {on}, by {_named(failed)}."
    if undecided := [rule.id for rule in blocking if rule.verdict != "pass"]:
        return f"Inconclusive {on}: {_named(undecided)} neither passed nor failed."
    return f"Inconclusive {on}: the plan has no blocking rule."


def _named(rules: Sequence[str]) -> str:
    return f"the rule{'s' * (len(rules) > 1)} {listed(rules)}"


def _amendments(ledger: Ledger) -> Iterator[AmendmentReport]:
    for record in ledger.declarations:
        if isinstance(body := record.body, Amendment):
            yield AmendmentReport(
                record=record.name,
                time=record.header.time,
                reason=body.reason,
                post_hoc=record.name in ledger.post_hoc,
                seen=body.seen,
                changes=body.changes,
                differences=list(map(change_words, body.changes)),
                runs=list(body.runs),
            )
