"""Where each study stands, and the next command."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from govern.audit.history import rival_of
from govern.audit.recomputed import Recomputed
from govern.audit.workspace import Audit
from govern.backends.hosts import served_elsewhere
from govern.checks.validate import check_all
from govern.core.errors import BreachError
from govern.core.evidence import Evidence, State
from govern.core.findings import errors_in
from govern.core.format.figures import Verdict
from govern.core.format.registry import INDEPENDENT_RUN
from govern.core.gates.admission import is_overtaken
from govern.core.grades import graded_endpoints
from govern.core.invariants import differs_only_in_reach
from govern.core.state import Ledger
from govern.core.trust import Trust
from govern.ledger.signers import read_signers
from govern.support.wording import listed
from govern.workspace.layout import Workspace


@dataclass(frozen=True)
class StudyStatus:
    study: str
    state: State | Literal["edited"]  # edited: the ledger holds, but the plan's files differ from it.
    verdict: Verdict | None  # None until there is a result.
    attempts: int  # For a standing gate, its runs.
    next: str
    failed_attempt: int | None = None  # The latest attempt that failed, unless a later one passed.


@dataclass(frozen=True)
class Status:
    next: str | None  # What the workspace as a whole needs first.
    studies: list[StudyStatus]


def status(workspace: Workspace) -> Status:
    known, studies, verified = Recomputed(workspace.root), [], set()
    audit = Audit(workspace, Trust(read_signers(workspace.root), recomputed=known.digests))
    for evidence in audit.every_study():
        study, runs = evidence.study, evidence.ledger.runs
        verified |= {record.digest for record in evidence.ledger.records}
        has_verdict = runs and (runs[-1].result or evidence.verdict == "fail") and not evidence.is_broken
        verdict = evidence.verdict if has_verdict else None
        family = evidence.family if evidence.ledger.is_gate and evidence.state == "frozen" else None
        if family and family.latest and family.latest.state == "finished":
            verdict = family.latest.verdict
        step = next_command(evidence, audit)
        if family and (unmerged := audit.unmerged_latest(family)):
            verdict, step = None, f"merge {unmerged[1]}, which holds the latest run, {unmerged[0]}"
        if audit.history and not evidence.is_broken and (rival := rival_of(audit.history, evidence)):
            step = f"{rival.file.rpartition('/')[2]}: {rival.message}. {rival.fix}"
        studies.append(
            StudyStatus(
                study,
                "edited" if _is_edited(evidence) else evidence.state,
                verdict,
                len(family.runs if family else runs),
                step,
                evidence.failed_attempt,
            )
        )
    known.add(verified)
    return Status(_needed_first(audit, has_studies=bool(studies)), studies)


def _needed_first(audit: Audit, *, has_studies: bool) -> str | None:
    findings = check_all(audit.workspace, audit.contents, skip=["plan-changed"])
    rules = {finding.rule for finding in errors_in(findings)}
    if rules:
        return "govern pin" if rules <= {"unpinned", "stale-lock"} else "govern validate"
    if not audit.trust.signers.allowed:
        return "govern init --key FILE"
    if has_studies:
        return None
    has_endpoints = audit.contents.registry.endpoints
    return "govern new STUDY" if has_endpoints else "add an endpoint with govern add, then govern pin"


def _is_edited(evidence: Evidence) -> bool:
    return {finding.rule for finding in errors_in(evidence.findings)} == {"plan-changed"}


def _awaits_a_void(ledger: Ledger) -> bool:
    """Whether an amendment changes how an arm is reached. That applies only once the attempt is voided."""
    signed, latest = ledger.check_frozen(), ledger.declarations[-1]
    return latest is not signed and differs_only_in_reach(signed.body.frozen, latest.body.frozen)


def _before_the_freeze(ledger: Ledger) -> str:
    study = ledger.study
    if (start := ledger.open_pilot) is None:
        return f"govern power {study}, then govern freeze {study}"
    items = max((len(task.items.ids) for task in start.frozen.tasks.values()), default=0)
    pending = [name for name, arm in start.frozen.plan.arms.items() if arm.pending]
    bound = "".join(f" --bind {name}=SOURCE" for name in pending)
    return f"govern pilot {study} --items {items}{bound} (resumes), or govern pilot {study} --finish"


def next_command(evidence: Evidence, audit: Audit) -> str:
    """`run` keeps to today's policy as well as the signed one, so this does too."""
    study, ledger, state = evidence.study, evidence.ledger, evidence.state
    if _is_edited(evidence):
        return f'govern amend {study} --reason "..." (or undo the edit)'
    if errors_in(evidence.findings):
        return f"govern verify {study}"
    if state in ("draft", "piloted"):
        return _before_the_freeze(ledger)
    if state not in ("frozen", "unfinished") and not (state == "finished" and ledger.is_after_void):
        return f"govern report {study}, then govern site"
    policy = audit.contents.registry.policy
    required = {*ledger.required, *policy.require}
    if not policy.hosted and (names := served_elsewhere(ledger.check_frozen().body.frozen)):
        ending = f'govern withdraw {study} --reason "..."'
        return f"set `policy.hosted: true`, since the {names[0]} is on another machine, or {ending}"
    if state == "unfinished":
        return _during_an_attempt(ledger, required)
    return _before_an_attempt(evidence, audit.workspace.root, required)


