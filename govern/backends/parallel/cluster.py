"""The workers of a Dask cluster that is already running."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from govern.backends.base import Request, Runner, Setup
from govern.backends.hosts import is_loopback
from govern.backends.parallel.spread import POLL_SECONDS, SpreadRunner, Workers, WorkersGoneError
from govern.backends.parallel.worker import Assignment, WorkerResult, hash_folder, unload, work
from govern.core.errors import GovernError
from govern.support.errors import require_extra

CONNECT_SECONDS = 15.0
WAIT_FOR_WORKERS_SECONDS = 120.0

# Given no host, or another protocol, Dask picks an address by itself.
_ADDRESS = re.compile(r"((tcp|tls)://)?(\[[0-9a-fA-F:]+\]|[\w.-]+):(?P<port>\d{1,5})", re.ASCII)


class ClusterRunner(SpreadRunner):
    def __init__(self, setup: Setup, runner: type[Runner], address: str, *, hosted: bool = False) -> None:
        match = _ADDRESS.fullmatch(address)
        if match is None or not 0 < int(match["port"]) < 2**16:
            raise GovernError(
                f"{address!r} is not a scheduler's address",
                fix="Write it as tcp://HOST:PORT or tls://HOST:PORT.",
            )
        require_extra("dask", "--scheduler", "distributed")
        folders = {name: setup.folders[name].absolute() for name in setup.arm.source_names()}
        super().__init__(replace(setup, folders=folders), runner)
        self._address = address
        self._loopback_only = is_loopback(address) and not hosted

    def describe(self) -> dict[str, str]:
        return super().describe() | {"cluster": "dask"}

    def _start(self) -> Workers:
        if not self._assignment.files:
            files = {name: hash_folder(folder) for name, folder in self.setup.folders.items()}
            self._assignment = replace(self._assignment, files=files)
        return _DaskWorkers(self._assignment, self._address, self._loopback_only)


class _DaskWorkers(Workers):
    def __init__(self, assignment: Assignment, address: str, loopback_only: bool) -> None:
        from distributed import Client

        self.wait_for_first = WAIT_FOR_WORKERS_SECONDS
        self._assignment = assignment
        self._address = address
        self._loopback_only = loopback_only
        self._futures: dict[str, Any] = {}
        self._used: set[str] = set()
        self._ended = threading.Event()
        with self._scheduler():
            self._client = Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False
            )

    def names(self) -> list[str]:
        names = self._listed()
        # A scheduler reached through loopback can still have its workers on other machines.
        if self._loopback_only and (remote := [name for name in names if not is_loopback(name)]):
            raise GovernError(
                f"the worker {remote[0]} is not on loopback, so items could leave this machine",
                fix="Start the workers with --host 127.0.0.1, or allow it with `policy.hosted`.",
            )
        return names

    def send(self, name: str, requests: Sequence[Request]) -> None:
        self._used.add(name)
        self._futures[name] = self._submit(name, partial(work, self._assignment, requests))
        self._futures[name].add_done_callback(lambda _: self._ended.set())

    def receive(self) -> list[tuple[str, WorkerResult | None]]:
        self._ended.wait(POLL_SECONDS)
        self._ended.clear()
        alive = self._listed()
        ended = [name for name, future in self._futures.items() if future.done() or name not in alive]
        return [(name, self._collect(name, name in alive)) for name in ended]

    def close(self) -> None:
        from distributed import wait
        from distributed.utils import silence_logging_cmgr

        # A worker that is still busy drops its model when the next run begins.
        with suppress(WorkersGoneError), self._scheduler():
            idle = self._used.intersection(self._listed()) - self._futures.keys()
            task = partial(unload, self._assignment.token)
            unloading = [self._submit(name, task) for name in idle]
            with self._client.as_current():
                wait(unloading, timeout=CONNECT_SECONDS)
        with silence_logging_cmgr("critical"):  # Or a lost scheduler is logged again, as a traceback.
            self._client.close()

    def _listed(self) -> list[str]:
        with self._scheduler():
            if self._client.status != "running":
                raise ConnectionError
            return sorted(self._client.nthreads(callback_timeout=CONNECT_SECONDS))

    def _submit(self, name: str, task: Callable[[], object]) -> Any:
        with self._scheduler():
            # Faked noise floor: Dask gives equal pure calls one result, so a repeat would never run.
            return self._client.submit(task, pure=False, workers=[name], allow_other_workers=False)

    def _collect(self, name: str, alive: bool) -> WorkerResult | None:
        from distributed import KilledWorker

        future = self._futures.pop(name)
        try:
            report: WorkerResult | None = future.result(timeout=CONNECT_SECONDS) if alive else None
        except (KilledWorker, CancelledError, OSError):
            return None
        except Exception as error:  # `work` raises nothing, so the task could not even be read.
            fix = "Install the same Python, govern and Dask on the scheduler and on every worker."
            return WorkerResult(error=f"{type(error).__name__}: {error}", fix=fix)
        finally:
            future.release()
        return report

    @contextmanager
    def _scheduler(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask reports a closed connection in many types.
            raise WorkersGoneError(
                f"the scheduler at {self._address} does not answer ({type(error).__name__})",
                fix="Check that it is running, and that this machine can reach it.",
            ) from error
