"""vLLM needs a GPU, so a program stands in for it. This also tests what both engines share."""

import gc
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import ValidationError

from govern.backends.base import Generate, Setup, Weigh
from govern.backends.catalogue import open_runner
from govern.core.errors import GovernError
from govern.core.format.plan import Arm, Decoding
from govern.support.errors import DeviceFullError
from tests.support import vllm_stand_in
from tests.support.judged import served_lab
from tests.support.local import answers, user
from tests.support.models import CHAT_TEMPLATE, tiny_chat_model, tiny_tokenizer
from tests.support.studies import marked, metric, outcome, private, questions, quiz, rule

TOOL = {"type": "function", "function": {"name": "wait", "parameters": {"type": "object"}}}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tiny_chat_model(tmp_path_factory.mktemp("model"))
    (folder / "unhashed.py").write_text("")
    return folder


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    """Installs the stand-in, and gives its log's entries that have a key."""
    program, file = tmp_path / "bin" / "vllm", tmp_path / "log"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "{vllm_stand_in.__file__}" "$@"\n')
    program.chmod(0o755)
    file.touch()
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("STAND_IN_LOG", str(file))

    def entries(key):
        return [entry for entry in map(json.loads, file.read_text().splitlines()) if key in entry]

    yield entries
    for start in entries("pids"):
        assert is_gone(start), "a server outlived its test"


def is_gone(start):
    for _ in range(300):
        command = ["ps", "-o", "stat=", "-p", ",".join(map(str, start["pids"]))]
        states = subprocess.run(command, capture_output=True, text=True).stdout.split()
        if all(state.startswith("Z") for state in states):
            return not Path(start["folder"]).exists()
        time.sleep(0.1)
    return False


def vllm(model, decoding=None, setup=None, **arm):
    arm = Arm(model="m", engine="vllm", **arm)
    return closing(open_runner(Setup(arm, Decoding(**decoding or {}), {"m": model}, **setup or {})))


def study(home, model, items=4, **plan):
    arms = {"new": {"model": "m", "engine": "vllm", "engine_options": {"tensor_parallel": 2}}}
    keys = {"rows": questions(items), "sources": {"m": private(model)}, "policy": {"private": True}}
    return quiz(home / "lab", arms, [rule(at_least=0.1)], **keys, **plan)


def test_the_server_gets_the_plan_and_none_of_the_users_variables(model, log, monkeypatch):
    monkeypatch.setenv("VLLM_USE_MODELSCOPE", "1")
    monkeypatch.setenv("VLLM_API_KEY", "known")
    options = {"context_length": 300, "tensor_parallel": 4, "pipeline_parallel": 2, "gpu_memory": 0.5}
    options |= {"cache_dtype": "fp8", "batch_invariant": True, "tool_parser": "hermes"}
    template = CHAT_TEMPLATE + "{% if enable_thinking %}<think>\n{% endif %}"
    arm = {"chat_template": template, "template_options": {"enable_thinking": True}, "system": "Be brief."}
    sampling = {"temperature": 0.5, "top_k": 7}
    with vllm(model, sampling, dtype="bfloat16", engine_options=options, **arm) as runner:
        (reply,), described = answers(runner, ["Hi"]), runner.describe()
    (start,), (call,) = log("flags"), log("body")
    assert (reply.text, reply.opening_mark) == ("Oslo", "<think>")
    assert start["template"] == template
    flags = {"host": "127.0.0.1", "generation_config": "vllm", "dtype": "bfloat16", "max_model_len": 300}
    assert start["flags"].items() >= (flags | {"tensor_parallel_size": "4", "tokenizer_mode": "hf"}).items()
    variables = start["variables"]
    assert "VLLM_USE_MODELSCOPE" not in variables and variables["VLLM_API_KEY"] != "known"
    assert {
        variables[name]
        for name in (
            "VLLM_NO_USAGE_STATS",
            "HF_HUB_OFFLINE",
            "FLASHINFER_NO_DOWNLOAD",
            "VLLM_BATCH_INVARIANT",
        )
    } == {"1"}
    assert call["body"].items() >= (sampling | {"chat_template_kwargs": arm["template_options"]}).items()
    assert call["body"]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert described["engine_version"] == "0.0.1" and "--tensor-parallel-size 4" in described["flags"]
    for secret in (variables["VLLM_API_KEY"], str(model), start["folder"], "--port"):
        assert secret not in json.dumps(described)


