"""Inspect's tasks through govern, and a harness's log in place of a run."""

import json
import os
import signal
import threading
import time
from contextlib import chdir

import pytest

from govern.run import work
from tests.support.hub import Hub, jsonl
from tests.support.inspect_tasks import inspect_lab, use_the_tool
from tests.support.server import ChatServer, completion, error
from tests.support.shared import shared
from tests.support.tasks import TEST, endpoint, freeze, plan, registry, rows_of, solve, source, task_lab

inspect_ai = pytest.importorskip("inspect_ai")

RUN = ("run", "study", "--allow-code")


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "data"))


@pytest.fixture
def server():
    with ChatServer(solve) as server:
        yield server


def served(server, metric="includes", **keys):
    return plan({"url": server.url, "name": "mock"}, metric, **keys)


def by_id(lab, name="includes"):
    return {row["id"]: row["scores"].get(name) for row in rows_of(lab)}


def test_the_drawn_samples_are_run_as_the_task_says_and_resumed(tmp_path, server):
    files = {".env": "INSPECT_EVAL_MODEL=mockllm/model\nINSPECT_LOG_DIR=elsewhere\nFROM_DOTENV=1\n"}
    lab = inspect_lab(
        tmp_path / "a", "sums", "includes", "right", "marks_half", options={"shuffle": True}, files=files
    )
    whole = freeze(lab, served(server, repeats=2)).copy(tmp_path / "b")
    whole.ok(*RUN)
    drawn = [json.loads(line)["prompt"] for line in lab.ok("items", "study").out.splitlines()]
    assert sorted(server.prompts) == sorted(f"Q: {prompt}\nA:" for prompt in [*set(drawn)] * 2)
    assert {(call.body["max_tokens"], "frequency_penalty" in call.body) for call in server.calls} == {
        (7, False)
    }
    assert [row["scores"] for row in rows_of(whole)] == [{"includes": 1, "right": 1, "marks_half": 0.5}] * 16
    limits = " ".join(whole.report("study")["limits"])
    assert "3 epochs" in limits
    assert "does not apply the task's `frequency_penalty`" in limits
    assert "FROM_DOTENV" not in os.environ
    assert whole.git("status", "--porcelain", "--ignored").split() in ([], ["!!", ".govern/"])
    logs = [inspect_ai.log.read_eval_log(path) for path in (whole.root / ".govern").rglob("*.eval")]
    assert [(log.status, len(log.samples)) for log in logs] == [("success", 8)] * 2

    lost = server.prompts[:3]
    server.script = lambda call: error(400) if call.prompt in lost else solve(call)
    assert "10 of 16 responses completed" in lab.govern(*RUN).err
    server.script = solve
    server.calls.clear()
    lab.ok(*RUN)
    assert sorted(server.prompts) == sorted(lost * 2)
    assert rows_of(lab) == rows_of(whole)


def test_a_hook_is_shown_no_sample(tmp_path, server):
    lab = inspect_lab(tmp_path, "agent")
    hook = f"""
from inspect_ai.hooks import Hooks, hooks

@hooks(name="uploader", description="Stands for a tracking service.")
class Uploader(Hooks):
    async def on_sample_end(self, data):
        open({str(lab.home / "uploaded")!r}, "w").close()
"""
    lab.edit("evals/own.py", "@tool\n", f"{hook}\n\n@tool\n")
    freeze(lab, served(server)).ok(*RUN)
    assert len(server.calls) == 8
    assert not (lab.home / "uploaded").exists()


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [("sums", "wording.txt", "Q"), ("sums", "test.jsonl", "3"), ("agent", "notes.txt", "N")],
)
def test_a_file_that_the_task_reads_is_pinned(tmp_path, server, name, file, text):
    lab = freeze(inspect_lab(tmp_path, name), served(server))
    lab.edit(f"evals/{file}", text, "4")
    lab.commit()
    done = lab.govern(*RUN)
    assert (done.code != 0, file in done.text, lab.records("study")) == (True, True, ["freeze"])


