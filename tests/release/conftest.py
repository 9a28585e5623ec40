from functools import cache

import pytest

from tests.support.formats import FORMATS


@pytest.fixture(params=FORMATS, ids=str)
def stored(request):
    return request.param


@pytest.fixture(scope="session")
def _opened(tmp_path_factory):
    return cache(lambda open_in: open_in(tmp_path_factory.mktemp("stored")))


@pytest.fixture
def lab(stored, _opened):
    """The stored `workspace/`. It is shared, so copy it to change it."""
    return _opened(stored.finished_lab)


@pytest.fixture
def in_progress(stored, _opened, tmp_path):
    return _opened(stored.in_progress_lab).copy(tmp_path)