def test_stop_texts_and_start_tokens_count_as_they_do_for_transformers(model, log):
    asks = ["Hi", Generate.of_text("<|start|>Hi"), Generate.of_text("Hi <think>")]
    with vllm(model, {"stop": ["<|start|>"]}, {"batch_size": 1}) as runner:
        answers(runner, asks)
    chat, started, reasoning = (call["body"] for call in log("body"))
    assert chat["stop"] == ["<|start|>"] and chat["skip_special_tokens"] is False
    assert started["add_special_tokens"] is False and "add_special_tokens" not in reasoning
    assert "stop" not in reasoning


def test_gpt_oss_takes_no_template(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt_oss"}')
    with vllm(tmp_path, chat_template=CHAT_TEMPLATE) as runner, pytest.raises(GovernError, match="gpt-oss"):
        runner.check_portable()


def test_likelihoods_are_of_the_continuations_tokens(model):
    with vllm(model, {"max_new_tokens": 1}, engine_options={"context_length": 16}) as runner:
        asks = [Weigh("ab", ["cd", "e"], greedy=True), Weigh("", ["x" * 40]), Weigh("y" * 20, ["z"])]
        options, text, long = answers(runner, asks)
    ids = tiny_tokenizer().get_vocab()
    assert options.likelihoods == [(-ids["c"] - ids["d"], 2), (-ids["e"], 1)]
    assert options.greedy == (False, False)
    assert text.likelihoods == [(-40 * ids["x"], 40)]
    assert long.finish == "too_long"


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        ("no key", GovernError, "not the vllm that govern started"),
        ("other name", GovernError, "not the vllm that govern started"),
        ("memory", DeviceFullError, "CUDA out of memory"),
    ],
)
def test_only_its_own_working_server_is_asked(model, monkeypatch, fault, error, words):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    with vllm(model) as runner, pytest.raises(error, match=words):
        runner.check()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"template_options": {"thinking": False}}, "never reads"),
        ({"system": "Hm.", "chat_template": "{{ messages[-1].content }}"}, "drops the system"),
        ({"chat_template": "none"}, "cannot apply"),
        ({"engine_options": {"context_length": 256}}, "no room"),
        ({"setup": {"needs": frozenset({"tools"})}}, "model's parser"),
        ({"setup": {"keeps_reasoning": True}, "engine_options": {"reasoning_parser": "qwen3"}}, "keep it"),
        ({"setup": {"device": "cuda:1"}}, "device"),
    ],
)
def test_what_the_server_would_ignore_is_refused(model, keys, words):
    with vllm(model, **keys) as runner, pytest.raises(GovernError, match=words):
        runner.check()


def test_tools_that_the_template_drops_are_refused_when_they_first_come(model):
    with (
        vllm(model, engine_options={"tool_parser": "hermes"}) as runner,
        pytest.raises(GovernError, match="leaves out the tools"),
    ):
        answers(runner, [Generate(user("Hi"), tools=[TOOL])])


@pytest.mark.parametrize(
    ("arm", "words"),
    [
        ({"engine": "vllm", "engine_options": {"trust_remote_code": True}}, "trust_remote_code"),
        ({"engine": "vllm", "engine_options": {"tool_parser": "a --model b"}}, "pattern"),
        ({"engine": "vllm", "engine_options": {"threads": 2}}, "not an option of the engine vllm"),
        ({"engine": "vllm", "engine_options": {"cache_dtype": "q8_0"}}, "one of fp8"),
        ({"engine_options": {"context_length": 99}}, "choose an `engine`"),
        ({"engine": "vllm", "adapter": "a"}, "cannot apply `adapter`"),
        ({"engine": "vllm", "quantize": "int8"}, "cannot apply `quantize`"),
        ({"engine": "llama.cpp", "dtype": "float16"}, "cannot apply `dtype`"),
        ({"model": None, "url": "http://localhost/v1", "name": "n", "engine": "vllm"}, "no effect"),
    ],
)
def test_a_plan_cannot_hold_what_its_engine_does_not_take(arm, words):
    with pytest.raises(ValidationError, match=words):
        Arm(**{"model": "m"} | arm)


