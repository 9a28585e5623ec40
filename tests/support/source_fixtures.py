import pytest

from tests.support.hub import Hub
from tests.support.registries import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "study")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty Hub that this process asks, without pausing before a retry."""
    monkeypatch.setattr("govern.sources.hub.PAUSES_SECONDS", (0, 0, 0))
    with Hub(tmp_path / "hf") as server:
        yield server.use(monkeypatch)
