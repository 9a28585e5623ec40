"""Doing a job: every arm's responses, then qualification, then the judges."""

import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial

from govern.backends.base import Failure, Key, Request, Runner
from govern.backends.served.probe import OtherModelError
from govern.core.errors import GovernError
from govern.run import harness, scoring, served_judge, sittings
from govern.run.held import fit_together
from govern.run.job import Job, Machine, UnfinishedError, judge_backend
from govern.run.looks import stages
from govern.run.probes import Probing
from govern.run.recorder import recording
from govern.run.runners import (
    arms_in_order,
    arms_to_run,
    check_scheduler,
    item_requests,
    runner_for,
    tasks_by_judge,
)
from govern.support.errors import DeviceFullError
from govern.support.progress import Progress, no_progress
from govern.version import __version__

_FEW = 0.05  # The share of a look's responses that may be put off.


def do_job(job: Job, machine: Machine, progress: Progress) -> None:
    """Do what is not done yet. Raises UnfinishedError if a call failed."""
    check_scheduler(machine, job.frozen.policy)
    _check_servers(job, machine)
    sittings.begin_sitting(job, _describe_machine())
    looks, put_off = job.frozen.plan.looks, _PutOff()
    job.held.keeps = looks > 1 and fit_together(job.models.values())
    with closing(job.weights), closing(job.held):
        for number, stage in enumerate(stages(job), 1):
            with put_off.tolerating(stage, is_last=number == looks):
                _do_within_memory(stage, machine, _of_look(progress, number, looks))
    if put_off.error:
        raise put_off.error


def _check_servers(job: Job, machine: Machine) -> None:
    """Swapped model: a packed or resumed job meets a server that was not checked before the attempt."""
    frozen = job.frozen
    cells = sum(1 for task in frozen.tasks for _ in frozen.cells(task))
    for name, arm in arms_to_run(job).items() if not frozen.is_format_1 else ():
        if arm.url and name not in job.checked and len(job.responses(name)) + len(job.reused[name]) < cells:
            try:
                with closing(runner_for(job, name, machine)) as runner:
                    runner.check()
            except OtherModelError as error:
                error.fix = "Have the server load that model, and run the same command again."
                error.fix += "" if _has_answers(job) else f" {_way_out(job)}"
                raise
            except GovernError:
                continue  # The work meets any other fault too, and says how to go on.


@dataclass
class _PutOff:
    """The failed calls that a run with looks has left for a later look, which tries them again.

    A few calls that fail in a second sitting may never succeed, and must not keep all later items from being
    asked. Nothing is signed until they do succeed, or `--finish` gives them up.
    """

    count: int = 0
    error: UnfinishedError | None = None  # Of the latest look, if it left any.

    @contextmanager
    def tolerating(self, stage: Job, *, is_last: bool) -> Iterator[None]:
        self.error = None
        if is_last:
            yield
            return
        before = _count_owed(stage)
        try:
            yield
        except UnfinishedError as error:
            left = _count_owed(stage)
            are_stuck = left == before and left <= _FEW * stage.count_responses()[1]
            if not left or not (are_stuck or left <= self.count):
                raise
            self.count, self.error = left, error


def _count_owed(job: Job) -> int:
    """How many responses and verdicts it lacks."""
    done, total = job.count_responses()
    return total - done + scoring.count_unjudged(job)


def _of_look(progress: Progress, number: int, looks: int) -> Progress:
    if looks == 1:
        return progress
    return lambda step, done, total: progress(f"look {number} of {looks}, {step}", done, total)


def _do_within_memory(job: Job, machine: Machine, progress: Progress) -> None:
    """Models that do not fit on the device together may still fit one at a time."""
    try:
        return _do_stage(job, machine, progress)
    except DeviceFullError:
        if len(job.held) < 2 and job.weights.is_empty:
            raise
    job.held.close()  # Here, and not above, where the traceback still holds the tensors.
    job.weights.close()
    return _do_stage(job, machine, progress)


def _do_stage(job: Job, machine: Machine, progress: Progress) -> None:
    failures = _answer_all(job, machine, progress)
    if failures and not _has_answers(job):  # Nothing is judged either, so the attempt can still be voided.
        raise UnfinishedError(
            "{} of {} responses completed. ".format(*job.count_responses()) + failures[0],
            fix="Run the same command again to retry. " + _way_out(job),
        )
    failures += _judge_all(job, machine, progress)
    if failures or not is_stage_complete(job):
        done, total = job.count_responses()
        cause = failures[0] if failures else "A runner left some requests unanswered."
        raise UnfinishedError(
            f"{done} of {total} responses completed. {cause}",
            fix="Run the same command again to retry only the rest, "
            f"or close the attempt with them missing: govern run {job.manifest.study} --finish",
        )