def test_a_scheduler_is_refused():
    with pytest.raises(GovernError, match="one machine"):
        open_runner(Setup(Arm(model="m", engine="vllm"), Decoding()), scheduler="tcp://127.0.0.1:1")


@pytest.mark.parametrize("victim", ["govern", "keeper"])
def test_no_server_outlives_a_kill(model, log, victim):
    script = (
        "import sys, os, pathlib; from govern.backends.engines.process import Process, free_port\n"
        "command = ['vllm', 'serve', 'm', '--host', '127.0.0.1', '--port', str(free_port())]\n"
        "server = Process(command, os.environ, {'m': pathlib.Path(sys.argv[1])})\n"
        "server.has_ended(within=60); server.stop()"
    )
    with subprocess.Popen([sys.executable, "-c", script, model], cwd=Path(__file__).parents[3]) as govern:
        while not log("pids") and govern.poll() is None:
            time.sleep(0.02)
        (start,) = log("pids")
        os.kill(govern.pid if victim == "govern" else start["pids"][0], signal.SIGKILL)
    assert is_gone(start)


def test_a_missing_engine_costs_no_attempt_and_a_crash_is_resumed(tmp_path, model, log, monkeypatch):
    lab = study(tmp_path, model)
    lab.ok("freeze", "study")
    with monkeypatch.context() as patch:
        patch.setattr("govern.backends.engines.vllm.VllmRunner.program", "no-such-vllm")
        assert "pip install vllm" in lab.govern("run", "study").err
        assert lab.records("study") == ["freeze"]
    with monkeypatch.context() as patch:
        patch.setenv("STAND_IN_FAULT", "crash")
        said = lab.govern("run", "study", "--batch-size", "1").text
        assert "device-side assert" in said and "3 of 4 responses" in said and "Invalid key" not in said
    assert metric(lab.ok("run", "study", "--format", "json").json)["value"] == 1
    assert all("config.json" in one["files"] and "unhashed.py" not in one["files"] for one in log("files"))


def test_a_server_that_keeps_crashing_is_given_up(model, log, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT", "crash")
    with vllm(model, setup={"batch_size": 1}) as runner:
        first, after, *rest = answers(runner, ["Question 2?", "Hi", *["Question 2?"] * 9])
    assert "device-side assert" in first.reason and after.text == "Oslo"
    assert "keeps crashing" in rest[-1].reason and len(log("pids")) == 4


def test_a_server_that_is_dropped_is_stopped_even_while_busy(model, log, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT", "busy")
    open_runner(Setup(Arm(model="m", engine="vllm"), Decoding(), {"m": model})).check()
    gc.collect()
    assert is_gone(*log("pids")) and log("ended")


def test_one_server_answers_the_check_and_every_look(tmp_path, model, log):
    lab = study(tmp_path, model, items=40, looks=3)
    lab.edit_plan('"at_least": 0.1', '"at_least": 0.9', "study")
    outcome(lab)
    assert len(log("body")) == 1 + 40
    assert len(log("pids")) == 1


def test_a_judge_runs_on_its_pinned_files_and_is_replayed(tmp_path, model, log):
    judge = private(model) | {"url": None, "name": None, "engine": "vllm", "max_new_tokens": 64}
    arms, rules = {"new": marked("1110")}, [rule(at_least=0.5, basis="estimate")]
    lab = served_lab(tmp_path / "lab", None, arms, rules, judge=judge, policy={"private": True})
    report = outcome(lab)
    assert metric(report)["value"] == 0.75
    assert report["served_judges"]["api"]["engine_version"] == "0.0.1"
    assert "cannot be pinned" not in json.dumps(report)
    assert len(log("pids")) == 1
    asked = len(log("body"))
    assert lab.findings("--replay", "4") == []
    assert len(log("body")) > asked + 1


def test_a_verdict_inside_reasoning_that_the_prompt_opened_does_not_count(tmp_path):
    model = tiny_chat_model(tmp_path / "model", chat_template=CHAT_TEMPLATE + "<think>")
    judge = private(model) | {"url": None, "name": None, "engine": "vllm", "max_new_tokens": 64}
    arms, rules = {"new": marked("1110")}, [rule(at_least=0.5, basis="estimate")]
    lab = served_lab(tmp_path / "lab", None, arms, rules, judge=judge, policy={"private": True})
    assert metric(outcome(lab))["value"] is None
