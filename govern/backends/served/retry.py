"""How long to wait for a server, and when to stop asking it."""

import random
import threading
import time
from dataclasses import dataclass

LOSING_STREAK = 8


@dataclass(frozen=True)
class RetryPolicy:
    """The limits of one request. Times are in seconds."""

    tries: int = 5
    first_pause: float = 0.5  # Doubles after each try.
    limited_tries: int = 10  # For a rate limit that names no pause. Most are counted by the minute.
    limited_pause: float = 60.0  # The longest of those pauses.
    longest_pause: float = 300.0  # A server that asks for more ends the run, to be resumed later.
    connect: float = 10.0
    probe: float = 30.0
    reply: float = 600.0


@dataclass(frozen=True)
class Fault:
    """One try that went wrong."""

    reason: str
    transient: bool = False  # Another try may succeed.
    stalling: bool = False  # A time-out or a rate limit: every further request would cost a long wait.
    fatal: bool = False  # No request can succeed.
    renamed_limit: bool = False  # The server takes the token limit only under its newer name.
    refuses_stop: bool = False  # The server takes no `stop`, or not this one.
    retry_after: float | None = None
    status: int = 0  # 0 where there was no error status.
    words: str = ""  # The server's own.

    @property
    def is_open_limit(self) -> bool:
        """Whether it is a rate limit that does not say when it ends."""
        return self.status == 429 and self.transient and self.retry_after is None


class Pace:
    """What the threads of one run have learnt about the server."""

    def __init__(self, retry_policy: RetryPolicy) -> None:
        self.retry_policy = retry_policy
        self.stop_reason = ""
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._quiet_until = 0.0
        self._failures = 0  # Both count requests since the last answer.
        self._stalls = 0

    def wait_for_turn(self) -> bool:
        """Wait as long as the server asked. False if the run has stopped."""
        while (left := self._quiet_until - time.monotonic()) > 0 and not self._stopped.wait(left):
            pass
        return not self._stopped.is_set()

    def back_off(self, fault: Fault, tries: int) -> bool:
        """Pause after a request's latest try. False if it should not get another."""
        policy, quiet, most = self.retry_policy, fault.retry_after, self.retry_policy.tries
        pause = policy.first_pause * 2 ** (tries - 1) * random.uniform(0.75, 1)
        if fault.is_open_limit:
            quiet, most = min(pause, policy.limited_pause), policy.limited_tries
        if quiet is not None:
            # The limit is on the caller, not on one request, so every thread keeps quiet.
            until = time.monotonic() + quiet
            with self._lock:
                self._quiet_until = max(self._quiet_until, until)
        # On a losing streak each item still gets one try: stopping would let a few items that always
        # fail keep the rest from ever being asked.
        if not fault.transient or tries >= most or self._failures >= LOSING_STREAK:
            return False
        if quiet is None:
            self._stopped.wait(pause)
        return self.wait_for_turn()

    def note_answer(self) -> None:
        with self._lock:
            self._failures = self._stalls = 0

    def note_failure(self, fault: Fault) -> None:
        with self._lock:
            self._failures += 1
            self._stalls += fault.stalling
        if fault.fatal or fault.is_open_limit or self._stalls >= LOSING_STREAK:
            self.stop(fault.reason)

    def stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        self._stopped.set()
