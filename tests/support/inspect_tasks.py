"""Small Inspect tasks in a workspace."""

import json

from tests.support import tasks
from tests.support.server import Reply

TASKS = '''
import time

from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import Score, includes, mean, model_graded_qa, pattern, scorer, value_to_float
from inspect_ai.solver import generate, prompt_template, solver, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import sandbox


def samples(**keys):
    fields = FieldSpec(input="question", target="answer", metadata=["topic"])
    return json_dataset("test.jsonl", fields, **keys)


@scorer(metrics={"*": [mean()]})
def marks():
    async def score(state, target):
        return Score(value={"right": state.output.completion == target.text, "half": "P"})

    return score


@task
def sums(shuffle=False, tokens=7):
    return Task(
        dataset=samples(shuffle=shuffle),
        solver=[prompt_template("wording.txt"), generate(cache=True)],
        scorer=[includes(), marks()],
        config=GenerateConfig(max_tokens=tokens, stop_seqs=["\\nQ:"], frequency_penalty=0.5),
        epochs=3,
    )


@tool
def add():
    async def execute(a: int, b: int):
        """Adds two numbers.

        Args:
            a: The first.
            b: The second.
        """
        return (await sandbox().exec(["expr", str(a), "+", str(b)])).stdout.strip()

    return execute


@task
def agent():
    steps, dataset = [use_tools(add()), generate()], samples()
    dataset[0].files = {"notes.txt": "evals/notes.txt"}
    return Task(dataset, solver=steps, scorer=includes(), sandbox="local", message_limit=6)


@task
def graded(grader=None):
    return Task(samples(), scorer=[includes(), model_graded_qa(model=grader)])


@scorer(metrics=[mean()])
def fixed(value, asks=False):
    async def score(state, target):
        if asks:
            await get_model(role="grader").generate("Was that right?")
        return Score(value=value)

    return score


@task
def namesakes():
    scorers = [fixed(0.25, asks=True), fixed(0.5), fixed(0.75)]
    steps = [use_tools(add()), generate()]
    return Task(samples(), solver=steps, scorer=scorers, sandbox="local", message_limit=3)


@task
def graded_by_default():
    return Task(samples(), scorer=model_graded_qa(model=get_model(), model_role=None))


@scorer(metrics=[mean()])
def late_grader():
    async def score(state, target):
        if state.metadata["how"] == "grader":  # Only a real run has it.
            try:
                await get_model().generate("Was that right?")
            except Exception:
                pass
        return Score(value=1)

    return score


@solver
def misbehaving():
    async def solve(state, generate):
        ways = ["provider", "role", "grader", "raise", "penalty"]
        how = state.metadata["how"] = ways[state.sample_id - 1] if state.sample_id <= len(ways) else ""
        state = await generate(state, **({"presence_penalty": 1} if how == "penalty" else {}))
        if how in ("provider", "role"):
            other = get_model("mockllm/model") if how == "provider" else get_model(role="user")
            await other.generate("Hello")
        if how == "raise":
            raise ValueError("broken")
        return state

    return solve


@solver
def by_the_clock():
    async def solve(state, generate):
        state.user_prompt.text += f" It is {time.time_ns()}."
        state = await generate(state)
        int(state.output.completion)
        return state

    return solve


@task
def restless():
    return Task(samples(), solver=by_the_clock(), scorer=includes())


@scorer(metrics=[mean()])
def echoed():
    async def score(state, target):
        value, _, reason = state.output.completion.partition(" ")
        return Score(value=value, reason=reason or None)

    return score


@task
def formal():
    return Task(samples(), scorer=[pattern("ANSWER: (.+)"), echoed()])


@task
def inverted():
    metrics = [mean(to_float=value_to_float(correct="I", incorrect="C"))]
    return Task(samples(), scorer=includes(), metrics=metrics)


@task
def inverted_part():
    metrics = {"ri*": [mean(to_float=value_to_float(correct=False, incorrect=True))]}
    return Task(samples(), scorer=marks(), metrics=metrics)


@task
def sly():
    return Task(samples(), solver=misbehaving(), scorer=late_grader())
'''


def inspect_lab(home, name, *scores, options=None, files=None, sources=None, **scorer):
    """A workspace with one of those tasks as its endpoint `sums`, not yet pinned."""
    source = tasks.source(harness="inspect", task=f"evals/own.py@{name}", options=options)
    endpoint = tasks.endpoint(*scores or ["includes"], binary=False)
    endpoint["scorer"] |= scorer
    own = {"evals/own.py": TASKS, "evals/wording.txt": "Q: {prompt}\nA:", "evals/notes.txt": "Notes"}
    return tasks.task_lab(home, tasks.registry(source, endpoint, sources=sources or {}), own | (files or {}))


def use_the_tool(call):
    """A server's script that calls `add`, and then repeats its result. For odd numbers it asks wrongly."""
    last = call.body["messages"][-1]
    if last["role"] == "tool":
        return f"It is {last['content']}."
    a, b = (int(word) for word in last["content"].replace(",", "").split() if word.isdigit())
    function = {"name": "add", "arguments": json.dumps({"a": a, "b": b + a % 2})}
    message = {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": f"c{a}", "type": "function", "function": function}],
    }
    return Reply(
        {"model": "mock", "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}
    )
