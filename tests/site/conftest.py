import pytest

from tests.support.showcase import showcase


@pytest.fixture(scope="session")
def shown(tmp_path_factory):
    """The showcase with its site built and committed. Tests only read it."""
    lab = showcase(tmp_path_factory.mktemp("showcase"))
    lab.ok("site")
    lab.commit()
    return lab


@pytest.fixture(scope="session")
def site(shown):
    return shown.root / "build/site"
