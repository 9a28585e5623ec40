"""The real llama-server, on GGUF files that these tests write."""

import shutil
from contextlib import closing

import pytest

from govern.backends.base import Generate, Setup, ToolCall
from govern.backends.catalogue import open_runner
from govern.core.errors import GovernError
from govern.core.format.plan import Arm, Decoding
from govern.support.reasoning import answer_of
from tests.support import gates
from tests.support.ggufs import engines_lab, scripted_model, tiny_ascii_model, write_gguf
from tests.support.local import answers, local, user
from tests.support.models import CHAT_TEMPLATE
from tests.support.studies import outcome, rule

pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp is not installed")

PROMPTS = ["Hi", "Name a colour.", "Why? " * 9]
ARM = {"engine": "llama.cpp", "engine_options": {"threads": 1, "cache_dtype": "f32"}}
TOOL = {"type": "function", "function": {"name": "wait", "parameters": {"type": "object"}}}
OFFERING = "{% if tools %}{{ tools | tojson }}{% endif %}" + CHAT_TEMPLATE
CALLING = OFFERING.replace(
    "{{ message.content }}",
    "{{ message.content }}{% for call in message.tool_calls or [] %}<tool_call>\n"
    '{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}'
    "\n</tool_call>{% endfor %}",
)
# It reasons only if it is told to, and then the prompt opens the reasoning.
THINKING = (
    CHAT_TEMPLATE.replace("{{ message.content }}", "{{ message.reasoning_content }}{{ message.content }}")
    + "{% if enable_thinking is defined and enable_thinking %}<think>{% endif %}"
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    home = tmp_path_factory.mktemp("models")
    folder, other = tiny_ascii_model(home / "folder"), tiny_ascii_model(home / "other", seed=1)
    write_gguf(folder, home / "tiny.gguf", sampling={"top_k": 1, "min_p": 0.99, "penalty_repeat": 9.0})
    write_gguf(other, home / "other.gguf")
    write_gguf(folder, home / "bare" / "tiny.gguf", has_template=False)
    write_gguf(folder, home / "split" / "tiny.gguf", shard_tensors=12)
    (home / "one").mkdir()
    shutil.copy(home / "tiny.gguf", home / "one")
    return home


def llama(folder, decoding=None, setup=None, **arm):
    decoding = Decoding(**{"max_new_tokens": 12} | (decoding or {}))
    return closing(open_runner(Setup(Arm(model="m", **ARM | arm), decoding, {"m": folder}, **setup or {})))


@pytest.mark.parametrize("name", ["one", "split"])
def test_it_answers_as_transformers_does_whatever_the_variables_say(models, monkeypatch, name):
    monkeypatch.setenv("LLAMA_ARG_MODEL", str(models / "other.gguf"))
    monkeypatch.setenv("LLAMA_ARG_API_PREFIX", "/elsewhere")
    arm = {"system": "Be brief.", "chat_template": "{{ word }}" + CHAT_TEMPLATE}
    arm["template_options"] = {"word": "Listen."}
    asks = [*PROMPTS, Generate.of_text("Once upon")]
    with llama(models / name, **arm) as runner:
        assert answers(runner, asks) == answers(local(models / "folder", **arm), asks)
        assert runner.describe()["engine_version"]


def scripted(home, pieces, special=(), template=CHAT_TEMPLATE, **keys):
    write_gguf(scripted_model(home / "folder", pieces, special, template), home / "file" / "m.gguf", **keys)
    return home / "file"


def test_special_tokens_still_mark_reasoning_and_stop_a_reply(tmp_path):
    pieces = ["<think>", "Rome? ", "</think>", "Oslo", "<|other|>", "<|turn|>", "Paris"]
    model = scripted(tmp_path, pieces, [one for one in pieces if "<" in one], adds_start=True)
    asks = ["Hi", Generate.of_text("Hi"), Generate.of_text("<|start|>Hi")]
    with llama(model, {"stop": ["<|turn|>"]}) as runner:
        chat, bare, started = answers(runner, asks)
    assert chat.text == bare.text == "<think>Rome? </think>Oslo"
    assert bare.tokens.input == started.tokens.input == 3  # One start token, and two letters.


def test_a_model_reasons_only_as_the_plan_and_the_template_say(tmp_path):
    model = scripted(tmp_path, ["Rome?\n", "</think>", "Oslo"], ["</think>"], THINKING)
    with llama(model) as runner:
        (unasked,) = answers(runner, ["Hi"])
    with llama(model, {"stop": ["\n"]}, template_options={"enable_thinking": True}) as runner:
        whole, cut = answers(runner, ["Hi", Generate(user("Hi"), decoding=Decoding(max_new_tokens=1))])
    assert (unasked.opening_mark, unasked.tokens.input) == ("", whole.tokens.input - len("<think>"))
    assert [answer_of(one.opening_mark + one.text) for one in (whole, cut)] == ["Oslo", ""]


def test_a_tool_call_is_read(tmp_path):
    pieces = ["<tool_call>", '\n{"name": "wait", ', '"arguments": {}}\n', "</tool_call>"]
    asks = [Generate(user("Hi"), tools=[TOOL], tool_choice=choice) for choice in (None, TOOL)]
    with llama(scripted(tmp_path, pieces, template=CALLING)) as runner:
        called, forced = answers(runner, asks)
    assert [call._replace(id="") for call in called.tool_calls] == [ToolCall("wait", "{}")]
    assert "cannot be forced" in forced.reason


def test_a_settings_file_of_the_system_is_refused(models, tmp_path, monkeypatch):
    monkeypatch.setattr("govern.backends.engines.llama_cpp.SYSTEM_SETTINGS", file := tmp_path / "config.ini")
    file.write_text("lora = other.gguf")
    with llama(models / "one") as runner, pytest.raises(GovernError, match="would take flags"):
        runner.check()


def test_only_the_plans_samplers_apply(models):
    """The file advises top_k 1. Without that, llama.cpp would keep 40 tokens."""
    with llama(models / "one", {"max_new_tokens": 1, "temperature": 3.0}) as runner:
        first = answers(runner, ["Hi"] * 150)
        assert len({reply.text for reply in first}) > 40
        assert answers(runner, ["Hi"] * 5) == first[:5]
        few = Generate(user("Hi"), decoding=Decoding(max_new_tokens=1, temperature=3.0, top_k=2))
        assert len({reply.text for reply in answers(runner, [few] * 20)}) == 2


def test_each_request_has_the_whole_context_and_none_is_cut(models):
    with llama(models / "one", {"max_new_tokens": 99}, {"batch_size": 2}) as runner:
        full, long = answers(runner, ["x" * 480, "x" * 600])
    assert (full.finish, sum(full.tokens), long.finish, long.text) == ("length", 512, "too_long", None)


@pytest.mark.parametrize(
    ("name", "keys", "words"),
    [
        ("bare", {}, "no chat template"),
        ("folder", {}, "only GGUF"),
        ("one", {"engine_options": {"context_length": 513}}, "context of 512"),
        ("one", {"template_options": {"thinking": False}}, "never reads"),
        ("one", {"setup": {"needs": frozenset({"tools"})}}, "leaves out the tools"),
        ("one", {"setup": {"needs": frozenset({"tools"})}, "chat_template": OFFERING}, "cannot read one"),
        ("one", {"chat_template": "{% if %}"}, "stopped before it was ready"),
    ],
)
def test_what_the_server_would_ignore_is_refused(models, name, keys, words):
    with llama(models / name, **keys) as runner, pytest.raises(GovernError, match=words):
        runner.check()


def test_a_packed_study_is_worked_replayed_and_tied_to_its_file(models, tmp_path):
    lab = engines_lab(tmp_path / "lab", models / "folder", models / "tiny.gguf", PROMPTS, 6)
    lab.ok("freeze", "study")
    lab.ok("run", "study", "--pack", tmp_path / "job")
    lab.ok("work", tmp_path / "job")
    lab.ok("run", "study", "--collect", tmp_path / "job")
    assert lab.findings("--replay", "3") == []
    result = next(lab.ledger("study").glob("*-result.json")).read_text()
    assert "--no-context-shift" in result and str(models) not in result
    shutil.copy(models / "tiny.gguf", tmp_path / "renamed.gguf")
    lab.ok("report", "study", "--artifact", f"new={tmp_path / 'renamed.gguf'}")
    assert lab.govern("report", "study", "--artifact", f"new={models / 'other.gguf'}").code != 0


def test_a_gate_binds_a_gguf_file(models, tmp_path):
    arms = {"candidate": {"pending": "This week's.", **ARM}}
    rules = [rule(arm="candidate", at_least=0.0)]
    keys = {"arms": arms, "rules": rules, "policy": {"private": True}, "decoding": {"max_new_tokens": 2}}
    lab = gates.gate_lab(tmp_path, None, items=3, **keys)
    lab.ok("freeze", gates.GATE)
    assert "only GGUF" in gates.try_run(lab, "wrong", models / "folder").text
    shutil.copy(models / "tiny.gguf", lab.root)
    assert gates.run(lab, "first", "tiny.gguf")["verdict"] == "pass"


@pytest.mark.model
def test_smollm2_answers_as_it_does_through_transformers(tmp_path):
    from benchmarks.engines import differing, smollm2

    folder = smollm2()
    file = write_gguf(folder, tmp_path / "smollm2.gguf")
    try:
        lab = engines_lab(tmp_path / "lab", folder, file, ["Name a colour."], 3, system="Hi.")
        outcome(lab)
        assert differing(lab) == (0, 1)
    finally:
        file.unlink()
