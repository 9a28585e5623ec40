"""The code of the first release, taken from this repository's history."""

import atexit
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

COMMIT = "c05b54a1969d83adf08eee9012446e7e6e9f9469"


@cache
def first_release():
    """The folder that holds its `govern/`. Skips the test in a shallow clone or a source archive."""
    command = ["git", "archive", COMMIT, "govern"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"git cannot read release 0.1.0 ({COMMIT[:7]}) here: {archive.stderr.decode().strip()}")
    folder = Path(tempfile.mkdtemp(prefix="govern-0.1.0-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    subprocess.run(["tar", "-xf", "-"], cwd=folder, input=archive.stdout, check=True)
    return folder


def run_first_release(lab, *arguments):
    """Like `lab.process`, with the first release in place of today's code."""
    return lab.process(*arguments, env={"PYTHONPATH": str(first_release())})
