"""The spreading over GPUs, on worker processes that have only a CPU."""

import multiprocessing

import pytest

from govern.backends.base import Failure, Response
from govern.backends.parallel.gpus import GpusRunner
from govern.core.errors import GovernError
from tests.support.asking import answers, asks, numbered
from tests.support.workers import ScriptedRunner, scripted_setup


@pytest.fixture
def runner(tmp_path):
    before = set(multiprocessing.active_children())
    runner = GpusRunner(scripted_setup(tmp_path), ScriptedRunner, ["left", "right"])
    yield runner
    runner.close()
    assert set(multiprocessing.active_children()) <= before


def test_each_device_has_one_worker_that_loads_once(runner):
    runner.check()
    loads = {response.text for _, response in runner.respond(numbered(40))}
    assert len(loads) == 2
    assert {response.text for response in answers(runner, numbered(40)).values()} == loads
    assert runner.describe() == {"device": "left, right", "workers": "2"}


def test_a_dead_workers_share_goes_to_another(runner):
    got = answers(runner, numbered(20) + asks("die once"))
    assert all(isinstance(outcome, Response) for outcome in got.values())


def test_with_every_worker_dead_the_rest_fails(runner):
    assert answers(runner, asks("die always")) == {"die always": Failure("no worker is running")}


def test_a_failed_or_forgotten_item_is_a_failure(runner):
    got = answers(runner, asks("fail", "skip", "fine"))
    assert [type(got[item]) for item in ("fail", "skip", "fine")] == [Failure, Failure, Response]


def test_a_workers_error_stops_the_run(runner, tmp_path):
    with pytest.raises(GovernError, match="RuntimeError: out of luck"):
        answers(runner, asks("raise"))
    (tmp_path / "broken").touch()
    with pytest.raises(GovernError, match=r"config\.json:1: is broken") as raised:
        runner.check()
    assert raised.value.fix == "Mend it."


def test_an_abandoned_call_leaves_nothing_for_the_next(runner):
    outcomes = runner.respond(numbered(40))
    next(outcomes)
    outcomes.close()
    assert all(isinstance(outcome, Response) for outcome in answers(runner, asks("a", "b")).values())