def _judge_all(job: Job, machine: Machine, progress: Progress) -> list[str]:
    """Calibrate each scorer, and have each judge score. Returns the reason for each failed call."""
    failures = []
    for judge, tasks in tasks_by_judge(job).items():
        with _using_judge(job, judge, machine) as ask:
            for task in tasks:
                open_scorer = partial(job.scorer, task, machine.device, ask)
                with job.held.using(("scorer", task), open_scorer) as scorer:
                    failures += scoring.judge(job, task, scorer, progress)
    return failures


def _using_judge(
    job: Job, judge: str, machine: Machine
) -> AbstractContextManager[served_judge.Journalled | None]:
    """The way to ask a judge behind a server. Any other judge is part of its scorer, and gives None."""

    def open_judge() -> served_judge.Journalled:
        runner = runner_for(job, judge, machine)
        answer = partial(_answer, job, judge, runner, stage="", progress=no_progress)
        return served_judge.Journalled(job, judge, runner, answer)

    return job.held.using(judge, open_judge) if judge in job.judge_backends else nullcontext()


def judge_what_can_be(job: Job, machine: Machine, progress: Progress) -> None:
    """Judge the stored responses, and ask no arm.

    A judge that cannot run must not keep the attempt open for ever, so what it leaves is unclear.
    """
    job.is_closing = True
    with suppress(GovernError, RuntimeError), closing(job.weights):
        for stage in stages(job):
            _judge_all(stage, machine, progress)


def is_complete(job: Job) -> bool:
    """Whether all is done, up to the look that decides."""
    return all(map(is_stage_complete, stages(job)))


def is_stage_complete(job: Job) -> bool:
    done, total = job.count_responses()
    return done == total and Probing(job).is_complete() and scoring.is_judged(job)


def _answer_all(job: Job, machine: Machine, progress: Progress) -> list[str]:
    probing, failures = Probing(job), []
    with ExitStack() as stack:
        kept = {}
        for arm in arms_in_order(job):
            using = job.held.using(("arm", arm), partial(runner_for, job, arm, machine))
            runner = kept[arm] = stack.enter_context(using)
            requests = [*item_requests(job), *probing.requests(arm)]
            failures += _answer(job, arm, runner, requests, f"running {arm}", progress)
            for task in job.frozen.harness_tasks:
                failures += _answer_task(job, arm, task, runner, machine, progress)
            if failures and not _has_answers(job):
                return failures
            if arm not in probing.references:
                stack.close()
        for arm in probing.references:
            weighed = probing.later_requests(arm)
            failures += _answer(job, arm, kept[arm], weighed, f"weighing with {arm}", progress)
    return failures


def _answer_task(
    job: Job, arm: str, task: str, runner: Runner, machine: Machine, progress: Progress
) -> list[str]:
    with _using_judge(job, judge_backend(job.frozen.tasks[task].scorer.judge or ""), machine) as grader:
        return harness.answer_task(job, arm, task, runner, grader.runner if grader else None, progress)


def _has_answers(job: Job) -> bool:
    return any(job.responses(arm) for arm in arms_to_run(job))


def _way_out(job: Job) -> str:
    run = f"govern run {job.manifest.study}"
    return (
        f'No response is stored, so `{run} --void --reason "..."` takes the attempt back, and an arm\'s '
        f"url, name, key_env or request can then be amended. To close it with all missing: {run} --finish"
    )


def _answer(
    job: Job, arm: str, runner: Runner, requests: Iterable[Request], stage: str, progress: Progress
) -> list[str]:
    responses = job.responses(arm)
    wanted = {request.key: request for request in requests if request.key not in job.reused.get(arm, ())}
    owed = {key: request for key, request in wanted.items() if key not in responses}
    if not owed:
        return []
    failures = []
    progress(stage, len(wanted) - len(owed), len(wanted))
    with recording(job, arm, runner) as recorder:
        for key, response in runner.respond(list(owed.values())):
            if isinstance(response, Failure):
                failures.append(f"{_failed(job, arm, key)}: {response.reason}")
            elif owed.pop(key, None):
                recorder.store(key, response)
            progress(stage, len(wanted) - len(owed), len(wanted))
    recorder.describe()
    return failures


def _failed(job: Job, arm: str, key: Key) -> str:
    if judge := job.judge_backends.get(arm):
        return f"The judge {judge} failed, so some verdicts are missing"
    return f"Arm {arm} failed on item {key.id!r} of {key.endpoint}"


def _describe_machine() -> dict[str, str]:
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": str(os.cpu_count()),
        "python": platform.python_version(),
        "govern": __version__,
    }
