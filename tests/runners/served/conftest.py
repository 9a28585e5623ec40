from dataclasses import replace

import pytest

from govern.runners.base import Setup
from govern.runners.served import ServedRunner
from govern.runners.served.patience import Patience
from govern.spec.plan import Arm, Decoding
from tests.support.server import ChatServer


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture
def served(server):
    """Makes runners for `server` that do not pause long between tries."""
    made = []

    def make(*, at_once=1, decoding=None, earlier=None, patience=None, **arm):
        arm = Arm(**{"url": server.url, "name": "mock"} | arm)
        setup = Setup(arm, decoding or Decoding(), batch_size=at_once, earlier=earlier or {})
        made.append(ServedRunner(setup, replace(Patience(first_pause=0.001), **patience or {})))
        return made[-1]

    yield make
    for runner in made:
        runner.close()
