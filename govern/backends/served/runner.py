"""Asks a server for many responses at once, and tries again where that can help."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import TYPE_CHECKING

from govern.backends.base import Failure, Generate, Key, Request, Response, Runner, Setup
from govern.backends.served.identity import Identity
from govern.backends.served.probe import check_arm
from govern.backends.served.prompt_size import may_be_cut, was_cut
from govern.backends.served.protocol import Completion, chat_request, check_decoding, messages_of
from govern.backends.served.retry import Fault, Pace, RetryPolicy
from govern.core.errors import GovernError
from govern.core.format.plan import Decoding
from govern.support.reasoning import answer_of, has_reasoning

if TYPE_CHECKING:
    from govern.backends.served.connection import Connection

DEFAULT_CONCURRENCY = 8

_MAY_CUT = "prompts_may_be_cut"
_Finished = SimpleQueue[tuple[Key, Response | Failure] | Exception]


class ServedRunner(Runner):
    abilities = frozenset({"tools", "raw"})

    def __init__(self, setup: Setup, retry_policy: RetryPolicy | None = None) -> None:
        super().__init__(setup)
        self._retry_policy = retry_policy or RetryPolicy()
        self._concurrency = setup.batch_size or DEFAULT_CONCURRENCY
        self._connection: Connection | None = None
        self._identity = Identity(setup.earlier)
        self._renamed_limit = False
        self._refuses_stop = False
        self._may_cut = _MAY_CUT in setup.earlier

    def check(self) -> None:
        connection = self._connect()
        check_arm(self.setup, connection.list_models(), partial(self._complete, connection))

    def check_portable(self) -> None:
        from govern.backends.served.connection import base_url

        self._check_decodings()
        base_url(str(self.setup.arm.url))

    def respond(self, requests: Sequence[Request]) -> Iterator[tuple[Key, Response | Failure]]:
        connection = self._connect()
        pace = Pace(self._retry_policy)
        waiting = deque(requests)
        finished: _Finished = SimpleQueue()
        # A request keeps its slot until the caller has stored the reply, so a kill loses no more than these.
        slots = threading.Semaphore(self._concurrency)
        for _ in range(min(self._concurrency, len(requests))):
            # Not a thread pool: on Ctrl-C that waits for every open call, which can take minutes.
            threading.Thread(
                target=self._work, args=(connection, pace, waiting, finished, slots), daemon=True
            ).start()
        try:
            for _ in requests:
                outcome = finished.get()
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome
                slots.release()
        finally:
            waiting.clear()
            slots.release(self._concurrency)
            pace.stop("the run was interrupted")

    def describe(self) -> dict[str, str]:
        return (
            {"runner": "served"} | self._identity.describe() | ({_MAY_CUT: "true"} if self._may_cut else {})
        )

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _connect(self) -> "Connection":
        if self._connection is None:
            from govern.backends.served.connection import Connection

            self._check_decodings()
            self._connection = Connection(self.setup.arm, self._retry_policy, self._concurrency)
        return self._connection

    def _check_decodings(self) -> None:
        for decoding in (self.setup.decoding, *self.setup.decodings.values()):
            self._check_decoding(decoding)

    def _check_decoding(self, decoding: Decoding) -> None:
        check_decoding(decoding)

    def _work(
        self,
        connection: "Connection",
        pace: Pace,
        waiting: deque[Request],
        finished: _Finished,
        slots: threading.Semaphore,
    ) -> None:
        while slots.acquire():
            try:
                request = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put((request.key, self._answer(connection, pace, request)))
            except Exception as error:  # Raised again by `respond`, which would otherwise wait for ever.
                finished.put(error)
                return

    def _answer(self, connection: "Connection", pace: Pace, request: Request) -> Response | Failure:
        if not isinstance(request.ask, Generate):
            raise GovernError(
                "a served arm cannot give likelihoods: govern trusts only those that it computes itself",
                fix="Run this endpoint on a `model` arm.",
            )
        self._check_decoding(decoding := self.setup.decoding_of(request))
        if not pace.wait_for_turn():
            return Failure(f"not sent, because {pace.stop_reason}")
        for tries in count(1):
            outcome = self._complete(connection, self.setup, request.ask, request.seed, decoding)
            if not isinstance(outcome, Fault):
                pace.note_answer()
                return self._admit(self._sized(outcome, request.ask), pace)
            fault = outcome
            if not pace.back_off(fault, tries):
                break
        pace.note_failure(fault)
        if not pace.stop_reason:
            try:
                connection.list_models()  # Tells a bad item from a server that is down.
            except GovernError as error:
                pace.stop(error.message)
        return Failure(fault.reason)

    def _complete(
        self, connection: "Connection", setup: Setup, ask: Generate, seed: int, decoding: Decoding
    ) -> Completion | Fault:
        renamed, unstopped = self._renamed_limit, decoding.model_copy(update={"stop": []})
        sent = unstopped if self._refuses_stop else decoding
        body = chat_request(setup, ask, seed, sent, renamed_limit=renamed)
        outcome = connection.complete(body, self.setup.message_handling, is_raw=ask.raw)
        if isinstance(outcome, Fault) and outcome.renamed_limit and not renamed:
            self._renamed_limit = True
            return self._complete(connection, setup, ask, seed, decoding)
        if sent.stop and isinstance(outcome, Fault) and outcome.refuses_stop:
            self._refuses_stop = True
            return self._complete(connection, setup, ask, seed, unstopped)
        if sent.stop and isinstance(outcome, Completion) and self._stopped_in_reasoning(outcome):
            return self._complete(connection, setup, ask, seed, unstopped)
        return outcome

    def _stopped_in_reasoning(self, completion: Completion) -> bool:
        """Whether the server met a stop text inside the reasoning, where it must not count."""
        if completion.response.tool_calls:
            return False
        text = completion.response.text or ""
        has_reasoned = completion.reasoned_apart or has_reasoning(text)
        answer = answer_of(text)
        is_inside = (has_reasoned and not answer.strip()) or answer != answer_of(text, is_cut=True)
        return is_inside and completion.response.finish == "stop" and not self.setup.keeps_reasoning

    def _sized(self, completion: Completion, ask: Generate) -> Completion:
        """Discard the reply as `too_long` if the server cut the prompt short."""
        if self.setup.message_handling == 1:
            return completion
        messages = messages_of(self.setup, ask)
        if was_cut(messages, completion.prompt_tokens):
            return replace(completion, response=Response(None, "too_long"))
        if may_be_cut(messages, completion.prompt_tokens):
            self._may_cut = True
        return completion

    def _admit(self, completion: Completion, pace: Pace) -> Response | Failure:
        if self._identity.admit(completion):
            return completion.response
        # Swapped model: one arm's score would be a mixture of two.
        reason = f"the server now answers as '{completion.model}', and began as '{self._identity.model}'"
        pace.stop(reason)
        return Failure(reason)