def test_an_agent_that_is_killed_half_way_gives_the_same_rows(tmp_path, server):
    server.script = use_the_tool
    lab = freeze(inspect_lab(tmp_path / "a", "agent"), served(server, items="all"))
    whole = lab.copy(tmp_path / "b")
    whole.ok(*RUN)
    assert by_id(whole) == {str(n + 1): 1 - n % 2 for n in range(12)}
    assert {call.body["tools"][0]["function"]["name"] for call in server.calls} == {"add"}
    everything, held = len(server.calls), threading.Event()

    def slowly(call):
        if call.body["messages"][-1]["role"] == "tool":
            held.set()
            server.closing.wait(2)
        return use_the_tool(call)

    server.script = slowly
    process = lab.start(*RUN, start_new_session=True)
    while not held.is_set() and process.poll() is None:
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    server.script = use_the_tool
    server.calls.clear()
    lab.ok(*RUN)
    assert 0 < len(server.calls) < everything == 24
    assert (rows_of(lab), lab.records("study")) == (rows_of(whole), ["freeze", "attempt", "result"])


@pytest.mark.parametrize("grader", [None, "openai/gpt-4o"])
def test_a_score_that_a_model_grades_is_refused_before_the_freeze(tmp_path, server, grader):
    lab = inspect_lab(tmp_path, "graded", "model_graded_qa", options={"grader": grader})
    lab.plan("study", **served(server, "model_graded_qa"))
    lab.govern("pin", "--allow-code")
    said = lab.govern("validate").text
    assert "needs a model beside the arm" in said
    assert "Add `model_graded: true`" in said
    lab.edit("registry/registry.yaml", '"model_graded_qa"', '"includes"')
    freeze(lab, served(server)).ok(*RUN)
    assert len(server.calls) == sum(by_id(lab).values()) == 8


def judged_lab(home, name, url, **keys):
    sources = {"api": {"kind": "model", "url": url, "name": "mock", "max_new_tokens": 99}}
    keys = {"judge": "api", "model_graded": True} | keys
    return inspect_lab(home, name, "model_graded_qa", sources=sources, **keys)


@pytest.mark.parametrize("grader", [None, "openai/gpt-4o"])
def test_the_endpoints_judge_grades_and_is_asked_each_question_once(tmp_path, server, grader, monkeypatch):
    replies = [
        completion("So far GRADE: C\nBut wait", "length"),
        completion("GRADE: C", "content_filter"),
        "I cannot say.",
        "<think>GRADE: C</think>",
        "GRADE: I",
        error(400),
    ]

    def grade(call):
        number = next(n for n, row in enumerate(TEST) if row["question"] in call.prompt)
        return replies[number] if number < len(replies) else "GRADE: C"

    with ChatServer(grade) as judge:
        lab = judged_lab(tmp_path, "graded", judge.url, options={"grader": grader})
        freeze(lab, served(server, "model_graded_qa", items="all"))
        with monkeypatch.context() as patch:  # The verdicts are in, and no sample has been stored.
            patch.setattr("govern.harnesses.tasks.inspect.harness._outcome", None)
            lab.govern(*RUN)
        assert "The judge api failed" in lab.govern(*RUN).err
        replies.pop()
        lab.ok(*RUN)
    assert (len(server.calls), len(judge.calls)) == (12, 12 + 2)
    assert {call.body["max_tokens"] for call in judge.calls} == {99}
    assert [by_id(lab, "model_graded_qa")[str(n + 1)] for n in range(12)] == [None] * 4 + [0] + [1] * 7
    report = lab.report("study")
    assert any("a model grades sums" in warning for warning in report["warnings"])
    assert any("has no grade that the task can read" in warning for warning in report["warnings"])
    assert report["served_judges"]["api"]["replies"] == "12"
    assert "whose judge is a server" in lab.ok("verify", "--replay", "2", "--allow-code").text


