"""`request`, and the checks before an attempt, against stand-ins for real providers."""

import json
import re
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from pydantic import ValidationError

from govern.backends.base import Failure, Generate, Key, Request, Response, Setup, ToolCall
from govern.backends.served import ServedRunner
from govern.backends.served.protocol import read_completion
from govern.backends.served.retry import RetryPolicy
from govern.core.errors import GovernError
from govern.core.format.plan import Arm, Decoding
from govern.core.served_names import is_same_model
from govern.report.wording import arm_words
from tests.support.asking import answers, asks, numbered
from tests.support.forgery import Forgery
from tests.support.providers import PROVIDERS, Anthropic, Azure, Gemini, OpenAI, Vllm
from tests.support.server import Reply, error
from tests.support.surroundings import answer, quiz
from tests.support.verdicts import assert_caught

MANUAL = (Path(__file__).parents[3] / "docs/reference/served-models.md").read_text()
ARMS = yaml.safe_load(MANUAL.partition("### Providers")[2].split("```")[1].removeprefix("yaml"))["arms"]
KEY = "a-long-test-key"


def runner_for(server, decoding=None, needs=(), message_handling=2, **arm):
    arm = Arm(**{"url": server.url, "name": getattr(server, "name", "mock")} | arm)
    setup = Setup(
        arm, decoding or Decoding(), batch_size=1, needs=frozenset(needs), message_handling=message_handling
    )
    return ServedRunner(setup, RetryPolicy(first_pause=0.0001))


def refusal(server, **keys):
    with closing(runner_for(server, **keys)) as runner, pytest.raises(GovernError) as raised:
        runner.check()
    assert not server.calls
    return raised.value


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_manuals_arm_works(provider, monkeypatch):
    arm = ARMS[provider]
    if "key_env" in arm:
        monkeypatch.setenv(arm["key_env"], KEY)
    with PROVIDERS[provider](key=KEY if "key_env" in arm else None) as server:
        local = arm | {"url": server.origin + urlsplit(arm["url"]).path}
        runner = runner_for(server, Decoding(stop=["\n\n"]), **local)
        runner.check()
        response = answers(runner, asks("q"))["q"]
    assert (response, response.tokens) == (Response("q", "stop"), (11, 7))
    assert is_same_model(arm["name"], runner.describe()["served_model"]) == (provider != "azure")


@pytest.mark.parametrize(
    ("provider", "given", "line"),
    [
        (OpenAI, None, "request: {top_p: null, temperature: null}"),
        (OpenAI, {"verbosity": "low"}, 'request: {verbosity: "low", top_p: null, temperature: null}'),
        (Anthropic, None, "request: {top_p: null}"),
        (Gemini, None, "request: {seed: null}"),
    ],
)
def test_a_refused_setting_is_named_with_the_line_that_mends_it(provider, given, line):
    with provider() as server:
        refused = refusal(server, request=given)
        assert re.findall("`(request: .*)`", refused.fix) == [line]
        assert re.search("top_p|seed", refused.message)
        assert answers(runner_for(server, **yaml.safe_load(line)), asks("q"))["q"].text == "q"


def test_other_refusals_name_their_cause(server):
    with Vllm() as vllm:
        assert "tool calling" in refusal(vllm, needs=["tools"]).fix
        assert "max_new_tokens" in refusal(vllm, decoding=Decoding(max_new_tokens=40000)).fix
    server.on_probe = lambda call: error(404) if "prompt" in call.body else "{}"
    assert "/completions" in refusal(server, needs=["raw"]).fix
    unknown = Reply({"detail": [{"loc": ["body", "effort"], "msg": "Extra inputs are not permitted"}]}, 422)
    server.on_probe = lambda call: unknown if "effort" in call.body else "{}"
    assert refusal(server, request={"effort": 1}).fix == "Remove `request`."


def test_a_busy_server_is_not_refused(server):
    server.on_probe = lambda _: error(429)
    with closing(runner_for(server)) as runner:
        runner.check()
    assert len(server.probes) == 1


def test_a_name_that_is_not_listed_is_refused_with_the_nearest(server):
    for provider, typo, nearest in ((OpenAI, "gpt-5-mnii", "gpt-5-mini"), (Gemini, "gemini", Gemini.name)):
        with provider() as strict:
            assert f"lists: {nearest}" in refusal(strict, name=typo).fix
    with Anthropic() as unlisted:
        assert "does not exist" in refusal(unlisted, name="claude").message
    server.models = Reply({"data": [{"id": "other"}, {"id": "mock"}]})  # This one answers to any name.
    assert "lists: mock, other" in refusal(server, name="mokc").fix
    with closing(runner_for(server, name="mokc", message_handling=1)) as signed_under_0_1:
        signed_under_0_1.check()


