"""Asks a server for many responses at once, and tries again where that can help."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count
from queue import SimpleQueue
from typing import TYPE_CHECKING

from govern.backends.base import Failure, Generate, Key, Request, Response, Runner, Setup
from govern.backends.served.identity import Identity
from govern.backends.served.protocol import Completion, chat_request, check_decoding
from govern.backends.served.retry import Fault, Pace, RetryPolicy
from govern.core.errors import GovernError

if TYPE_CHECKING:
    from govern.backends.served.connection import Connection

DEFAULT_CONCURRENCY = 8

_Finished = SimpleQueue[tuple[Key, Response | Failure] | Exception]


class ServedRunner(Runner):
    def __init__(self, setup: Setup, retry_policy: RetryPolicy | None = None) -> None:
        super().__init__(setup)
        self._patience = retry_policy or RetryPolicy()
        self._concurrency = setup.batch_size or DEFAULT_CONCURRENCY
        self._connection: Connection | None = None
        self._identity = Identity(setup.earlier)
        self._renamed_limit = False

    def check(self) -> None:
        self._connect().probe()

    def check_portable(self) -> None:
        from govern.backends.served.connection import base_url

        check_decoding(self.setup.decoding)
        base_url(str(self.setup.arm.url))

    def respond(self, requests: Sequence[Request]) -> Iterator[tuple[Key, Response | Failure]]:
        connection = self._connect()
        pace = Pace(self._patience)
        waiting = deque(requests)
        finished: _Finished = SimpleQueue()
        for _ in range(min(self._concurrency, len(requests))):
            # Not a thread pool: on Ctrl-C that waits for every open call, which can take minutes.
            threading.Thread(
                target=self._work, args=(connection, pace, waiting, finished), daemon=True
            ).start()
        try:
            for _ in requests:
                outcome = finished.get()
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome
        finally:
            waiting.clear()
            pace.stop("the run was interrupted")

    def describe(self) -> dict[str, str]:
        return {"runner": "served"} | self._identity.describe()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _connect(self) -> "Connection":
        if self._connection is None:
            from govern.backends.served.connection import Connection

            check_decoding(self.setup.decoding)
            self._connection = Connection(self.setup.arm, self._patience, self._concurrency)
        return self._connection

    def _work(
        self, connection: "Connection", pace: Pace, waiting: deque[Request], finished: _Finished
    ) -> None:
        while True:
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
        if not pace.wait_for_turn():
            return Failure(f"not sent, because {pace.stop_reason}")
        for tries in count(1):
            outcome = self._complete(connection, request.ask, request.seed)
            if not isinstance(outcome, Fault):
                pace.note_answer()
                return self._admit(outcome, pace)
            fault = outcome
            if not pace.back_off(fault, tries):
                break
        pace.note_failure(fault)
        if not pace.stop_reason:
            try:
                connection.probe()  # Tells a bad item from a server that is down.
            except GovernError as error:
                pace.stop(error.message)
        return Failure(fault.reason)

    def _complete(self, connection: "Connection", ask: Generate, seed: int) -> Completion | Fault:
        renamed = self._renamed_limit
        outcome = connection.complete(chat_request(self.setup, ask, seed, renamed_limit=renamed))
        if isinstance(outcome, Fault) and outcome.renamed_limit and not renamed:
            self._renamed_limit = True
            return self._complete(connection, ask, seed)
        return outcome

    def _admit(self, completion: Completion, pace: Pace) -> Response | Failure:
        if self._identity.admit(completion):
            return completion.response
        # Swapped model: one arm's score would be a mixture of two.
        reason = f"the server now answers as '{completion.model}', and began as '{self._identity.model}'"
        pace.stop(reason)
        return Failure(reason)