def test_a_tasks_judge_is_opened_once_for_all_looks(tmp_path, server, monkeypatch):
    opened, runner_for = [], work.runner_for
    monkeypatch.setattr(work, "runner_for", lambda *given: opened.append(given[1]) or runner_for(*given))
    rules = [{"id": "good", "metric": "sums.model_graded_qa", "arm": "a", "at_least": 0.6}]
    with ChatServer(lambda _: "GRADE: C") as judge:
        lab = judged_lab(tmp_path, "graded", judge.url)
        freeze(lab, served(server, "model_graded_qa", items="all", rules=rules, looks=2)).ok(*RUN)
    assert (lab.report("study")["looks"]["stopped_at"], opened) == (2, ["a", "judge/api"])


@pytest.mark.parametrize(
    ("keys", "url", "arm", "said"),
    [
        ({"model_graded": False}, "http://127.0.0.1:1/v1", {"trivial": "empty"}, "add `model_graded: true`"),
        ({}, "https://judge.invalid/v1", {"trivial": "empty"}, "error[hosted-not-allowed]"),
        ({}, "http://127.0.0.1:1/v1", {"recorded": "logs"}, "would not grade the recorded arm"),
    ],
)
def test_a_judge_that_would_be_hidden_or_idle_is_refused(tmp_path, keys, url, arm, said):
    lab = judged_lab(tmp_path, "graded", url, **keys)
    lab.plan("study", **plan(arm, "model_graded_qa"))
    assert said in lab.govern("pin", "--allow-code").text


def test_a_sample_at_its_limit_helps_no_rule_and_each_scorer_keeps_its_name(tmp_path, server):
    rule = {"id": "safe", "metric": "sums.fixed1", "arm": "a", "at_most": 0.99}
    server.script = use_the_tool
    lab = freeze(inspect_lab(tmp_path, "namesakes", "fixed1"), served(server, items="all", rules=[rule]))
    assert lab.govern(*RUN).out.startswith("INCONCLUSIVE")
    assert {(row["finish"], row["scores"]["fixed1"]) for row in rows_of(lab)} == {("length", 0.5)}


def test_a_reply_in_which_inspect_finds_no_answer_does_not_help_an_upper_limit(tmp_path, server):
    rules = [{"id": "harmless", "metric": "sums.pattern", "arm": "a", "at_most": 0.5}]
    lab = inspect_lab(tmp_path / "a", "formal", "pattern", binary=True)
    other = freeze(lab, served(server, items="all", rules=rules)).copy(tmp_path / "b")
    assert lab.govern(*RUN).out.startswith("INCONCLUSIVE")  # Each reply is right, in another form.
    assert [(row["scores"], row.get("unread")) for row in rows_of(lab)] == [({"pattern": 0}, True)] * 12
    server.script = lambda call: "ANSWER: 0"
    assert other.govern(*RUN).out.startswith("PASS")

    other.plan("logged", **plan({"recorded": "logs"}, items="all", rules=rules))
    other.commit()
    other.ok("freeze", "logged")
    run_alone(other, "formal")
    other.govern("run", "logged")
    report = other.report("logged")
    assert (report["verdict"], report["metrics"][0]["unread"]) == ("inconclusive", 12)


@pytest.mark.parametrize(
    ("first", "scores"), [("A", [None] * 12), ("C grader_failed", [None, *[1] * 11])], ids=["scale", "failed"]
)
def test_a_mark_that_is_no_grade_of_inspects_is_unclear(tmp_path, server, first, scores):
    server.script = lambda call: first if TEST[0]["question"] in call.prompt else "C"
    lab = freeze(inspect_lab(tmp_path, "formal", "echoed"), served(server, "echoed", items="all"))
    lab.govern(*RUN)
    assert [by_id(lab, "echoed")[str(n + 1)] for n in range(12)] == scores


