"""Progress on stderr: a bar with the time left in a terminal, and occasional lines in a log."""

import sys
import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 15


class ProgressBar:
    def __init__(self) -> None:
        self._stage = ""
        self._bar: Progress | None = None
        self._began = self._printed = 0.0
        self._done_at_start = 0

    def update(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self.close()
            self._stage, self._done_at_start = stage, done
            self._began = self._printed = time.monotonic()
        if sys.stderr.isatty():
            self._draw(done, total)
        else:
            self._log(done, total)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None

    def _draw(self, done: int, total: int) -> None:
        if done >= total:
            # Out of the way at once: ssh-keygen may be about to ask for a passphrase.
            return self.close()
        if self._bar is None:
            columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
            self._bar = Progress(
                *columns,
                TimeRemainingColumn(),
                TextColumn("left"),
                console=Console(stderr=True),
                transient=True,
                refresh_per_second=2,
                speed_estimate_period=600,
            )
            self._bar.add_task(self._stage)
            self._bar.start()
        return self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def _log(self, done: int, total: int) -> None:
        now = time.monotonic()
        if now - self._printed < _SECONDS_BETWEEN_LINES:
            return
        self._printed, line, finished = now, f"{self._stage}: {done}/{total}", done - self._done_at_start
        # A batch finishes together, so its first few responses say nothing of the pace.
        if finished > (total - self._done_at_start) / 10:
            line += (
                f", about {timedelta(seconds=round((now - self._began) / finished * (total - done)))} left"
            )
        print(line, file=sys.stderr)
