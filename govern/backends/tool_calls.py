"""Tool calls in a message, and in the text that a model writes."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from govern.backends.base import Response, ToolCall
from govern.sources.item import Message
from govern.sources.tools import as_sent, id_of, listed_calls, read_call
from govern.support.strict_json import loads, value_at_start

# Some tokenizers hold these as special tokens, which decoding would drop.
CALL_MARKS = ("<tool_call>", "</tool_call>", "<|python_tag|>", "[TOOL_CALLS]", "[CALL_ID]", "[ARGS]")

_START = re.compile(
    r"(?<!`)(?:<tool_call>|<\|python_tag\|>(?!<function=)|(?:<\|python_tag\|>)?<function=(?P<llama>[^<>\s]+)>"
    r"|\[TOOL_CALLS\](?:(?P<mistral>[\w.-]+)(?:\[CALL_ID\]\w*)?\[ARGS\])?)"
)
# The marks of other families, whose calls govern does not read.
_OTHER_MARK = re.compile(
    r"(?i)(?<!`)(?:<[^<>\s]{0,12}(?:tool|function)[_▁]?(?:call|use|code)[^<>\s]{0,20}>"
    r"|<(?:invoke|function) name=|<\|(?:action|python)_start\|>|to=functions\.)|```tool_"
    r'|"name": ?"[\w.-]+",\s*"(?:arguments|parameters)":|\A\s*\[[\w.]+\(\w+ ?='
)
_END = re.compile(r"\s*</(?:tool_call|function)>")
_MORE = re.compile(r"\s*;?\s*(?=\{)")


def calls_in(message: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    """The calls of an assistant's message. Raises ValueError if they are not calls."""
    return tuple(ToolCall(*read_call(call), id_of(call)) for call in listed_calls(message))


def as_message(response: Response) -> Message:
    """The reply as the next turn of its conversation."""
    if not response.tool_calls:
        return {"role": "assistant", "content": response.text or ""}
    calls = [as_sent(*call, number) for number, call in enumerate(response.tool_calls)]
    return {"role": "assistant", "content": response.text or None, "tool_calls": calls}


def written_calls(answer: str) -> tuple[str, list[ToolCall]]:
    """The text around the calls, and the calls, in the forms of Hermes and Qwen, of Llama and of Mistral.

    From the first call that cannot be read, all the rest is one call with no name.
    """
    calls: list[ToolCall] = []
    kept, rest = "", answer
    try:
        calls, rest = _unmarked(answer)
    except ValueError:
        if answer.lstrip().startswith('{"name":') and '"parameters":' in answer:
            return "", [ToolCall("", answer)]
    while start := _START.search(rest):
        kept, rest = kept + rest[: start.start()], rest[start.end() :]
        try:
            if name := start["llama"] or start["mistral"]:
                arguments, rest = value_at_start(rest)
                calls.append(ToolCall(*read_call({"name": name, "arguments": arguments})))
            else:
                found, rest = _objects(rest)
                calls += [ToolCall(*read_call(one)) for one in found]
        except ValueError:
            return kept.strip(), [*calls, ToolCall("", rest)]
        rest = rest[end.end() :] if (end := _END.match(rest)) else rest
    return ((kept + rest).strip(), calls) if calls else (answer, [])


def resembles_call(answer: str, tools: Collection[str]) -> bool:
    """Whether the text has any family's mark of a call, or calls one of the tools in Python or JSON."""
    if _OTHER_MARK.search(answer):
        return True
    names = "|".join(re.escape(name) for name in tools if name in answer)
    forms = (
        # In a sentence, a name with brackets but no values only mentions the tool.
        rf"""(?:^[\[ \t]*+|\bfunctions\.|api\.)(?:{names})\("""
        rf"""|(?<![\w`.])(?<!def )(?:{names})\(\s*+(?:\w++ ?=|[-\d"'{{\[])"""
        rf"""|^Action: (?:{names})$|\{{\s*"(?:{names})": ?\{{"""
        rf"""|["'](?:name|tool|tool_name|function|action)["']: ?["'](?:{names})["']"""
    )
    return bool(names and re.search(forms, answer, re.MULTILINE))


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """Raises ValueError unless they are a JSON object. Some servers write none as the empty text."""
    arguments = loads(call.arguments) if call.arguments.strip() else {}
    if not isinstance(arguments, dict):
        raise ValueError("they are not an object")
    return arguments


def _objects(text: str) -> tuple[list[Any], str]:
    value, rest = value_at_start(text)
    values = value if isinstance(value, list) and value else [value]
    while more := _MORE.match(rest):
        value, rest = value_at_start(rest[more.end() :])
        values.append(value)
    return values, rest


def _unmarked(answer: str) -> tuple[list[ToolCall], str]:
    """Llama writes a call as bare JSON, at the start of its reply."""
    values, rest = _objects(answer)
    keys = ({"name", "parameters"}, {"name", "arguments"})
    if all(isinstance(one, dict) and one.keys() - {"type", "id"} in keys for one in values):
        return [ToolCall(*read_call(one)) for one in values], rest
    return [], answer