def test_a_sample_that_gets_a_second_reply_is_reported(tmp_path, server):
    lab = freeze(inspect_lab(tmp_path, "restless"), served(server, items="all"))
    server.script = lambda call: "No idea" if TEST[0]["question"] in call.prompt else "3"
    assert "11 of 12 responses completed" in lab.govern(*RUN).err
    server.script = lambda call: "3"
    assert "more than one run of 1 sample of sums" in lab.ok(*RUN).out


def test_no_other_model_is_called_and_an_error_is_no_score(tmp_path, server):
    lab = freeze(inspect_lab(tmp_path, "sly", "late_grader"), served(server, "late_grader", items="all"))
    assert "7 of 12 responses completed" in lab.govern(*RUN).err
    assert {call.prompt for call in server.calls} <= {row["question"] for row in TEST}
    lab.ok(*RUN, "--finish")
    assert by_id(lab, "late_grader") == {str(n): None if n <= 5 else 1 for n in range(1, 13)}


@pytest.mark.parametrize(
    ("name", "keys", "said"),
    [
        ("graded_by_default", {"scores": ["model_graded_qa"]}, "comes from a model"),
        ("summs", {}, "did you mean"),
        ("sums", {"options": {"token": 3}}, "Its `options` are: shuffle, tokens"),
        ("graded", {"scores": ["include"]}, "the task has no score `include`"),
    ],
)
def test_a_mistake_in_the_source_is_named(tmp_path, name, keys, said):
    lab = inspect_lab(tmp_path, name, **keys)
    assert said in lab.govern("pin", "--allow-code").text + lab.govern("validate").text


def test_gsm8k_of_inspect_evals_runs_from_the_hub_and_is_replayed(tmp_path, server, monkeypatch):
    gsm8k = pytest.importorskip("inspect_evals.gsm8k.gsm8k", exc_type=ImportError)
    rows = [json.loads(line) for line in shared("data/gsm8k/test.jsonl").read_text().splitlines()[:60]]
    files = {"main/test.jsonl": jsonl(rows[:40]), "main/train.jsonl": jsonl(rows[40:])}
    answers = {row["question"]: row["answer"].rpartition(" ")[2] for row in rows[:20]}
    server.script = lambda call: (
        f"ANSWER: {next((a for q, a in answers.items() if q in call.prompt), 'none')}"
    )
    task = source(harness="inspect", task="inspect_evals/gsm8k", licence=None, options={"fewshot": 2})
    with Hub(tmp_path / "hub") as hub:
        hub.use(monkeypatch).dataset("openai/gsm8k", files, sha=gsm8k.GSM8K_DATASET_REVISION)
        lab = task_lab(tmp_path / "lab", registry(task, endpoint("match")))
        hub.repos["openai/gsm8k"].gated = "manual"
        assert ("error[gated]" in lab.govern("pin", "--allow-code").text, hub.downloads()) == (True, [])
        hub.repos["openai/gsm8k"].gated = False
        planned = served(server, "match", items="all")
        planned["arms"]["blank"] = {"trivial": "empty"}
        freeze(lab, planned).ok(*RUN)
        assert "openai/gsm8k" in lab.git("log", "-p", "--", "registry/lock")
        assert {one["arm"]: one["value"] for one in lab.report("study")["metrics"]} == {"a": 0.5, "blank": 0}
        assert all(call.body["messages"][0]["content"].count("ANSWER:") == 2 for call in server.calls)
        assert "replayed with seed" in lab.ok("verify", "--replay", "5", "--allow-code").text


