"""Whether a response calls the tools that the item's answer lists, with the same arguments."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from govern.backends.base import ToolCall
from govern.backends.tool_calls import arguments_of, calls_in, resembles_call, written_calls
from govern.scorers.answers import RIGHT, UNREAD, WRONG
from govern.scorers.base import Case, Scored, Scorer
from govern.scorers.built_in import BuiltInScorer
from govern.scorers.tools import offers_tools, tools_of
from govern.sources.item import Item
from govern.sources.tools import ARGUMENT_KEYS, listed_calls
from govern.support.strict_json import comparable, loads

_SHAPE = '{"name": "f", "arguments": {...}}, a list of these, or [] where no call is right'


class ToolCalls(BuiltInScorer):
    kind = "tool-call"
    roles = ("prompt", "answer")
    reads_calls = True

    def size(self, item: Item) -> int:
        expected = _expected(item)
        if offers_tools(self) and (unknown := {call.name for call in expected} - self._offered(item)):
            raise ValueError(f"its answer calls {min(unknown)!r}, which is not among its tools")
        return 1

    def solution(self, example: Item) -> str:
        raise ValueError("a tool call cannot be shown as text; put examples into each item's messages")

    def score(self, cases: Sequence[Case]) -> list[Scored]:
        return [_scored(case, self._offered(case.item)) for case in cases]

    def _offered(self, item: Item) -> set[str]:
        return {tool["function"]["name"] for tool in tools_of(self, item)}


def _scored(case: Case, offered: Collection[str]) -> Scored:
    # A call that the server left in the text is never run, and is not a decision to make none.
    if written_calls(case.text)[1] or (not case.tool_calls and resembles_call(case.text, offered)):
        return UNREAD
    try:
        made = _counted(case.tool_calls)
    except ValueError:
        return UNREAD
    return RIGHT if made == _counted(_expected(case.item)) and (made or case.text) else WRONG


def _counted(calls: Iterable[ToolCall]) -> Counter[Hashable]:
    """Calls that are made together have no order."""
    counts: Counter[Hashable] = Counter()
    for call in calls:
        if not call.name:
            raise ValueError("a call has no name")
        counts[call.name, comparable(arguments_of(call))] += 1
    return counts


def _expected(item: Item) -> tuple[ToolCall, ...]:
    answer = item.fields["answer"]
    try:
        listed = _listed(loads(answer) if isinstance(answer, str) else answer)
        _counted(calls := calls_in({"tool_calls": listed}))
        for call in listed:
            function = call["function"] if isinstance(call.get("function"), dict) else call
            unread = function.keys() - {"name", "function", "id", "type"}
            if unread and unread.isdisjoint(ARGUMENT_KEYS):
                raise ValueError(f"`{min(unread)}` is not `arguments`")
    except ValueError as error:
        raise ValueError(f"its answer must be {_SHAPE} ({error})") from None
    return calls


def _listed(answer: Any) -> list[Any]:
    if isinstance(answer, dict) and (answer.get("role") == "assistant" or "tool_calls" in answer):
        return listed_calls(answer)
    return answer if isinstance(answer, list) else [] if answer is None else [answer]


def uses_tools(scorer: Scorer) -> bool:
    """Whether its endpoint offers tools, or scores the calls that a reply makes."""
    return offers_tools(scorer) or isinstance(scorer, ToolCalls)


SCORER = ToolCalls
