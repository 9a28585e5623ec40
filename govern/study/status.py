"""Where each study stands, and the next command."""

from dataclasses import dataclass

from govern.ledger.breach import BreachError
from govern.ledger.figures import Verdict
from govern.ledger.signers import Signers
from govern.spec.workspace import Workspace
from govern.study.audit import Audit
from govern.study.evidence import Evidence
from govern.study.report.build import state_of, verdict_of
from govern.study.report.model import State
from govern.study.validate import validate
from govern.support.findings import errors_in


@dataclass(frozen=True)
class StudyStatus:
    study: str
    state: State
    verdict: Verdict | None  # None until there is a result.
    attempts: int
    next: str


@dataclass(frozen=True)
class Status:
    next: str | None  # What the workspace as a whole needs first.
    studies: list[StudyStatus]


def status(workspace: Workspace) -> Status:
    audit, studies = Audit.of(workspace), []
    for study in audit.studies:
        evidence = audit.study(study)
        runs = evidence.course.runs
        verdict = verdict_of(evidence) if runs and runs[-1].result and not evidence.is_broken else None
        studies.append(StudyStatus(study, state_of(evidence), verdict, len(runs), next_command(evidence)))
    return Status(_needed_first(workspace, has_studies=bool(studies)), studies)


def _needed_first(workspace: Workspace, *, has_studies: bool) -> str | None:
    rules = {finding.rule for finding in errors_in(validate(workspace))} - {"plan-changed"}
    if rules:
        return "govern pin" if rules <= {"unpinned", "stale-lock"} else "govern validate"
    if not Signers.of(workspace.root).allowed:
        return "govern init --key FILE"
    return None if has_studies else "govern new STUDY"


def next_command(evidence: Evidence) -> str:
    study, course, state = evidence.study, evidence.course, state_of(evidence)
    if errors := errors_in(evidence.findings):
        is_edited = {finding.rule for finding in errors} == {"plan-changed"}
        return (
            f'govern amend {study} --reason "..." (or undo the edit)'
            if is_edited
            else f"govern verify {study}"
        )
    if state in ("draft", "piloted"):
        return f"govern power {study}, then govern freeze {study}"
    if state == "unfinished":
        return f"govern run {study} (resumes)"
    if state != "frozen":
        return f"govern report {study}, then govern site"
    try:
        arms = course.check_may_attempt(course.required).plan.arms
    except BreachError as breach:
        return breach.fix
    return f"govern run {study}" + "".join(
        f" --bind {name}=SOURCE" for name, arm in arms.items() if arm.pending
    )
