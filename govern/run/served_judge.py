"""A served judge in a job. It has an arm's runner and journal, so each question is answered once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from govern.backends.base import Failure, Generate, Key, Request, Response, Runner, Setup
from govern.core.digests import derive_seed, digest_text
from govern.core.errors import GovernError
from govern.core.format.plan import Arm, Decoding
from govern.run.job import Job, Machine
from govern.scorers.base import AskJudge, ScoringError
from govern.support.reasoning import answer_of

_REPLY_TOKENS = 4096  # A signed source that names no limit has this one, so it must never change.
_SIGN_OF_OUTAGE = 8  # If this many calls at once all fail, the judge is taken to be down.


def setup(job: Job, backend: str, machine: Machine, earlier: Mapping[str, str]) -> Setup:
    name = job.judge_backends[backend]
    source = job.frozen.sources[name]
    decoding = Decoding(max_new_tokens=source.max_new_tokens or _REPLY_TOKENS)
    if source.url:
        return Setup(Arm.serving(source), decoding, batch_size=machine.batch_size, earlier=earlier)
    arm = Arm(model=name, engine=source.engine, engine_options=source.engine_options)
    return Setup(
        arm, decoding, {name: job.models[name]}, machine.device, machine.batch_size, weights=job.weights
    )


def checked(job: Job, backend: str, runner: Runner) -> AskJudge:
    """Check the server, and give a way to ask it before the attempt. That way stores nothing."""

    keys = "`engine_options`" if runner.setup.arm.engine else "`url`, `name`, `key_env` and `request`"

    def refused(reason: str, fix: str) -> GovernError:
        message = f"the judge '{job.judge_backends[backend]}' cannot be used: {reason}"
        return GovernError(
            message, fix=fix.replace("the arm", "the source").replace("`decoding`", "the source")
        )

    def ask(messages: Sequence[str]) -> list[Response]:
        requests, replies = _requests(job, messages), {}
        for key, reply in runner.respond(requests):
            if isinstance(reply, Failure):
                raise refused(reply.reason, f"Check its {keys}.")
            reply = _with_opening(reply)
            if reply.finish == "length" and not answer_of(reply.text or "").strip():
                raise refused(
                    "its reply about a one-word response was cut off while it still reasoned",
                    "Raise the source's `max_new_tokens`, or have it reason less through `request`.",
                )
            replies[key] = reply
        return [replies[request.key] for request in requests]

    try:
        runner.check()
    except GovernError as error:
        raise refused(error.message, error.fix) from error
    return ask


class Journalled:
    """Asks through `answer`, which stores each reply and returns why the other calls failed."""

    def __init__(
        self, job: Job, backend: str, runner: Runner, answer: Callable[[Iterable[Request]], list[str]]
    ) -> None:
        self.runner, self.close = runner, runner.close
        self._failures: list[str] = []
        self._job, self._replies, self._answer = job, job.responses(backend), answer
        self._tried: set[Key] = set()  # A failed call is made again on resuming, and not before.
        self._is_down = False

    def __call__(self, messages: Sequence[str]) -> list[Response]:
        requests = _requests(self._job, messages)
        new = {
            one.key: one for one in requests if one.key not in self._replies and one.key not in self._tried
        }
        if new and not self._is_down:
            self._tried.update(new)
            self._failures += self._answer(new.values())
            self._is_down = len(new) >= _SIGN_OF_OUTAGE and self._replies.keys().isdisjoint(new)
        if any(request.key not in self._replies for request in requests):
            raise ScoringError(self._failures[0])
        return [_with_opening(self._replies[request.key]) for request in requests]


def usage(job: Job, backend: str) -> dict[str, str]:
    """Counts of a judge's replies, of the unfinished ones, and of their tokens if the server gave those."""
    replies = job.responses(backend).brief.values()
    counted = [reply.tokens for reply in replies if reply.tokens]
    totals = {"replies": len(replies)}
    for finish, name in {"length": "cut_off", "filtered": "blocked", "too_long": "too_long"}.items():
        if count := sum(reply.finish == finish for reply in replies):
            totals[name] = count
    if counted:
        totals["input_tokens"], totals["output_tokens"] = map(sum, zip(*counted, strict=True))
    return {name: str(total) for name, total in totals.items()}


def _with_opening(reply: Response) -> Response:
    """The reply after the reasoning mark that its prompt ended in, so that its reasoning is recognised."""
    return (
        replace(reply, text=reply.opening_mark + reply.text, opening_mark="")
        if reply.opening_mark and reply.text
        else reply
    )


def _requests(job: Job, messages: Sequence[str]) -> list[Request]:
    keys = (Key("judge", digest_text(message), 1) for message in messages)
    return [
        Request(key, Generate([{"role": "user", "content": message}]), derive_seed(job.frozen.seed, *key))
        for key, message in zip(keys, messages, strict=True)
    ]
