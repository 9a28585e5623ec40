"""One worker process for each GPU of this machine."""

import multiprocessing
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from govern.backends.base import Request, Runner, Setup
from govern.backends.parallel.spread import POLL_SECONDS, SpreadRunner, Workers
from govern.backends.parallel.worker import Assignment, WorkerResult, work


class GpusRunner(SpreadRunner):
    def __init__(self, setup: Setup, runner: type[Runner], devices: Sequence[str]) -> None:
        super().__init__(setup, runner)
        self._devices = devices

    def _start(self) -> Workers:
        return _Processes(self._assignment, self._devices)


class _Processes(Workers):
    def __init__(self, assignment: Assignment, devices: Sequence[str]) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
        self._pipes: dict[str, Connection] = {}
        self._processes: list[BaseProcess] = []
        self._busy: set[str] = set()
        for number, device in enumerate(devices, 1):
            ours, theirs = context.Pipe()
            own = replace(assignment, setup=replace(assignment.setup, device=device))
            process = context.Process(target=_serve, args=(theirs, own), daemon=True)
            process.start()
            theirs.close()  # Or its death would not show as the end of the pipe.
            self._processes.append(process)
            self._pipes[f"{number} ({device})"] = ours

    def names(self) -> list[str]:
        return list(self._pipes)

    def send(self, name: str, requests: Sequence[Request]) -> None:
        self._busy.add(name)
        with suppress(OSError):  # `receive` finds it dead.
            self._pipes[name].send(requests)

    def receive(self) -> list[tuple[str, WorkerResult | None]]:
        ready = wait([self._pipes[name] for name in self._busy], POLL_SECONDS)
        return [(name, self._read(name)) for name in sorted(self._busy) if self._pipes[name] in ready]

    def close(self) -> None:
        for process in self._processes:
            process.kill()  # It has nothing to save.
            process.join()
        for pipe in self._pipes.values():
            pipe.close()

    def _read(self, name: str) -> WorkerResult | None:
        self._busy.remove(name)
        try:
            report: WorkerResult = self._pipes[name].recv()
        except (EOFError, OSError):
            self._pipes.pop(name).close()
            return None
        return report


def _serve(pipe: Connection, assignment: Assignment) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if (device := assignment.setup.device or "").startswith("cuda:"):
        import torch

        torch.cuda.set_device(device)  # Or every worker would also take memory on the first GPU.
    with suppress(EOFError, OSError):  # The parent has gone.
        while True:
            pipe.send(work(assignment, pipe.recv()))
