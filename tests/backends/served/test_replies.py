import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.backends.base import Failure, Key, Request, Response, Weigh
from govern.backends.served.identity import MOST_FINGERPRINTS
from govern.backends.served.protocol import complaint, read_completion
from govern.core.errors import GovernError
from govern.core.format.plan import Decoding
from tests.support.asking import answers, asks, numbered
from tests.support.server import Reply, completion, error


def test_the_limit_takes_its_newer_name_for_a_server_that_asks(server, served):
    refusal = error(400, "Use 'max_completion_tokens' instead.", code="unsupported_parameter")
    server.script = lambda call: refusal if "max_tokens" in call.body else call.prompt
    runner = served(decoding=Decoding(max_new_tokens=7))
    assert answers(runner, asks("a", "b")) == {"a": Response("a", "stop"), "b": Response("b", "stop")}
    assert [call.body.get("max_completion_tokens") for call in server.calls] == [None, 7, 7]
    server.script = lambda call: refusal
    assert isinstance(answers(runner, asks("c"))["c"], Failure)


def test_the_request_holds_the_plans_settings(server, served):
    decoding = Decoding(max_new_tokens=7, temperature=0.5, top_p=0.9)
    [request] = asks("Hi")
    assert answers(served(system="Be brief.", decoding=decoding), [request]) == {"Hi": Response("Hi", "stop")}
    assert server.calls[0].body == {
        "model": "mock",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}],
        "max_tokens": 7,
        "temperature": 0.5,
        "top_p": 0.9,
        "seed": request.seed % 2**31,
        "stream": False,
    }
    assert "authorization" not in server.calls[0].headers


def test_every_repeat_is_asked_with_its_own_seed(server, served):
    answers(served(), asks("Hi") + asks("Hi", repeat=2))
    assert len({call.body["seed"] for call in server.calls}) == 2


def test_cut_off_replies_are_kept_and_marked(server, served):
    server.script = lambda call: completion("Oslo", "length" if call.prompt in ("q1", "q3") else "stop")
    got = answers(served(at_once=4), numbered(4))
    assert [got[f"q{n}"] for n in range(4)] == [Response("Oslo", "stop"), Response("Oslo", "length")] * 2


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (completion(None), Response(None, "stop")),
        (completion(""), Response("", "stop")),
        (completion(" \n"), Response(" \n", "stop")),
        (completion("half \ud83d"), Response("half \ud83d", "stop")),
        (completion(None, refusal="I cannot."), Response("I cannot.", "stop")),
        (completion(None, "content_filter"), Response(None, "filtered")),
        (completion("Oslo", None), Response("Oslo", "unknown")),
        (completion("Oslo", "novel"), Response("Oslo", "unknown")),
        (completion([{"text": "Os"}, {"type": "image"}, {"text": "lo"}]), Response("Oslo", "stop")),
        (completion("Os", "model_length"), Response("Os", "length")),
        (completion("Os", "MAX_TOKENS"), Response("Os", "length")),
        (completion("Os", "guardrail_intervened"), Response("Os", "filtered")),
        (error(400, "Too many.", code="context_length_exceeded"), Response(None, "too_long")),
        (error(400, "This model's maximum context length is 8 tokens"), Response(None, "too_long")),
        (error(400, "Filtered.", code="content_filter"), Response(None, "filtered")),
        (error(400, "Flagged by our usage policy.", code="invalid_prompt"), Response(None, "filtered")),
        (Reply({"choices": [{"finish_reason": "content_filter: OTHER"}]}), Response(None, "filtered")),
        (completion("Os", "content_filter: RECITATION"), Response("Os", "filtered")),
    ],
)
def test_an_answer_is_taken_as_it_is_and_never_asked_again(server, served, reply, expected):
    server.script = lambda _: reply
    assert answers(served(), asks("q")) == {"q": expected}
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    "reply",
    [
        Reply(b""),
        Reply(b"<html>Sign in</html>"),
        Reply(b"\xff\xfe\x00"),
        Reply(b"[" * 100_000),
        Reply([]),
        Reply({"choices": []}),
        Reply({"choices": [{"text": "Oslo"}]}),
        Reply({"choices": [{"message": {"content": "Oslo"}}] * 2}),
        Reply({"choices": [{"message": {"content": "Os"}}], "error": {"message": "crashed"}}),
        Reply(b"not gzip", headers={"Content-Encoding": "gzip"}),
        Reply({"choices": [{"finish_reason": "stop"}]}),
        Reply({"choices": [{"finish_reason": "content_filter", "message": 7}]}),
        error(400, "Not an invalid_prompt, but a bad value.", code="invalid_value"),
        error(400, "No such role.", code="invalid_prompt_format"),
        completion(42),
        completion("Os", "abort"),
        completion("Os", "insufficient_system_resource"),
        completion("Oslo", cut_at=30),
        completion("Oslo", status=202),
    ],
    ids=lambda _: "",
)
def test_junk_is_a_failure_and_never_an_answer(server, served, reply):
    server.script = lambda _: reply
    assert isinstance(answers(served(), asks("q"))["q"], Failure)


