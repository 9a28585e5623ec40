"""A trial run of a draft, on items that the study will then leave out."""

from collections.abc import Mapping
from pathlib import Path

from govern.core.analysis.settled import Settled
from govern.core.digests import derive_seed
from govern.core.draw import TooFewItemsError, draw_tasks
from govern.core.errors import GovernError
from govern.core.format.frozen import Frozen
from govern.core.format.records import Pilot
from govern.plan.draft import Draft
from govern.plan.writer import Writer, scratch_folder, writing
from govern.report.build import report_of_pilot
from govern.report.model import Report
from govern.run import prepare
from govern.run.job import Machine, Manifest
from govern.run.outcome import outcome_of
from govern.run.work import UnfinishedError, check_machine, do_job
from govern.support.progress import Progress, no_progress
from govern.workspace.layout import Workspace


def pilot(
    workspace: Workspace,
    study: str,
    items: int = 20,
    *,
    key: str | Path | None = None,
    bind: Mapping[str, str] | None = None,
    offline: bool = False,
    device: str | None = None,
    batch_size: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Run this many items of each endpoint, and record that in the ledger."""
    with writing(workspace, study, key) as writer:
        writer.ledger.check_unfrozen()
        if not (writer.recovered and writer.ledger.pilots):
            _run(writer, items, bind or {}, offline, Machine(device, batch_size, scheduler), progress)
        return report_of_pilot(writer.evidence)


def _run(
    writer: Writer, items: int, arms: Mapping[str, str], offline: bool, machine: Machine, progress: Progress
) -> None:
    draft, root = Draft.read(writer.workspace, writer.study), writer.workspace.root
    draft.check(offline=offline, skip=["unreachable-rule"])  # Finding the right count is what a pilot is for.
    writer.key  # noqa: B018  Found missing now, not after the work.
    pools = draft.pools(draft.plan, offline=offline, piloted=writer.ledger.piloted_prompts)
    frozen = _draw(pools, items, len(writer.ledger.pilots) + 1)
    writer.ledger.check_floors(frozen)
    binding = prepare.bind(draft, frozen.plan, arms, offline=offline, skip=["unreachable-rule"])
    manifest = Manifest(
        study=writer.study, frozen=frozen, artifacts=prepare.artifacts_of(root, frozen, binding)
    )
    job = prepare.gather(root, manifest, binding, Path())
    job.folder = scratch_folder(writer.workspace, writer.study) / f"pilot-{job.digest[:12]}"
    for arm, responses in prepare.read_imports(root, job).items():
        job.take_recorded(arm, responses)
    check_machine(job, machine)
    try:
        do_job(job, machine, progress)
    except UnfinishedError as error:
        raise GovernError(error.message, fix="Run the same command again to retry only the rest.") from None
    outcome, rows = outcome_of(job, Settled())
    writer.append(Pilot(frozen=frozen, artifacts=manifest.artifacts, outcome=outcome), rows)


def _draw(pools: Frozen, items: int, number: int) -> Frozen:
    plan = pools.plan
    # The contamination test reads the whole pool, so a pilot leaves it out.
    smaller = {"items": items, "contamination": None}
    endpoints = {name: planned.model_copy(update=smaller) for name, planned in plan.endpoints.items()}
    tasks = {name: pools.tasks[name] for name in endpoints}
    trial = pools.model_copy(
        update={"plan": plan.model_copy(update={"endpoints": endpoints}), "tasks": tasks}
    )
    try:
        drawn = draw_tasks(trial, derive_seed(plan.seed, "pilot", number))
        used = {prompt for task in drawn.tasks.values() for prompt in task.items.prompts}
        left = {
            name: task.model_copy(update={"items": task.items.without(used)}) for name, task in tasks.items()
        }
        draw_tasks(pools.model_copy(update={"tasks": left}), 0 if plan.seed == "witness" else plan.seed)
    except TooFewItemsError as error:
        raise GovernError(
            f"there are too few items for both this pilot and the study: {error}",
            fix="A pilot's prompts are never drawn again. Lower --items, or the plan's `items`.",
        ) from None
    return drawn
