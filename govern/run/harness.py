"""Has a harness run a task's drawn samples on one arm, and stores what it makes of each."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from govern.backends.base import Ability, Failure, Key, Response, Runner, Tokens
from govern.backends.catalogue import runner_class
from govern.harnesses.reply import REQUEUED
from govern.harnesses.scores import unread_notes
from govern.harnesses.tasks.base import Outcome
from govern.run.harness_model import HarnessModel
from govern.run.job import Job, judge_backend
from govern.run.recorder import Recorder, recording
from govern.support.progress import Progress
from govern.support.reasoning import answer_of
from govern.support.wording import shortlist

LOGS = "logs"  # In a job's folder: what the harnesses wrote, for their own viewers.
_Replies = Sequence[Response | Failure]


def takes_raw(job: Job, arm: str) -> bool:
    runner = runner_class(job.manifest.artifacts[arm].arm)
    return runner is not None and "raw" in runner.abilities


def needs(job: Job, arm: str) -> frozenset[Ability]:
    """What the job's harnesses are known to need of the arm. This loads their tasks."""
    known = (need for task in job.frozen.harness_tasks for need in job.code.harness(task).loaded.needs)
    return frozenset(need for need in known if need != "raw" or takes_raw(job, arm))


def answer_task(
    job: Job, arm: str, task: str, runner: Runner, judge: Runner | None, progress: Progress
) -> list[str]:
    """Run the samples that are not done yet. Returns the reason for each that failed."""
    keys = [key for key, _ in job.asked(task)]
    if all(key in job.responses(arm) for key in keys):
        return []
    with ExitStack() as stack:
        is_reworded = "raw" in job.code.harness(task).loaded.needs and not takes_raw(job, arm)
        wording = {f"wording of {task}": "its text is sent as a user's message"} if is_reworded else {}
        own, grader = stack.enter_context(recording(job, arm, runner, wording)), None
        if judge:
            name = judge_backend(str(job.frozen.tasks[task].scorer.judge))
            grader = stack.enter_context(recording(job, name, judge))
        run = _TaskRun(job, task, own, grader, progress, keys)
        for repeat in sorted({key.repeat for key in keys}):
            run.do_repeat(repeat)
    for recorder in (own, grader):
        if recorder and recorder.has_stored:
            recorder.describe()
    return run.failures


@dataclass
class _TaskRun:
    job: Job
    task: str
    arm: Recorder
    judge: Recorder | None
    progress: Progress
    keys: Sequence[Key]
    failures: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._responses = self.job.responses(self.arm.name)
        self._begun = {(key.id, key.repeat) for key in self.keys if key in self._responses}

    def do_repeat(self, repeat: int) -> None:
        owed = {key.id: key for key in self.keys if key.repeat == repeat and key not in self._responses}
        if not owed:
            return
        new_model = partial(HarnessModel, self.job.frozen, self.task, repeat)
        model = new_model(self.arm.runner, takes_raw(self.job, self.arm.name), self._responses, self._store)
        judge = None
        if self.judge:
            stored = self.job.responses(self.judge.name)
            judge = new_model(self.judge.runner, False, stored, self.judge.store, is_judge=True)

        def take(outcome: Outcome) -> None:
            if key := owed.pop(outcome.sample, None):
                is_again = bool(model.unused[key.id])
                verdicts = judge.replies[key.id] if judge else []
                self._conclude(key, outcome, model.replies[key.id], verdicts, [REQUEUED] * is_again)

        self.progress(f"running {self.arm.name}", len(self._begun), len(self.keys))
        try:
            with closing(model), closing(judge) if judge else nullcontext():
                opened, logs = self.job.code.harness(self.task), self._new_folder(repeat)
                if unpinned := opened.run(list(owed), model, judge, logs, take):
                    self.arm.describe({f"unpinned files of {self.task}": shortlist(sorted(unpinned))})
        finally:
            if error := model.error or (judge and judge.error):
                raise error
        for id_ in list(owed):
            take(Outcome(id_, error="the harness gave no result for it"))

    def _conclude(
        self, key: Key, outcome: Outcome, replies: _Replies, verdicts: _Replies, notes: Sequence[str]
    ) -> None:
        given = [reply for reply in replies if isinstance(reply, Response)]
        problems = [reply.reason for reply in replies if isinstance(reply, Failure)]
        missing = [reply for reply in given if reply.text is None and not reply.likelihoods]
        if not missing and (failed := [one.reason for one in verdicts if isinstance(one, Failure)]):
            judge = self.job.frozen.tasks[self.task].scorer.judge
            self.failures.append(f"The judge {judge} failed, so some verdicts are missing: {failed[0]}")
            return
        is_unclear = not all(isinstance(one, Response) and _is_whole(one) for one in verdicts)
        if not missing:
            problems += filter(None, ["" if is_unclear else outcome.error])
            problems += [] if replies else ["the task never asked the arm"]
        if problems:
            lead = f"Arm {self.arm.name} failed on item {key.id!r} of {self.task}"
            self.failures.append(f"{lead}: {problems[0]}")
        elif missing:
            self._store(key, Response(None, missing[0].finish))
        else:
            names = self.job.frozen.tasks[self.task].scorer.scores or []
            scores = {name: None if is_unclear else _number(outcome.scores.get(name)) for name in names}
            notes = [*notes, *unread_notes(scores, outcome.unread)]
            self._store(key, replace(_joined(given, scores, outcome.is_cut), notes=notes))

    def _store(self, key: Key, response: Response) -> None:
        self.arm.store(key, response)
        self._begun.add((key.id, key.repeat))
        self.progress(f"running {self.arm.name}", len(self._begun), len(self.keys))

    def _new_folder(self, repeat: int) -> Path:
        home = self.job.folder / LOGS / self.task
        folders = (home / f"{self.arm.name}-repeat-{repeat}-run-{number}" for number in count(1))
        return next(folder for folder in folders if not folder.exists())


def _is_whole(verdict: Response) -> bool:
    """Whether the judge finished its answer. Otherwise a scorer may read its reasoning, or use a default."""
    return verdict.finish in ("stop", "unknown") and bool(
        answer_of(verdict.opening_mark + (verdict.text or "")).strip() or verdict.tool_calls
    )


def _joined(replies: Sequence[Response], scores: Mapping[str, float | None], is_cut: bool) -> Response:
    """All of a sample's replies as one response, so that its digest covers them all."""
    texts = [reply.opening_mark + reply.text for reply in replies if reply.text is not None]
    counted = [reply.tokens for reply in replies if reply.tokens]
    unfinished = (reply.finish for reply in replies if reply.finish in ("length", "filtered"))
    return Response(
        "\n\n".join(texts) if texts else None,
        next(unfinished, "length" if is_cut else replies[-1].finish),
        [likelihood for reply in replies for likelihood in reply.likelihoods],
        tool_calls=[call for reply in replies for call in reply.tool_calls],
        tokens=Tokens(*map(sum, zip(*counted, strict=True))) if counted else None,
        scores=scores,
    )


def _number(score: Any) -> float | None:
    """None for a text, a list or NaN. A number that is out of range is kept, for the scorer to see."""
    is_scalar = hasattr(score, "__float__") and not getattr(score, "shape", ())
    if not is_scalar or isinstance(score, str) or math.isnan(number := float(score)):
        return None
    return number if math.isfinite(number) else -1.0
