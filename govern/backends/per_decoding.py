"""Gives an endpoint's own decoding to a runner that knows only `setup.decoding`, as a plugin does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from govern.backends.base import Failure, Key, Request, Response, Runner, Setup


class PerDecoding(Runner):
    """Holds one runner at a time, and makes it again whenever the decoding changes."""

    def __init__(self, setup: Setup, runner: type[Runner]) -> None:
        super().__init__(setup)
        self._make = runner
        self._runner = runner(setup)

    def check(self) -> None:
        self._runner.check()

    def check_portable(self) -> None:
        self._runner.check_portable()

    def respond(self, requests: Sequence[Request]) -> Iterator[tuple[Key, Response | Failure]]:
        for decoding, alike in groupby(requests, lambda request: self.setup.decoding_of(request.key)):
            if decoding != self._runner.setup.decoding:
                self._runner.close()
                self._runner = self._make(replace(self.setup, decoding=decoding))
            yield from self._runner.respond(list(alike))

    def describe(self) -> dict[str, str]:
        return self._runner.describe()

    def close(self) -> None:
        self._runner.close()
