"""Finding what would make a job fail, before an attempt is spent on it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from govern.backends.base import Runner
from govern.core.format.engines import is_server
from govern.run import served_judge
from govern.run.job import Job, Machine, judge_backend
from govern.run.runners import arms_in_order, arms_to_run, check_scheduler, runner_for, tasks_by_judge


def check_machine(job: Job, machine: Machine) -> None:
    """Raise GovernError for what would fail on this machine.

    What the work needs first is checked last, so that it can stay loaded if there is room for only one model.
    """
    check_scheduler(machine, job.frozen.policy)
    first = _first_engine(job)
    for arm in arms_to_run(job):
        if arm != first:
            _check_arm(job, arm, machine)
    for judge, tasks in reversed(tasks_by_judge(job).items()):
        with ExitStack() as stack:
            ask = None
            if judge in job.judge_backends:
                ask = served_judge.checked(job, judge, stack.enter_context(_checking(job, judge, machine)))
            for task in tasks:
                with closing(job.scorer(task, machine.device, ask)) as scorer:
                    scorer.check()
    if first in arms_to_run(job):
        _check_arm(job, first, machine)


def check_portable(job: Job) -> None:
    """Raise GovernError for what would fail on any machine. No model is loaded: this one may be too small."""
    for arm in (*arms_to_run(job), *job.judge_backends):
        with closing(runner_for(job, arm, Machine(device="cpu"))) as runner:
            runner.check_portable()
    for scorer in map(job.scorer, job.frozen.tasks):
        if not scorer.judged:
            with closing(scorer):
                scorer.check()


def _check_arm(job: Job, arm: str, machine: Machine) -> None:
    with _checking(job, arm, machine) as runner:
        runner.check()
    job.checked.add(arm)


@contextmanager
def _checking(job: Job, name: str, machine: Machine) -> Iterator[Runner]:
    """A server takes minutes to start, so the first that the work needs stays open if its check passes."""
    with ExitStack() as stack:
        yield (runner := stack.enter_context(closing(runner_for(job, name, machine))))
        if name == _first_engine(job):
            job.held.hand_over(name, runner)
            stack.pop_all()


def _first_engine(job: Job) -> str:
    """The arm or judge that the work needs first, if govern starts a server for it."""
    if arms := arms_in_order(job):
        return arms[0] if is_server(job.manifest.artifacts[arms[0]].arm.engine) else ""
    judges = set(job.manifest.local_judges())
    return judge_backend(*judges) if len(judges) == 1 and judges <= job.frozen.engine_judges.keys() else ""