def test_a_huge_reply_is_refused(server, served):
    server.script = lambda _: Reply(b" " * (33 * 2**20))
    assert "over 32 MB" in answers(served(), asks("q"))["q"].reason


def test_a_servers_words_become_one_short_printable_line(server, served):
    server.script = lambda _: error(400, "\x1b[2J\nno" + "o" * 5000)
    reason = answers(served(), asks("q"))["q"].reason
    assert reason.isprintable() and len(reason) < 400


_WORDS = st.sampled_from(["choices", "message", "content", "refusal", "finish_reason", "error", "detail"])
_JSON = st.recursive(
    st.none() | st.integers() | _WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(_JSON | st.builds(lambda message: {"choices": [{"message": message}]}, _JSON))
def test_any_json_is_a_completion_or_a_value_error(value):
    body = json.dumps(value).encode()
    assert isinstance(complaint(body), str)
    try:
        response = read_completion(body).response
    except ValueError:
        return
    assert response.text is None or isinstance(response.text, str)


def test_every_fingerprint_is_recorded(server, served):
    server.script = lambda call: completion("ok", model="mock-v1", fingerprint=f"fp-{call.prompt}")
    runner = served(earlier={"system_fingerprint": "fp-a, fp-b"})
    assert set(answers(runner, numbered(2)).values()) == {Response("ok", "stop")}
    assert runner.describe() == {
        "runner": "served",
        "served_model": "mock-v1",
        "system_fingerprint": "fp-a, fp-b, fp-q0, fp-q1",
    }


def test_the_list_of_fingerprints_is_bounded(server, served):
    server.script = lambda call: completion("ok", fingerprint=call.prompt)
    runner = served()
    answers(runner, numbered(30))
    assert runner.describe()["system_fingerprint"].split(", ")[MOST_FINGERPRINTS:] == ["and others"]


def test_a_swapped_model_stops_the_run_and_its_resumption(server, served):
    server.script = lambda call: completion("ok", model="old" if call.prompt == "q0" else "new")
    first = served()
    got = answers(first, numbered(4))
    assert got.pop("q0") == Response("ok", "stop")
    assert all("answers as 'new', and began as 'old'" in failure.reason for failure in got.values())
    assert server.prompts == ["q0", "q1"]

    assert isinstance(answers(served(earlier=first.describe()), asks("q1"))["q1"], Failure)
    server.script = lambda _: completion("ok", model="old")
    assert answers(served(earlier=first.describe()), asks("q1")) == {"q1": Response("ok", "stop")}


def test_likelihoods_are_not_taken_from_a_server(server, served):
    with pytest.raises(GovernError, match="cannot give likelihoods"):
        answers(served(), [Request(Key("quiz", "q", 1), Weigh("a", ["b", "c"]), 0)])
    assert server.visits == []


@pytest.mark.parametrize("decoding", [Decoding(temperature=1.0, top_k=5), Decoding(temperature=2.5)])
def test_decoding_that_the_protocol_cannot_carry_is_refused(served, decoding):
    with pytest.raises(GovernError, match="protocol has no"):
        served(decoding=decoding).check()
