import subprocess
import sys

import pytest

from govern.backends import catalogue
from govern.backends.base import Setup
from govern.backends.catalogue import open_runner, runner_class
from govern.backends.local import LocalRunner
from govern.backends.parallel.gpus import GpusRunner
from govern.backends.served import ServedRunner
from govern.backends.trivial import TrivialRunner
from govern.core.errors import GovernError
from govern.core.format.plan import Arm, Decoding
from tests.support.workers import model_setup


def test_each_kind_of_arm_has_its_runner():
    assert runner_class(Arm(model="tiny")) is runner_class(Arm(pending="soon")) is LocalRunner
    assert runner_class(Arm(url="http://127.0.0.1/v1", name="mock")) is ServedRunner
    assert runner_class(Arm(trivial="echo")) is TrivialRunner
    with pytest.raises(GovernError, match="read from its file"):
        open_runner(Setup(Arm(recorded="a.jsonl"), Decoding()))


@pytest.mark.parametrize("name", ["served", "local", "cluster", "base", "served.runner", "os"])
def test_a_runners_name_is_never_a_module(name):
    with pytest.raises(GovernError, match="no runner named"):
        open_runner(Setup(Arm(runner=name), Decoding()))


@pytest.mark.parametrize(
    ("gpus", "device", "expected"),
    [(0, None, LocalRunner), (1, None, LocalRunner), (2, None, GpusRunner), (2, "cuda:1", LocalRunner)],
)
def test_several_gpus_are_used_unless_a_device_is_named(monkeypatch, tmp_path, gpus, device, expected):
    monkeypatch.setattr(catalogue, "_visible_gpus", lambda: [f"cuda:{index}" for index in range(gpus)])
    assert type(open_runner(model_setup(tmp_path, device=device))) is expected


def test_only_local_models_go_to_the_cluster():
    runner = open_runner(Setup(Arm(trivial="echo"), Decoding()), scheduler="tcp://127.0.0.1:8786")
    assert type(runner) is TrivialRunner


def test_naming_a_runner_imports_nothing_heavy():
    program = (
        "import sys\n"
        "from govern.backends.catalogue import Arm, runner_class\n"
        "runner_class(Arm(model='a')), runner_class(Arm(url='a', name='a'))\n"
        "print(sorted({'torch', 'distributed', 'httpx2'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
