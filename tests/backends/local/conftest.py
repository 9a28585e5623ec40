import pytest

from tests.support.models import tiny_chat_model

STOPS = list(range(1, 258, 60))  # Many, so that replies end at different steps.


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    return tiny_chat_model(tmp_path_factory.mktemp("llama"), eos_token_id=STOPS)


@pytest.fixture(scope="session")
def neox(tmp_path_factory):
    """An architecture that falls back on `generate`."""
    return tiny_chat_model(
        tmp_path_factory.mktemp("neox"), seed=5, architecture="gpt_neox", eos_token_id=STOPS
    )


@pytest.fixture(params=["llama", "neox"])
def folder(request):
    """A model for each engine."""
    return request.getfixturevalue(request.param)
