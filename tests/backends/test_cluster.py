import os
import signal
from contextlib import closing
from dataclasses import replace

import pytest

from govern.backends.base import Failure, Response
from govern.backends.catalogue import open_runner
from govern.backends.parallel import cluster as cluster_module
from govern.backends.parallel.cluster import ClusterRunner
from govern.backends.parallel.worker import Assignment, work
from govern.core.errors import GovernError
from govern.core.format.plan import Decoding
from tests.support.asking import answers, asks, numbered
from tests.support.models import tiny_chat_model
from tests.support.server import dead_port
from tests.support.workers import ScriptedRunner, model_setup, scripted_setup

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.filterwarnings("ignore:Port .* is already in use")


def local_cluster(workers):
    # Always a host and TCP: without them Dask finds its address by aiming a socket at a public one.
    return distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        n_workers=workers,
        threads_per_worker=2,
        processes=True,
        memory_limit=0,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def address(client):
    client.wait_for_workers(2, timeout=120)
    return client.scheduler.address


@pytest.fixture
def runner(tmp_path, address):
    with closing(ClusterRunner(scripted_setup(tmp_path), ScriptedRunner, address)) as runner:
        yield runner


def test_each_worker_loads_once_and_unloads_at_the_end(runner, tmp_path):
    runner.check()
    loads = {response.text for _, response in runner.respond(numbered(24))}
    assert len(loads) == 2
    assert {response.text for response in answers(runner, numbered(24)).values()} == loads
    assert runner.describe() == {"device": "None", "workers": "2", "cluster": "dask"}
    assert all((tmp_path / f"closed-{load}").exists() for load in loads)


def test_an_equal_request_is_run_again(runner):
    assert dict(runner.respond(asks("fresh"))) != dict(runner.respond(asks("fresh")))


@pytest.mark.parametrize("name", ["model.safetensors", "chat_template.jinja"])
def test_a_copy_that_is_not_the_hashed_one_is_refused(runner, tmp_path, name):
    runner.check()
    (tmp_path / name).write_bytes(b"swapped")
    with pytest.raises(GovernError, match=f"not the one that was hashed: {name}"):
        answers(runner, asks("q"))
    with pytest.raises(GovernError, match="not the one that was hashed"):
        runner.check()


def test_a_worker_without_the_folder_or_with_another_release_is_refused(tmp_path):
    assignment = Assignment("token", ScriptedRunner, model_setup(tmp_path / "absent"), {"tiny": {}})
    assert "cannot read the model 'tiny'" in work(assignment, asks("q")).error
    assert "this machine has 0.0.0" in work(replace(assignment, release="0.0.0"), asks("q")).error


def test_a_loopback_scheduler_does_not_hide_workers_elsewhere(tmp_path, address, monkeypatch):
    monkeypatch.setattr(cluster_module, "is_loopback", lambda name: name == address)
    setup = scripted_setup(tmp_path)
    with pytest.raises(GovernError, match="items could leave this machine"):
        answers(ClusterRunner(setup, ScriptedRunner, address), asks("q"))
    allowed = ClusterRunner(setup, ScriptedRunner, address, hosted=True)
    assert isinstance(answers(allowed, asks("q"))["q"], Response)


def test_an_item_that_kills_every_worker_fails(tmp_path):
    # On a busy machine Dask may not restart a worker, so no other test shares this cluster.
    with (
        local_cluster(2) as cluster,
        closing(ClusterRunner(scripted_setup(tmp_path), ScriptedRunner, cluster.scheduler_address)) as runner,
    ):
        assert "3 workers stopped" in answers(runner, asks("die always"))["die always"].reason


def test_with_a_worker_killed_half_way_the_responses_are_those_of_a_local_run(tmp_path, client, address):
    setup = model_setup(tiny_chat_model(tmp_path), device="cpu", batch_size=1)
    setup = replace(setup, decoding=Decoding(max_new_tokens=12, temperature=0.7))
    requests = numbered(32)
    victim = next(iter(client.run(os.getpid).values()))
    got = []
    with closing(open_runner(setup, scheduler=address)) as runner:
        for outcome in runner.respond(requests):
            got.append(outcome)
            if len(got) == len(requests) // 2:
                os.kill(victim, signal.SIGKILL)
    local = answers(open_runner(setup), requests)
    assert len({response.text for response in local.values()}) > 16
    assert len(got) == len(requests)
    assert {key.id: response for key, response in got} == local


def test_no_workers_leave_the_items_unfinished(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "WAIT_FOR_WORKERS_SECONDS", 0)
    with local_cluster(0) as cluster:
        runner = ClusterRunner(scripted_setup(tmp_path), ScriptedRunner, cluster.scheduler_address)
        with pytest.raises(GovernError, match="no worker is running"):
            runner.check()
        assert answers(runner, asks("q")) == {"q": Failure("no worker is running")}


def test_a_scheduler_that_stops_leaves_the_rest_unfinished(tmp_path, monkeypatch):
    with local_cluster(1) as cluster:
        monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 3)
        runner = ClusterRunner(scripted_setup(tmp_path), ScriptedRunner, cluster.scheduler_address)
        outcomes = runner.respond(numbered(12))
        first = next(outcomes)
    assert [type(outcome) for _, outcome in (first, *outcomes)] == [Response] * 4 + [Failure] * 8


def test_an_absent_scheduler_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with dead_port() as port, pytest.raises(GovernError, match="does not answer"):
        ClusterRunner(scripted_setup(tmp_path), ScriptedRunner, f"tcp://127.0.0.1:{port}").check()


@pytest.mark.parametrize("address", ["", "tcp://", "tcp://:1", "127.0.0.1", "127.0.0.1:0", "inproc://a:1"])
def test_an_address_needs_a_host_and_a_port(tmp_path, address):
    with pytest.raises(GovernError, match="not a scheduler's address"):
        ClusterRunner(model_setup(tmp_path), ScriptedRunner, address)
