"""A response as a line of a journal."""

from collections.abc import Mapping
from typing import Any

from govern.backends.base import Key, Likelihood, Response, Tokens, ToolCall
from govern.run.journal import Entry

# These fields of a response are left out while they are empty.
_OPTIONAL = ("greedy", "notes", "opening_mark", "options", "tool_calls", "reasoning", "tokens", "likelihoods")


def key_of(row: Mapping[str, Any]) -> Key:
    """The key of the response that a row or a journal's entry is about."""
    return Key(row["endpoint"], row["id"], row["repeat"], row.get("template", ""))


def as_entry(key: Key, response: Response) -> Entry:
    optional = {"scores": dict(response.scores)} | {name: getattr(response, name) for name in _OPTIONAL}
    given = {name: value for name, value in optional.items() if value}
    return {**key._asdict(), "response": response.text, "finish": response.finish, **given}


def as_response(entry: Entry) -> Response:
    return Response(
        entry["response"],
        entry["finish"],
        scores=entry.get("scores", {}),
        greedy=tuple(entry.get("greedy", ())),
        notes=tuple(entry.get("notes", ())),
        opening_mark=entry.get("opening_mark", ""),
        options=tuple(entry.get("options", ())),
        tool_calls=tuple(ToolCall(*call) for call in entry.get("tool_calls", ())),
        reasoning=entry.get("reasoning", ""),
        tokens=Tokens(*entry["tokens"]) if "tokens" in entry else None,
        likelihoods=[Likelihood(*pair) for pair in entry.get("likelihoods", ())],
    )
