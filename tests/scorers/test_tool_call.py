import json

import pytest

from govern.backends.base import ToolCall
from govern.backends.tool_calls import written_calls
from govern.core.format.registry import Endpoint
from govern.scorers.base import Case
from govern.scorers.catalogue import scorer_class
from govern.sources.roles import whole_messages
from govern.sources.tools import read_tools
from tests.support.scoring import item

SCORER = scorer_class("tool-call")(
    Endpoint(title="Test", source="data", fields={"tools": "tools"}, scorer={"kind": "tool-call"})
)
F, G = {"name": "f", "arguments": {"a": 1, "b": "x"}}, {"name": "g", "arguments": {}}
MADE_F, MADE_G = ToolCall("f", json.dumps(F["arguments"])), ToolCall("g", "{}")


def verdict(answer, *calls, text=""):
    (scored,) = SCORER.score([Case(item(answer=answer), text, tool_calls=calls)])
    return "unread" if scored.unread else scored.scores["accuracy"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('{"b":"x","a":1.0}', 1),
        ('{"a": true, "b": "x"}', 0),
        ('{"a": "1", "b": "x"}', 0),
        ('{"a": 1, "b": "X"}', 0),
        ('{"a": 1}', 0),
        ('{"a": 1, "b": "x", "c": null}', 0),
        ('{"a": 2, "a": 1, "b": "x"}', "unread"),
        ('{"a": 1, "b": "x"', "unread"),
        ('[1, "x"]', "unread"),
    ],
)
def test_arguments_are_compared_by_value(arguments, expected):
    assert verdict(F, ToolCall("f", arguments)) == expected


def test_exactly_the_calls_are_made_in_any_order():
    assert verdict([F, G], ToolCall("g", ""), MADE_F) == 1
    assert verdict([F, G], MADE_F) == verdict(F, MADE_F, MADE_G) == verdict(F, MADE_F, MADE_F) == 0
    assert verdict(F, MADE_F._replace(name="F")) == verdict(F, text="I would call f.") == 0


@pytest.mark.parametrize("answer", [[], "[]", None, {"role": "assistant", "content": "Hello."}])
def test_where_no_call_is_expected_only_words_are_right(answer):
    assert verdict(answer, text="Hello.") == 1
    assert verdict(answer) == verdict(answer, MADE_G, text="Hello.") == 0
    assert verdict(answer, ToolCall("", "")) == "unread"
    assert verdict(answer, text=f"<tool_call>{json.dumps(G)}</tool_call>") == "unread"


@pytest.mark.parametrize(
    ("text", "is_call"),
    [
        ("[get_time(city='Oslo')]", True),
        ("```python\nget_time()\n```", True),
        ('I will look.\n```json\n{"name": "get_time", "arguments": {}}\n```', True),
        ('{"tool": "get_time", "input": {}}', True),
        ("Thought: I must look.\nAction: get_time\nAction Input: Oslo", True),
        ("<｜tool▁calls▁begin｜>", True),
        ("<|tool_call>call:f{}", True),
        ('<invoke name="f">', True),
        ("I will call get_time(city='Oslo') now.", True),
        ("print(default_api.get_time())", True),
        ("The function get_time(city) cannot do that.", False),
        ("Write your own:\n```python\ndef get_time(zone=None):\n    clock.get_time(1)\n```", False),
        ("My only tool, `get_time()`, cannot do that. Nor can get_time (the clock).", False),
    ],
)
def test_a_call_in_another_familys_form_is_not_a_decision_to_make_none(text, is_call):
    (scored,) = SCORER.score([Case(item(answer=[], tools=[{"name": "get_time"}]), text)])
    assert (scored.scores["accuracy"], scored.unread) == (not is_call, is_call)


def test_an_answer_may_be_in_the_shapes_of_other_libraries():
    # The openai package and Inspect write these two, and the third is Anthropic's.
    sent = {"id": "1", "type": "function", "function": {"name": "f", "arguments": MADE_F.arguments}}
    logged = {
        "id": "1",
        "function": "f",
        "arguments": F["arguments"],
        "parse_error": None,
        "type": "function",
    }
    used = {"type": "tool_use", "id": "1", "name": "f", "input": F["arguments"]}
    for answer in (sent, logged, [used], json.dumps([sent]), {"role": "assistant", "tool_calls": [sent]}):
        assert verdict(answer, MADE_F) == 1


@pytest.mark.parametrize(
    "answer", ["", "f(a=1)", [{"f": {"a": [1]}}], {"name": "f", "params": {}}, {**F, "arguments": "{"}, G, {}]
)
def test_an_answer_that_would_be_misread_is_refused(answer):
    with pytest.raises(ValueError, match="its answer"):
        SCORER.size(item(answer=answer, tools=[{"name": "f"}]))


def test_tools_are_read_in_each_providers_shape():
    schema = {"type": "object"}
    sent = [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    for cell in (sent, json.dumps(sent), {"name": "f", "input_schema": schema}, [sent[0]["function"]]):
        assert read_tools(cell) == sent
    for cell in ("", "f", [{}], [{"name": "f"}] * 2, [{"name": "f", "parameters": 7}]):
        with pytest.raises(ValueError, match="tool"):
            read_tools(cell)


def test_calls_and_results_with_no_ids_are_paired():
    turns = [{"role": "assistant", "tool_calls": [F, G]}, *[{"role": "tool", "content": "ok"}] * 2]
    calling, *results = whole_messages(turns)
    ids = [call["id"] for call in calling["tool_calls"]]
    assert ids == [result["tool_call_id"] for result in results] and len(set(ids)) == 2


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        (f"Wait.\n<tool_call>\n{json.dumps(F)}\n</tool_call>\n<tool_call>{json.dumps(G)}", "Wait."),
        ('{"name": "f", "parameters": {"a": 1, "b": "x"}}; {"name": "g", "parameters": {}}', ""),
        (f"<|python_tag|>{json.dumps(F)}\n{json.dumps(G)}", ""),
        (f"<function=f>{MADE_F.arguments}</function><function=g>{{}}</function> Done.", "Done."),
        (f"[TOOL_CALLS] {json.dumps([F, G])}", ""),
        (f"[TOOL_CALLS]f[CALL_ID]abc[ARGS]{MADE_F.arguments}[TOOL_CALLS]g[ARGS]{{}}", ""),
    ],
)
def test_written_calls_are_read(text, rest):
    assert written_calls(text) == (rest, [MADE_F, MADE_G])


@pytest.mark.parametrize("text", ['{"name": "Ada", "age": 3}', "I could use `<tool_call>`.", "[]", "7 days"])
def test_other_text_is_no_call(text):
    assert written_calls(text) == (text, [])


@pytest.mark.parametrize(
    "text", ['<tool_call>{"name": "f', "[TOOL_CALLS][]", '{"name": "f", "parameters": {']
)
def test_a_malformed_call_is_still_a_call(text):
    assert [call.name for call in written_calls(text)[1]] == [""]
