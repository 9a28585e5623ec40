"""A study's report in its workspace, and whether given files are the ones that it is about."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from govern.audit.workspace import Audit, verified
from govern.core.disclosures import disclosures
from govern.core.errors import GovernError
from govern.core.evidence import Evidence
from govern.core.findings import Finding
from govern.core.gates.candidates import is_same_artifact
from govern.report.artifacts import Files
from govern.report.build import build_report
from govern.report.model import Report
from govern.report.protocol import wordings_of
from govern.support.wording import counted
from govern.workspace.layout import AnyPath, Workspace, as_workspace


@dataclass(frozen=True)
class Reported:
    """A report, with the evidence that it was made from."""

    report: Report
    evidence: Evidence  # For an earlier attempt, its ledger ends with that attempt.
    latest: "Reported | None" = None  # For a standing gate, the run whose figures the report gives.
    is_untested: bool = False  # Whether files were named that the study did not test.


def report(
    workspace: Workspace | AnyPath,
    study: str,
    *,
    artifacts: Mapping[str, str | Path] | None = None,
    attempt: int | None = None,
) -> Report:
    """Verify a study, and report its verdict and figures.

    A standing gate's report lists its runs, and has the verdict of the latest.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        artifacts: The path of a model's files, by arm, or by ARM/adapter for an adapter. The report is then
            about the attempt or run that tested those files, and passes only if there is one.
        attempt: Report on this attempt, and not the latest. The first is 1.

    Returns:
        The report. A verdict of fail is returned, and not raised.

    Raises:
        EvidenceError: The study's records do not verify.
        GovernError: There is no such study, attempt or arm.
    """
    return reported(Audit.of(as_workspace(workspace)), study, artifacts or {}, attempt).report


def reported(audit: Audit, study: str, artifacts: Mapping[str, str | Path], attempt: int | None) -> Reported:
    """What `report` returns, together with its evidence. The page and the model card need both."""
    files = Files(artifacts)
    evidence = verified(audit.study(study))
    if evidence.ledger.is_gate and not evidence.is_broken:
        if attempt is not None:
            raise GovernError(f"{study} is a standing gate, and has no attempts", fix="Name one of its runs.")
        return _of_gate(audit, evidence, files)
    runs = evidence.ledger.runs
    if attempt is not None and not 1 <= attempt <= len(runs):
        raise GovernError(f"{study} has no attempt {attempt}", fix=f"It has {counted(len(runs), 'attempt')}.")
    if files.paths and runs:
        files.check_arms(study, runs[-1].attempt.body.artifacts)
    tested = (run.attempt.body.number for run in runs if files.paths and not files.mismatches(run))
    number = attempt or max(tested, default=len(runs))
    found = _of_attempt(audit, evidence, number) if number < len(runs) else _of_latest(audit, evidence)
    return _unless_untested(found, files.mismatches(runs[number - 1] if runs else None))


def _of_latest(audit: Audit, evidence: Evidence) -> Reported:
    return Reported(report_in(audit, evidence), evidence)


def _of_gate(audit: Audit, gate: Evidence, files: Files) -> Reported:
    family = audit.whole_family(gate)
    runs, own = list(family.runs.values()), _of_latest(audit, replace(gate, family=family))
    if files.paths:
        files.check_arms(gate.study, gate.ledger.check_frozen().body.frozen.plan.arms)
        tested = [one for one in runs if one.ledger.runs and not files.mismatches(one.ledger.runs[-1])]
        if not tested:
            return _unless_untested(own, [f"no run of {gate.study} has them"])
        # Two branches may have tested the same files, and the better verdict must not hide the other.
        chosen = min(reversed(tested), key=lambda one: (one.verdict == "pass", one.verdict != "fail"))
        return _of_latest(audit, verified(audit.study(chosen.study)))
    if gate.state == "frozen" and (unmerged := audit.unmerged_latest(family)):
        # An earlier candidate's pass must not be taken for the verdict of the newest.
        study, branch = unmerged
        summary = f"Its latest run, {study}, is on another branch. Merge {branch} to read its verdict."
        return replace(own, report=own.report.model_copy(update={"summary": summary}))
    if gate.state != "frozen" or family.latest is None or family.latest.is_broken:
        return own
    latest = _of_latest(audit, verified(audit.study(family.latest.study)))
    kept = {
        key: getattr(own.report, key)
        for key in ("study", "standing", "runs", "amendments", "head", "summary")
    }
    warnings = list(dict.fromkeys([*latest.report.warnings, *map(_as_warning, gate.findings)]))
    return Reported(latest.report.model_copy(update=kept | {"warnings": warnings}), own.evidence, latest)


def _of_attempt(audit: Audit, evidence: Evidence, number: int) -> Reported:
    """An earlier attempt. Its pass stands only for artifacts that no later attempt has tested again."""
    ledger, whole = evidence.ledger, report_in(audit, evidence)
    if evidence.is_broken:
        return Reported(whole, evidence)
    view = replace(evidence, ledger=replace(ledger, runs=ledger.runs[:number]))
    found, tested = report_in(audit, view), ledger.runs[number - 1].attempt.body.artifacts
    again = [
        run
        for run in ledger.runs[number:]
        if all(is_same_artifact(one, run.attempt.body.artifacts[arm]) for arm, one in tested.items())
    ]
    update: dict[str, object] = {"attempts": whole.attempts}
    update["summary"] = f"{found.summary} This is not the latest attempt."
    if again and found.verdict == "pass":
        last = again[-1]
        verdict = last.result.body.outcome.figures.verdict if last.result else "inconclusive"
        decides = f"Attempt {last.attempt.body.number} tested the same artifacts, and decides: {verdict}."
        update |= {"verdict": verdict, "summary": f"{found.summary} {decides}"}
    return Reported(found.model_copy(update=update), view)


def _unless_untested(found: Reported, mismatches: list[str]) -> Reported:
    """The report as it is, unless the named files differ from those that were tested. Then it cannot pass."""
    if not mismatches:
        return found
    verdict = "fail" if found.report.verdict == "fail" else "inconclusive"
    summary = f"These files were not tested, so the study's verdict is not theirs: {'; '.join(mismatches)}."
    changed = found.report.model_copy(update={"verdict": verdict, "summary": summary})
    return replace(found, report=changed, is_untested=True)


def _as_warning(finding: Finding) -> str:
    return f"{finding.file}: {finding.message}."


def report_of_written(audit: Audit, evidence: Evidence) -> Report:
    """The report of a result that was just signed. A gate's other runs bear on it, so they are read again."""
    if evidence.ledger.gate:
        audit = Audit.of(audit.workspace)
        evidence = verified(audit.study(evidence.study))
    return report_in(audit, evidence)


def report_in(audit: Audit, evidence: Evidence) -> Report:
    """`build_report`, with what only the workspace and git can tell, such as records on another branch."""
    found, told = build_report(evidence, audit.footprints(but=evidence.study)), set(disclosures(evidence))
    more = [_as_warning(finding) for finding in evidence.findings if finding not in told]
    if evidence.family and audit.history and audit.history.shallow:
        more.append("This is a shallow clone, so a removed or unmerged run of the gate may be out of sight.")
    signed = evidence.ledger.in_force
    return found.model_copy(
        update={
            "warnings": [*found.warnings, *more],
            "moved_on": audit.moved_on(evidence),
            "wordings": wordings_of(signed.body.frozen) if signed and not found.metrics else [],
        }
    )