def _during_an_attempt(ledger: Ledger, required: set[str]) -> str:
    study, code = ledger.study, " --allow-code" * ledger.check_drawn().runs_code
    if INDEPENDENT_RUN in ledger.required:
        return f"govern run {study} --collect DIR, once a second signer has run: govern work DIR --key FILE"
    if _awaits_a_void(ledger):
        return f'govern run {study} --void --reason "..." (the unfinished attempt keeps the old address)'
    if INDEPENDENT_RUN in required:
        return (
            f"govern run {study} --pack DIR{code}, since the policy now requires an independent run, "
            f"or govern run {study} --finish{code} (ends the attempt without a pass)"
        )
    if graded_endpoints(ledger.check_drawn()):
        return f"govern rate {study} --export FILE, then --import FILE (awaiting grades after the run)"
    return f"govern run {study}{code} (resumes)"


def work_step(workspace: Workspace, study: str, folder: Path) -> str:
    """Who does a job that was just packed, and with which command."""
    audit = Audit.of(workspace)
    ledger = audit.verifier.evidence(study).ledger
    command = f"govern work {shlex.quote(str(folder))}{' --allow-code' * ledger.check_drawn().runs_code}"
    if INDEPENDENT_RUN in {*ledger.required, *audit.contents.registry.policy.require}:
        return f"a second signer runs {command} --key FILE"
    return command


def _before_an_attempt(evidence: Evidence, root: Path, required: set[str]) -> str:
    study, ledger = evidence.study, evidence.ledger
    is_independent = INDEPENDENT_RUN in required
    if (
        ledger.gate
        and evidence.family
        and is_overtaken(evidence.study, ledger.check_drawn(), evidence.family)
    ):
        return f"govern report {ledger.gate.study} (the gate has gone on without this run)"
    try:
        if ledger.is_gate and ledger.frozen:
            ledger.check_witnessed(required)
        arms = ledger.check_may_attempt(required).plan.arms
    except BreachError as breach:
        return breach.fix
    options = " --pack DIR" * is_independent + " --allow-code" * ledger.check_drawn().runs_code
    run = f"govern run {study}{options}" + "".join(
        f" --bind {name}=SOURCE" for name, arm in arms.items() if arm.pending
    )
    if absent := [
        arm.recorded for arm in arms.values() if arm.recorded and not (root / arm.recorded).exists()
    ]:
        return f"govern items {study} --repeats, save the responses in {listed(absent)}, then {run}"
    return run
