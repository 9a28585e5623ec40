"""Which arms and judges a job runs, in what order, and opening the runner of each."""

from collections.abc import Iterable, Iterator

from govern.backends.base import Ability, Generate, Request, Runner, Setup, Weigh
from govern.backends.catalogue import open_runner
from govern.backends.hosts import is_loopback, served_elsewhere
from govern.core.digests import derive_seed
from govern.core.errors import GovernError
from govern.core.format.engines import is_server
from govern.core.format.plan import Arm
from govern.core.format.registry import Policy
from govern.run import harness, served_judge
from govern.run.job import SITTINGS, Job, Machine, judge_backend
from govern.run.probes import Probing


def arms_in_order(job: Job) -> list[str]:
    # A reference weighs every other arm's responses, so it goes last and stays loaded.
    # A server goes first: if it gives nothing, no other arm has answered and the attempt can be voided.
    arms, references = arms_to_run(job), Probing(job).references
    return sorted(
        arms, key=lambda name: (name in references, not arms[name].url, not is_server(arms[name].engine))
    )


def tasks_by_judge(job: Job) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, task in job.frozen.tasks.items():
        found.setdefault(judge_backend(task.scorer.judge or ""), []).append(name)
    return found


def item_requests(job: Job) -> Iterator[Request]:
    for task in (task for task in job.frozen.tasks if task not in job.frozen.harness_tasks):
        for key, ask in job.asks(task):
            yield Request(key, ask, derive_seed(job.frozen.seed, *key))


def arms_to_run(job: Job) -> dict[str, Arm]:
    artifacts = job.manifest.artifacts.items()
    return {name: one.arm for name, one in artifacts if not (one.arm.recorded or job.is_all_reused(name))}


def _conversations(job: Job, asks: Iterable[Generate | Weigh]) -> list[tuple[str, ...]]:
    contexts = (ask.context if isinstance(ask, Weigh) else "" if ask.raw else ask.messages for ask in asks)
    own = {tuple(turn["role"] for turn in one) for one in contexts if not isinstance(one, str)}
    return sorted(
        own.union(*(job.code.harness(task).loaded.conversations for task in job.frozen.harness_tasks))
    )


def _needs(asks: Iterable[Generate | Weigh]) -> frozenset[Ability]:
    return frozenset(need for ask in asks if isinstance(ask, Generate) for need in ask.needs)


def runner_for(job: Job, name: str, machine: Machine) -> Runner:
    """The runner of an arm, or of one of the job's `judge_backends`."""
    check_hosts(job)
    if started := job.held.take_over(name):
        return started
    said = [entry["described"] for entry in job.journal(SITTINGS).read() if entry.get("arm") == name]
    earlier = said[-1] if said else {}
    if name in job.judge_backends:
        return open_runner(served_judge.setup(job, name, machine, earlier))
    arm = job.manifest.artifacts[name].arm
    folders = {source: job.models[source] for source in arm.source_names()}
    asks = [request.ask for request in item_requests(job)]
    beside = (one.arm for one in job.manifest.artifacts.values() if one.arm.url == arm.url)
    setup = Setup(
        arm,
        job.frozen.plan.decoding,
        folders,
        machine.device,
        machine.batch_size,
        conversations=_conversations(job, asks),
        earlier=earlier,
        decodings=job.decodings,
        keeps_reasoning=job.frozen.plan.reasoning == "keep",
        message_handling=job.frozen.message_handling,
        code=job.code.of_function(job.frozen.runners[name]) if arm.python else None,
        needs=_needs(asks) | harness.needs(job, name),
        weights=job.weights,
        other_models=frozenset(one.name for one in beside if one.name and one.name != arm.name),
    )
    return open_runner(setup, scheduler=machine.scheduler, hosted=job.frozen.policy.hosted)


def check_hosts(job: Job, *, hosted: bool = True) -> None:
    """No item goes to another machine, unless both the signed policy and today's, `hosted`, allow it."""
    if not (hosted and job.frozen.policy.hosted) and (names := served_elsewhere(job.frozen)):
        raise GovernError(f"{names[0]} is on another machine", fix="That needs `policy.hosted: true`.")


def check_scheduler(machine: Machine, policy: Policy) -> None:
    if machine.scheduler and not is_loopback(machine.scheduler) and not policy.hosted:
        raise GovernError(
            f"the scheduler {machine.scheduler} is on another machine, where the policy lets no item go",
            fix="Set `policy.hosted: true` and amend the study, or run without --scheduler.",
        )