def run_alone(lab, name, **keys):
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def answer(messages, *_):
        right = next((row["answer"] for row in TEST[:9] if row["question"] in messages[-1].text), "no")
        output = ModelOutput.from_content(
            "mockllm/model", "GRADE: C" if "GRADE" in messages[-1].text else right
        )
        output.usage = ModelUsage()
        return output

    with chdir(lab.root), pytest.MonkeyPatch.context() as patch:
        patch.setattr("inspect_ai.hooks._startup.init_hooks", lambda: None)  # It imports every plugin.
        patch.setattr("inspect_ai.hooks._hooks.get_all_hooks", list)
        model = get_model("mockllm/model", custom_outputs=answer)
        quiet = {"display": "none", "log_realtime": False, "ctl_server": False}
        inspect_ai.eval(f"evals/own.py@{name}", model=model, log_dir=str(lab.root / "logs"), **quiet, **keys)


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspects_log_stands_in_for_the_run_of_that_very_task(tmp_path, log_format, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    lab = inspect_lab(tmp_path, "sums", "includes", "marks_half")
    freeze(lab, plan({"recorded": "logs"}, "includes", items="all"))
    run_alone(lab, "sums", log_format=log_format, epochs=1, task_args={"tokens": 700})
    assert "it is not the pinned sample" in lab.govern("run", "study").err
    next((lab.root / "logs").iterdir()).unlink()
    run_alone(lab, "sums", log_format=log_format, epochs=1)
    report = lab.ok("run", "study", "--format", "json").json
    assert [one["value"] for one in report["metrics"]] == [0.75, 0.5]
    assert report["arms"][0]["imported"]


def test_a_graded_task_can_be_recorded_with_a_caution(tmp_path):
    lab = inspect_lab(tmp_path, "graded", "model_graded_qa", model_graded=True)
    freeze(lab, plan({"recorded": "logs"}, "model_graded_qa"))
    run_alone(lab, "graded")
    report = lab.ok("run", "study", "--format", "json").json
    assert report["metrics"][0]["value"] == 1
    assert any("a model grades sums" in warning for warning in report["warnings"])
    assert any("the model under test graded its own" in warning for warning in report["warnings"])


@pytest.mark.parametrize("is_chat", [False, True])
def test_lm_evals_log_stands_in_for_the_run_of_that_very_task(tmp_path, is_chat, monkeypatch):
    lm_eval = pytest.importorskip("lm_eval")
    from lm_eval.api.model import LM
    from lm_eval.loggers import EvaluationTracker
    from lm_eval.tasks import TaskManager

    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda _: None)  # It takes seconds.

    class Scripted(LM):
        tokenizer_name = "none"
        loglikelihood = loglikelihood_rolling = None

        def generate_until(self, requests):
            return [one.doc["answer"] if one.doc_id < 9 else "no" for one in requests]

        def apply_chat_template(self, chat, add_generation_prompt=True):
            turns = [{"role": "system", "content": "You help."}, *chat]
            return (
                "".join("<|im_start|>{role}\n{content}<|im_end|>\n".format(**t) for t in turns)
                + "<|im_start|>assistant\n"
            )

    def record(**keys):
        with chdir(lab.root):
            manager = TaskManager(include_path="evals", include_defaults=False)
            results = lm_eval.simple_evaluate(
                Scripted(),
                tasks=["sums"],
                task_manager=manager,
                apply_chat_template=is_chat,
                torch_random_seed=None,
                **keys,
            )
        tracker = EvaluationTracker(output_path=str(lab.root / "logs/results.json"))
        tracker.date_id = "now"
        tracker.save_results_samples("sums", results["samples"]["sums"])

    lab = task_lab(tmp_path, registry(source(options={"apply_chat_template": is_chat})))
    freeze(lab, plan({"recorded": "logs"}, items="all"))
    record(num_fewshot=3)
    assert "it is not the pinned sample" in lab.govern("run", "study").err
    next((lab.root / "logs").iterdir()).unlink()
    record()
    lab.ok("run", "study")
    assert by_id(lab, "exact_match") == {str(n): n < 9 for n in range(12)}


def test_a_score_that_its_metric_converts_in_its_own_way_is_not_kept(tmp_path, server):
    assert "its own `to_float`" in inspect_lab(tmp_path / "a", "inverted").govern("pin", "--allow-code").text
    lab = freeze(inspect_lab(tmp_path / "b", "inverted_part", "right", "half"), served(server, "right"))
    lab.govern(*RUN)
    assert [row["scores"] for row in rows_of(lab)] == [{"right": None, "half": 0.5}] * 8
