"""Keeps the one process in which Math-Verify runs."""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from govern.core.errors import GovernError

SECONDS = 10.0  # For one reply. A usual one takes a few thousandths of a second.
INSTALL = "pip install 'evalgovern[math]'"


class _Worker:
    """Starts the process when it is first needed, and again after its watchdog has ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()
        atexit.register(self.stop)

    def verdict(self, golds: list[str], reply: str, question: str = "") -> str | None:
        """One of right, wrong and unread. None where it took too long."""
        with self._lock:
            try:
                if self._process is None or self._process.poll() is not None:
                    self._start()
                found = self._exchange(json.dumps([SECONDS, golds, reply, question]) + "\n")
            except BaseException:
                self.stop()  # After Ctrl-C, its late answer would be taken for that of the next reply.
                raise
            if found is None:
                self.stop()
            return found

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def _start(self) -> None:
        self.stop()
        # With -P, nothing is imported from the script's folder or from the workspace.
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        if self._exchange("") != "ready":
            raise GovernError("the math scorer needs Math-Verify, which could not be loaded", fix=INSTALL)

    def _exchange(self, question: str) -> str | None:
        assert self._process and self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(question)
            self._process.stdin.flush()
        except OSError:
            return None
        line = self._process.stdout.readline()
        return str(json.loads(line)) if line else None


WORKER = _Worker()
