"""Items and the key go to the arm's address, and nowhere else."""

import logging
from urllib.parse import quote

import pytest

from govern.backends.base import Response
from govern.core.errors import GovernError
from tests.support.asking import answers, asks, numbered
from tests.support.server import ChatServer, Reply, completion, error

KEY = "test/Zebra+0123456789"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MOCK_KEY", KEY)


def test_the_key_comes_from_the_environment(server, served, monkeypatch):
    server.key = KEY
    monkeypatch.setenv("MOCK_KEY", f"{KEY}\n")
    assert answers(served(key_env="MOCK_KEY"), asks("q")) == {"q": Response("q", "stop")}


@pytest.mark.parametrize("value", ["", f"Bearer {KEY}", f"{KEY}\nX: y", f"{KEY}é"])
def test_an_unusable_key_is_refused_without_being_shown(server, served, monkeypatch, value):
    monkeypatch.setenv("MOCK_KEY", value)
    with pytest.raises(GovernError, match="MOCK_KEY") as raised:
        served(key_env="MOCK_KEY").check()
    assert "Zebra" not in raised.value.message + raised.value.fix
    assert server.visits == []


def test_a_wrong_key_is_tried_once(server, served):
    server.key = "another"
    with pytest.raises(GovernError, match=r"refused the key in MOCK_KEY \(401\)$"):
        served(key_env="MOCK_KEY").check()
    with pytest.raises(GovernError, match="wants a key"):
        served().check()
    assert "Zebra" not in repr(answers(served(key_env="MOCK_KEY"), numbered(5)))
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    "reply",
    [
        error(400, f"bad {KEY}"),
        error(500, f"bad {quote(KEY, safe='')}"),
        error(400, "x" * 285 + KEY),
        Reply({"error": KEY}),
        Reply(headers={f"bad header {KEY}": "x"}),
        completion(f"You sent {KEY}."),
        completion(None, refusal=KEY),
        completion("ok", model=KEY, fingerprint=KEY),
    ],
    ids=lambda _: "",
)
def test_a_key_that_the_server_repeats_goes_no_further(server, served, reply, caplog):
    caplog.set_level(logging.INFO)
    server.script = lambda _: reply
    runner = served(key_env="MOCK_KEY")
    assert "Zebra" not in repr((answers(runner, asks("q")), runner.describe(), caplog.text))


def test_a_placeholder_key_may_be_said_by_the_model(served, monkeypatch):
    monkeypatch.setenv("MOCK_KEY", "none")
    assert answers(served(key_env="MOCK_KEY"), asks("none")) == {"none": Response("none", "stop")}


def test_a_password_in_the_url_is_refused(server, served):
    with pytest.raises(GovernError, match="user name or password") as raised:
        served(url=server.url.replace("//", "//me:Zebra@")).check()
    assert "Zebra" not in raised.value.message
    assert server.visits == []


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_no_redirect_is_followed(server, served, status):
    with ChatServer() as other:
        server.models = Reply(status=status, headers={"Location": f"{other.url}/models"})
        server.script = lambda _: Reply(status=status, headers={"Location": f"{other.url}/chat/completions"})
        runner = served(key_env="MOCK_KEY")
        with pytest.raises(GovernError, match="no redirect is followed"):
            runner.check()
        assert all("redirects" in failure.reason for failure in answers(runner, numbered(3)).values())
    assert other.visits == []


def test_loopback_is_never_reached_through_a_proxy(served, monkeypatch):
    with ChatServer() as proxy:
        for name in ("http_proxy", "all_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.origin)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert answers(served(), asks("q")) == {"q": Response("q", "stop")}
    assert proxy.visits == []
