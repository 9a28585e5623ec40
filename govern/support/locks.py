"""One process at a time. The system drops the lock when its holder dies, however it dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from govern.core.errors import GovernError


@contextmanager
def exclusively(lock: Path, what: str) -> Iterator[None]:
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GovernError(
                f"another govern is already running on {what}", fix="Wait for it to finish, or stop it."
            ) from None
        yield
