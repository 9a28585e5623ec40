import threading
import time
from email.utils import formatdate

import pytest

from govern.backends.base import Failure, Response
from govern.backends.served.retry import LOSING_STREAK, RetryPolicy
from govern.core.errors import GovernError
from govern.support.retry_after import retry_after
from tests.support.asking import answers, asks, numbered
from tests.support.server import HANG_UP, Reply, completion, dead_port, error

OK = Response("ok", "stop")


@pytest.mark.parametrize("fault", [*map(error, (408, 409, 429, 500, 502, 503)), HANG_UP, Reply(b"junk")])
def test_a_passing_fault_is_tried_again(server, served, fault):
    server.script = lambda call: fault if call.tries < 3 else "ok"
    assert answers(served(), asks("q")) == {"q": OK}
    assert len(server.calls) == 3


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (403, 1), (404, 1), (500, RetryPolicy().tries)])
def test_tries_are_bounded(server, served, status, tries):
    server.script = lambda _: error(status)
    assert str(status) in answers(served(), asks("q"))["q"].reason
    assert len(server.calls) == tries


def test_failed_calls_are_reported_and_never_stick(server, served):
    server.script = lambda call: error(500) if call.prompt in ("q1", "q3") else "ok"
    runner = served(at_once=3)
    failed = [item for item, outcome in answers(runner, numbered(5)).items() if isinstance(outcome, Failure)]
    assert sorted(failed) == ["q1", "q3"]
    server.script = lambda _: "ok"
    assert answers(runner, asks(*failed)) == {"q1": OK, "q3": OK}


def test_items_that_always_fail_do_not_keep_the_rest_from_being_asked(server, served):
    server.script = lambda call: "ok" if call.prompt == "q19" else error(500)
    assert answers(served(), numbered(20))["q19"] == OK


def test_retry_after_is_obeyed(server, served):
    times = []

    def script(call):
        times.append(time.monotonic())
        return error(429, retry_after=0.2) if call.tries == 1 else "ok"

    server.script = script
    assert answers(served(), asks("q")) == {"q": OK}
    assert times[1] - times[0] >= 0.2


def test_a_very_long_retry_after_ends_the_run(server, served):
    server.script = lambda _: error(429, retry_after=86400)
    assert all("86400 s" in failure.reason for failure in answers(served(), numbered(3)).values())
    assert len(server.calls) == 1


def test_a_used_up_quota_ends_the_run(server, served):
    server.script = lambda _: error(429, retry_after=0)
    assert all("429" in failure.reason for failure in answers(served(), numbered(50)).values())
    assert len(set(server.prompts)) == LOSING_STREAK


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "3"}, 3),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": formatdate(1030, usegmt=True)}, 30),
        ({"retry-after": formatdate(900, usegmt=True)}, 0),
        *(({"retry-after": junk}, None) for junk in ("", "soon", "-1", "nan", "inf")),
    ],
)
def test_retry_after_is_read_in_every_form(headers, seconds):
    assert retry_after(headers, now=1000) == seconds


@pytest.mark.parametrize("slow", [completion("ok", delay=60), completion("ok", trickle=0.05)])
def test_a_silent_or_trickling_server_times_out(server, served, slow):
    server.script = lambda _: slow
    got = answers(served(retry_policy={"reply": 0.2, "tries": 1}), asks("q"))
    assert "did not answer within 0.2 s" in got["q"].reason


def test_a_server_that_goes_down_is_not_asked_for_every_item(server, served):
    server.script = lambda call: "ok" if call.prompt == "q0" else HANG_UP
    server.models = HANG_UP
    got = answers(served(), numbered(50))
    assert got.pop("q0") == OK
    assert all(isinstance(outcome, Failure) for outcome in got.values())
    assert set(server.prompts) == {"q0", "q1"}


def test_concurrency_is_used_and_bounded(server, served):
    three = threading.Barrier(3, timeout=30)
    server.script = lambda call: (three.wait(), call.prompt)[1]
    got = answers(served(at_once=3), numbered(30))
    assert all(response.text == item for item, response in got.items())
    assert server.most_at_once == 3


def test_an_interrupted_run_sends_no_more(server, served):
    resumed = threading.Event()
    server.script = lambda call: "ok" if call.prompt == "q0" or resumed.wait(30) else None
    runner = served()
    outcomes = runner.respond(numbered(50))
    next(outcomes)
    outcomes.close()
    resumed.set()
    answers(runner, asks("later"))
    assert set(server.prompts) <= {"q0", "q1", "later"}


@pytest.mark.parametrize("models", [None, error(401), error(404), error(500), Reply({"data": 7})])
def test_check_sends_no_item_and_needs_no_list_of_models(server, served, models):
    server.models = models or server.models
    served().check()
    assert len(server.probes) == 1 and not server.calls


def test_check_names_what_is_wrong(server, served):
    with dead_port() as port, pytest.raises(GovernError, match=r"connection to .* failed"):
        served(url=f"http://127.0.0.1:{port}/v1").check()
    with pytest.raises(GovernError, match="under /v1"):
        served(url=server.origin).check()
    with pytest.raises(GovernError, match="govern adds itself"):
        served(url=f"{server.url}/chat/completions").check()
    server.models = error(503)
    with pytest.raises(GovernError, match="503"):
        served().check()


@pytest.mark.parametrize("url", ["127.0.0.1:{}/v1", "tcp://127.0.0.1:{}", "http://", "http://127.0.0.1:{}x"])
def test_an_address_that_is_not_http_is_refused(server, served, url):
    with pytest.raises(GovernError, match="not an http or https address"):
        served(url=url.format(server.server_port)).check()


def test_a_query_and_a_trailing_slash_are_kept_in_place(server, served):
    answers(served(url=f"{server.url}/?api-version=1"), asks("q"))
    assert server.calls[0].path == "/v1/chat/completions?api-version=1"