@pytest.mark.parametrize(
    ("asked", "said", "is_same"),
    [
        ("org/tiny", "org/tiny@main", True),
        ("models/gemini-2.0-flash", "gemini-2.0-flash-001", True),
        ("llama3.2", "llama3.2:latest", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-2024-08-06", "gpt-4o-2024-11-20", False),
        ("org/tiny", "other/tiny", False),
        ("ckpt", "ckpt-2000", False),
        ("ckpt-1000-latest", "CKPT-1000-latest", True),
        ("ckpt-7", "org/ckpt-6 | org/ckpt-7", False),
    ],
)
def test_a_dated_version_is_the_same_model(asked, said, is_same):
    assert is_same_model(asked, said) == is_same


def test_a_rate_limit_with_no_pause_is_waited_out(server, served):
    policy = RetryPolicy()
    pauses = (min(0.75 * policy.first_pause * 2**n, 60) for n in range(policy.limited_tries - 1))
    assert sum(pauses) > 120
    server.script = lambda call: error(429) if call.tries < policy.limited_tries else "ok"
    assert answers(runner_for(server), asks("q"))["q"].text == "ok"


@pytest.mark.parametrize(("code", "calls"), [(None, RetryPolicy().limited_tries), ("insufficient_quota", 1)])
def test_a_rate_limit_that_never_ends_stops_the_run(server, code, calls):
    server.script = lambda _: error(429, code=code)
    assert all(isinstance(one, Failure) for one in answers(runner_for(server), numbered(5)).values())
    assert len(server.calls) == calls


@pytest.mark.parametrize(
    "keys",
    [
        *({key: None} for key in ("model", "messages", "tools", "n", "stream", "prompt", "Model")),
        *(
            {key: 1}
            for key in ("temperature", "top_p", "max_tokens", "max_completion_tokens", "stop", "seed")
        ),
        {"extra_body": {"model": "other"}},
        {"generation_config": '{"do_sample": false}'},
        {"options": {"temperature": 0}},
        {"chat_template": "Say yes."},
        {"chat_template_kwargs": {"messages": []}},
        {"random_seed": 1},
        {"api_key": "x"},
        {"extra_headers": [{"Authorization": "x"}]},
        {"user": "sk-" + "a" * 30},
        {"logit_bias": {50256: -100}},
        {"since": date(2026, 1, 1)},
        {"bias": float("nan")},
    ],
    ids=str,
)
def test_request_cannot_change_what_is_asked_or_hold_a_secret(keys):
    with pytest.raises(ValidationError, match="`request`"):
        Arm(url="http://127.0.0.1/v1", name="m", request=keys)


def test_a_report_shows_the_request_without_its_texts():
    request = {"effort": "low", "top_p": None, "guided_regex": "The answer is .*"}
    words = arm_words(Arm(url="http://127.0.0.1/v1", name="m", request=request), {})
    assert words.endswith('request {effort: "low", top_p: null, guided_regex: ...}')


def test_tools_a_decoding_and_plain_text_reach_the_server(server):
    tools = [{"type": "function", "function": {"name": "f"}}]
    chat, short = asks("q")[0].ask, Decoding(max_new_tokens=3)
    sent = [replace(chat, tools=tools), chat, Generate.of_text("Once", short)]
    requests = [Request(Key("quiz", str(place), 1), ask, 0) for place, ask in enumerate(sent)]
    got = answers(runner_for(server, system="Be brief.", request={"tool_choice": "auto"}), requests)
    with_tools, without, raw = server.calls
    assert (with_tools.body["tools"], with_tools.body["tool_choice"]) == (tools, "auto")
    assert not {"tools", "tool_choice"} & without.body.keys()
    assert (raw.path, raw.body["prompt"], raw.body["max_tokens"]) == ("/v1/completions", "Once", 3)
    assert got["2"].text == "Once"


def read(message, finish="tool_calls", message_handling=2, **more):
    choice = {"message": message, "finish_reason": finish}
    return read_completion(json.dumps({"choices": [choice], **more}).encode(), message_handling).response


def test_tool_calls_are_a_response():
    call = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": '{"a": 1'}}
    message = {"content": None, "tool_calls": [call]}
    assert read(message) == Response("", "stop", tool_calls=(ToolCall("f", '{"a": 1', "c1"),))
    assert read(message, message_handling=1) == Response(None, "stop")
    assert read({"function_call": {"name": "f", "arguments": {"a": 1}}}).tool_calls[0][:2] == (
        "f",
        '{"a": 1}',
    )
    assert read(None, "function_call_filter: MALFORMED_FUNCTION_CALL").tool_calls == (ToolCall("", ""),)
    with pytest.raises(ValueError, match="no `name`"):
        read({"tool_calls": [7]})


@pytest.mark.parametrize("count", [None, -1, True, "7", 2**70])
def test_a_count_that_cannot_be_is_left_out(count):
    assert read({"content": "a"}, usage={"prompt_tokens": 3, "completion_tokens": count}).tokens is None


def test_a_study_on_a_provider(tmp_path):
    blocked = error(400, "The response was filtered.", code="content_filter")
    with Azure(lambda call: blocked if call.prompt == "Say 3." else answer(call)) as server:
        lab = quiz(tmp_path, {"url": server.url, "name": "my-deploymnet", "request": {"temperature": None}})
        lab.ok("freeze", lab.STUDY)
        assert "no model named" in lab.govern("run", lab.STUDY).text
        assert lab.records() == ["freeze"]
        plan = lab.ledger().with_suffix(".yaml")
        plan.write_text(plan.read_text().replace("deploymnet", "deployment"))
        lab.ok("amend", lab.STUDY, "--reason", "A typo.")
        assert "candidate: 121 in, 77 out" in lab.ok("run", lab.STUDY).text
    report = lab.ok("report", lab.STUDY, "--format", "json").json
    assert [(one["input"], one["output"], one["uncounted"]) for one in report["tokens"]] == [(121, 77, 0)]
    assert report["metrics"][0]["blocked"] == 1
    warnings = " ".join(report["warnings"])
    assert "answered as 'gpt-4o-2024-11-20'" in warnings and "is not sent temperature" in warnings
    forgery = Forgery(lab)
    forgery.body("result")["outcome"]["figures"]["tokens"][0]["output"] = 7
    assert_caught(forgery.publish(), "wrong-figures")


@pytest.mark.parametrize("reason", ["timeout", "refusal", "model_length", "content_filter: OTHER"])
def test_a_study_of_format_1_knows_only_the_finish_reasons_of_its_release(reason):
    assert read({"content": "Os"}, reason, message_handling=1) == Response("Os", "unknown")
