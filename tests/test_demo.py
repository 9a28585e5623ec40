"""The demo, from a built wheel and away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.lab import Lab
from tests.support.studies import metric

ROOT = Path(__file__).parents[1]


@pytest.mark.model
def test_the_demo_runs_from_the_wheel_and_its_evidence_verifies(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    settings = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    settings |= {"PYTHONPATH": str(tmp_path / "installed"), "GOVERN_KEY": "not-the-demo's"}
    command = [sys.executable, "-m", "govern", "demo", "scratch"]
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "facts: qualified on 32 examples" in done.stdout
    lab = Lab(tmp_path, tmp_path / "scratch" / "workspace")
    report = lab.report("demo")
    # Far above what noise scores, so real weights answered.
    assert metric(report, "sums.accuracy", "small")["value"] > 0.4
    assert metric(report, "facts.score", "large")["value"] > 0.7
    assert lab.findings() == lab.findings("--site", "build/site") == []


def test_the_demo_leaves_a_folder_that_is_in_use_alone(draft):
    assert "not empty" in draft.govern("demo", draft.root).err
    assert draft.git("status", "--porcelain") == ""
