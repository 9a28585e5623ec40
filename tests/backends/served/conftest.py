from dataclasses import replace

import pytest

from govern.backends.base import Setup
from govern.backends.served import ServedRunner
from govern.backends.served.retry import RetryPolicy
from govern.core.format.plan import Arm, Decoding
from tests.support.server import ChatServer


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture
def served(server):
    """Makes runners for `server` that do not pause long between tries."""
    made = []

    def make(*, at_once=1, decoding=None, earlier=None, retry_policy=None, **arm):
        arm = Arm(**{"url": server.url, "name": "mock"} | arm)
        setup = Setup(arm, decoding or Decoding(), batch_size=at_once, earlier=earlier or {})
        made.append(ServedRunner(setup, replace(RetryPolicy(first_pause=0.001), **retry_policy or {})))
        return made[-1]

    yield make
    for runner in made:
        runner.close()
