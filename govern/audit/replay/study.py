"""A study's replay: its draw, then a sample of its latest result."""

import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from govern.audit.replay.comparison import Comparison, Remark
from govern.audit.replay.sample import left_out, sample_of
from govern.core.errors import GovernError, ledger_finding
from govern.core.evidence import Evidence
from govern.core.format.lock import Lock
from govern.core.format.names import rows_name
from govern.core.format.rows import Rows
from govern.core.state import Ledger
from govern.plan.draft import Draft
from govern.run import prepare
from govern.run.job import Machine, Manifest
from govern.run.scoring import rows_of
from govern.run.work import do_job
from govern.support.progress import Progress
from govern.workspace.layout import Workspace

_ACCOUNT = "Ask the team to account for it. Their responses are in their .govern/."


def replay_study(
    workspace: Workspace, evidence: Evidence, count: int, seed: str | None, progress: Progress
) -> str | None:
    """Add the replay's findings to the evidence, and say what was compared. None if nothing is promised."""
    ledger, seed = evidence.ledger, seed or secrets.token_hex(8)
    if ledger.in_force is None or ledger.withdrawal:
        return None
    if remarks := list(_absent_sources(workspace, ledger)) or list(_other_draws(workspace, ledger)):
        _add(evidence, ledger.in_force.name, remarks)
        return "not replayed"
    finished = [(run.attempt.body, run.result) for run in ledger.runs if run.result]
    if not finished:
        return "the seed draws the frozen items, and there is no result to replay"
    (attempt, result), frozen = finished[-1], ledger.check_drawn()
    skipped = left_out(workspace.root, attempt)
    arms = {name: artifact for name, artifact in attempt.artifacts.items() if name not in skipped}
    sample, unsampled = sample_of(frozen, list(arms), count, seed)
    barred = [judge.endpoint for judge in result.body.outcome.figures.judges if not judge.qualified]
    # Unvalidated, since a sample may have lost an arm that the plan names.
    manifest = Manifest.model_construct(study=ledger.study, frozen=sample, artifacts=arms, barred=barred)
    again = _run(workspace, manifest, prepare.binding_of(attempt, frozen), progress)
    comparison = Comparison(frozen, evidence.rows(result), again)
    _add(evidence, rows_name(result.name), [*skipped.values(), *unsampled, *comparison.remarks()])
    return f"replayed with seed {seed}: {comparison.summary()}"


def _absent_sources(workspace: Workspace, ledger: Ledger) -> Iterator[Remark]:
    frozen = ledger.check_frozen().body.frozen
    used = {name: frozen.sources[name] for name in frozen.used_sources}
    bound = ledger.runs[-1].attempt.body.sources if ledger.runs else {}
    for name, source in sorted((used | bound).items()):
        if source.private and not (workspace.root / Path(str(source.path)).expanduser()).exists():
            yield Remark("not-replayed", f"source '{name}' is private, and not in this clone")


def _other_draws(workspace: Workspace, ledger: Ledger) -> Iterator[Remark]:
    """Hand-picked items: the frozen ones are those that the seed draws from the pinned sources."""
    signed, draft = ledger.check_frozen().body.frozen, Draft.read(workspace, ledger.study)
    today = draft.contents
    entries = {
        "sources": today.registry.sources | signed.sources,
        "endpoints": today.registry.endpoints | signed.endpoints,
        "policy": signed.policy.model_copy(update={"timestamp": None}),
    }
    today.registry = today.registry.model_copy(update=entries)
    today.lock = Lock(sources=today.lock.sources | signed.facts)
    again = draft.draw(draft.pools(signed.plan, offline=True, piloted=ledger.piloted_prompts, signed=signed))
    for name, task in signed.tasks.items():
        found = again.tasks[name]
        if (task.items, task.calibration, task.examples) != (found.items, found.calibration, found.examples):
            yield Remark("replay-mismatch", f"the seed does not draw the frozen items of {name}")


def _run(workspace: Workspace, manifest: Manifest, binding: prepare.Binding, progress: Progress) -> Rows:
    with tempfile.TemporaryDirectory() as scratch:
        job = prepare.gather(workspace.root, manifest, binding, Path(scratch))
        for arm, responses in prepare.read_imports(workspace.root, job).items():
            job.take_recorded(arm, responses)
        try:
            do_job(job, Machine(), progress)
        except GovernError as error:
            raise GovernError(f"{manifest.study} could not be replayed: {error.message}") from error
        return rows_of(job)


def _add(evidence: Evidence, file: str, remarks: list[Remark]) -> None:
    for rule, message in remarks:
        finding = ledger_finding(rule, evidence.study, file, message, severity="warning")
        is_error = rule == "replay-mismatch"
        evidence.add([replace(finding, severity="error", fix=_ACCOUNT) if is_error else finding])
