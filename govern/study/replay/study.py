"""A study's replay: its draw, then a sample of its latest result."""

import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from govern.ledger.breach import ledger_finding
from govern.ledger.course import Course
from govern.ledger.layout import rows_name
from govern.ledger.rows import Rows
from govern.spec.lock import Lock
from govern.spec.workspace import Workspace
from govern.study import prepare
from govern.study.evidence import Evidence
from govern.study.job.job import Machine, Manifest
from govern.study.job.scoring import rows_of
from govern.study.job.work import do_job
from govern.study.replay.comparison import Comparison, Remark
from govern.study.replay.sample import left_out, sample_of
from govern.study.resolve import Draft
from govern.support.errors import GovernError
from govern.support.progress import Progress

_ACCOUNT = "Ask the team to account for it. Their responses are in their .govern/."


def replay_study(
    workspace: Workspace, evidence: Evidence, count: int, seed: str | None, progress: Progress
) -> str | None:
    """Add the replay's findings to the evidence, and say what was compared. None if nothing is promised."""
    course, seed = evidence.course, seed or secrets.token_hex(8)
    if course.binding is None or course.withdrawal:
        return None
    if remarks := list(_absent_sources(workspace, course)) or list(_other_draws(workspace, course)):
        _add(evidence, course.binding.name, remarks)
        return "not replayed"
    finished = [(run.attempt.body, run.result) for run in course.runs if run.result]
    if not finished:
        return "the seed draws the frozen items, and there is no result to replay"
    (attempt, result), frozen = finished[-1], course.check_drawn()
    skipped = left_out(workspace.root, attempt)
    arms = {name: artifact for name, artifact in attempt.artifacts.items() if name not in skipped}
    sample, unsampled = sample_of(frozen, list(arms), count, seed)
    barred = [judge.endpoint for judge in result.body.outcome.figures.judges if not judge.qualified]
    # Unvalidated, since a sample may have lost an arm that the plan names.
    manifest = Manifest.model_construct(study=course.study, frozen=sample, artifacts=arms, barred=barred)
    again = _run(workspace, manifest, prepare.binding_of(attempt, frozen), progress)
    comparison = Comparison(frozen, evidence.rows(result), again)
    _add(evidence, rows_name(result.name), [*skipped.values(), *unsampled, *comparison.remarks()])
    return f"replayed with seed {seed}: {comparison.summary()}"


def _absent_sources(workspace: Workspace, course: Course) -> Iterator[Remark]:
    frozen = course.check_frozen().body.frozen
    used = {name: frozen.sources[name] for name in frozen.used_sources}
    bound = course.runs[-1].attempt.body.sources if course.runs else {}
    for name, source in sorted((used | bound).items()):
        if source.private and not (workspace.root / Path(str(source.path)).expanduser()).exists():
            yield Remark("not-replayed", f"source '{name}' is private, and not in this clone")


def _other_draws(workspace: Workspace, course: Course) -> Iterator[Remark]:
    """Hand-picked items: the frozen ones are those that the seed draws from the pinned sources."""
    signed, draft = course.check_frozen().body.frozen, Draft.read(workspace, course.study)
    today = draft.contents
    entries = {
        "sources": today.registry.sources | signed.sources,
        "endpoints": today.registry.endpoints | signed.endpoints,
        "policy": signed.policy.model_copy(update={"timestamp": None}),
    }
    today.registry = today.registry.model_copy(update=entries)
    today.lock = Lock(sources=today.lock.sources | signed.facts)
    again = draft.draw(draft.pools(signed.plan, offline=True, piloted=course.piloted_prompts))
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
