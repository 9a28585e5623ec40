import pytest

from tests.support.format_1 import finished_lab, in_progress_lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """The stored `workspace/`. It is shared, so copy it to change it."""
    return finished_lab(tmp_path_factory.mktemp("format-1"))


@pytest.fixture(scope="session")
def _in_progress(tmp_path_factory):
    return in_progress_lab(tmp_path_factory.mktemp("in-progress"))


@pytest.fixture
def in_progress(_in_progress, tmp_path):
    return _in_progress.copy(tmp_path)
