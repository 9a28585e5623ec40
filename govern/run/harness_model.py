"""The model that a harness is given: an arm's backend, behind the journal.

A reply is stored under its sample, its repeat and the digest of its request. So a harness that is run again
gets the replies that it got before, and the arm is asked only for the rest.
"""

import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from govern.backends.base import Failure, Generate, Key, Request, Response, Runner, Weigh
from govern.core.digests import derive_seed, digest_text
from govern.core.format.frozen import Frozen
from govern.harnesses.tasks.base import Call
from govern.support import reasoning

_GATHERING_SECONDS = 0.02  # Lets the threads of an asynchronous harness join one batch.
_UNANSWERED = Failure("the request was left unanswered")


@dataclass
class HarnessModel:
    frozen: Frozen
    task: str
    repeat: int
    runner: Runner
    takes_raw: bool  # If not, a text to continue is sent as a user's message.
    stored: Mapping[Key, Response]
    store: Callable[[Key, Response], None]
    is_judge: bool = False  # A judge has its source's settings, and none of the plan's.
    replies: dict[str, list[Response | Failure]] = field(default_factory=lambda: defaultdict(list))
    error: BaseException | None = None  # What stopped the runner. The harness may have caught it.

    def __post_init__(self) -> None:
        self._changed = threading.Condition()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._waiting: list[Request] = []
        self._failures: dict[Key, Failure] = {}
        self._is_busy = self._is_closed = False
        # By sample, the stored replies that it has not asked for again. Any left show an earlier run of it.
        self.unused: dict[str, set[Key]] = defaultdict(set)
        for key in self.stored:
            if (key.endpoint, key.repeat) == (f"{self.task}/calls", self.repeat):
                self.unused[key.id].add(key)

    def __call__(self, calls: Sequence[Call]) -> list[Response | Failure]:
        with self._changed:
            requests = [self._request(call) for call in calls]
            self._waiting += [request for request in requests if request.key not in self.stored]
        while self._has_turn(requests):
            self._answer_waiting()
        with self._changed:
            replies = [self._failures.get(one.key) or self._taken(one) for one in requests]
            for call, reply in zip(calls, replies, strict=True):
                self.replies[call.sample].append(reply)
        return [self._shown(reply) for reply in replies]

    def close(self) -> None:
        """Wait for a batch that another thread is still running. It stops at its next reply."""
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._is_busy)

    def _request(self, call: Call) -> Request:
        ask, endpoint = call.ask, self.frozen.endpoints[self.task]
        if isinstance(ask, Generate) and not self.is_judge:
            own = self.frozen.plan.decoding.model_copy(
                update=call.decoding.as_json() if call.decoding else {}
            )
            ask = replace(ask, decoding=own.of(endpoint), raw=ask.raw and self.takes_raw)
        digest = digest_text(json.dumps(asdict(ask), sort_keys=True, default=lambda one: one.as_json()))[:32]
        # A task may ask the same thing twice, to sample two replies.
        self._counts[call.sample, digest] += 1
        key = Key(
            f"{self.task}/calls", call.sample, self.repeat, f"{digest}-{self._counts[call.sample, digest]}"
        )
        self.unused[call.sample].discard(key)
        return Request(key, ask, derive_seed(self.frozen.seed, *key))

    def _has_turn(self, requests: Sequence[Request]) -> bool:
        """Wait until these are answered, or until the runner is free for this thread."""
        with self._changed:
            while not all(one.key in self.stored or one.key in self._failures for one in requests):
                if not self._is_busy:
                    self._is_busy = True
                    return True
                self._changed.wait()
            return False

    def _answer_waiting(self) -> None:
        owed: dict[Key, Request] = {}
        try:
            if threading.current_thread() is not threading.main_thread():
                time.sleep(_GATHERING_SECONDS)
            with self._changed:
                owed, self._waiting = {request.key: request for request in self._waiting}, []
            is_stopped = self.error or self._is_closed
            for key, reply in () if is_stopped else self.runner.respond(list(owed.values())):
                with self._changed:
                    if owed.pop(key, None):
                        self._keep(key, reply)
                    self._changed.notify_all()
                    if self._is_closed:
                        break
        except BaseException as error:
            self.error = error
            if not isinstance(error, Exception):
                raise
        finally:
            with self._changed:
                self._failures |= dict.fromkeys(owed, _UNANSWERED)
                self._is_busy = False
                self._changed.notify_all()

    def _keep(self, key: Key, reply: Response | Failure) -> None:
        self._failures[key] = reply if isinstance(reply, Failure) else _UNANSWERED  # Until it is stored.
        if isinstance(reply, Response):
            self.store(key, reply)
            del self._failures[key]

    def _taken(self, request: Request) -> Response:
        """The stored reply, up to its first stop text."""
        reply, ask = self.stored[request.key], request.ask
        if isinstance(ask, Weigh) or ask.decoding is None:
            return reply
        if reply.text is None:
            # If it was cut off, all its tokens went on reasoning, which the server sends apart from the text.
            return replace(reply, text="") if reply.finish == "length" else reply
        is_kept, is_cut = self.frozen.plan.reasoning == "keep", reply.finish == "length"
        cut = reasoning.before_stop(reply.text, ask.decoding.stop, reply.opening_mark, is_kept, is_cut)
        return reply if cut is None else replace(reply, text=cut, finish="stop")

    def _shown(self, reply: Response | Failure) -> Response | Failure:
        is_kept = self.frozen.plan.reasoning == "keep" and not self.is_judge
        if isinstance(reply, Failure) or reply.text is None or is_kept:
            return reply
        answer = reasoning.answer_of(reply.opening_mark + reply.text, reply.finish == "length")
        return replace(reply, text=answer, opening_mark="")
