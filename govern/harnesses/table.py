"""Responses in a table: rows of `response` with `id` or `prompt`."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from govern.harnesses.reply import (
    Logged,
    Prompt,
    Reply,
    as_prompt,
    as_response,
    flat_text,
    is_failure,
    likelihoods_refused,
    tidy,
)
from govern.harnesses.scores import flattened
from govern.sources.tables import as_id, read_rows, table_format
from govern.sources.tables.read import WORKBOOKS
from govern.support.errors import InputError

_FIRST_FINISH = ("finish", "finish_reason", "finish reason", "stop_reason")
_FINISH = (*_FIRST_FINISH, "finishReason", "stopReason", "done_reason")
_LIKELIHOODS = ("likelihoods", "log_probability", "logprob", "logprobs", "loglikelihood")
_CALLS = ("tool_calls", "function_call")
_TEXT_CELLS = ("csv", "tsv", *WORKBOOKS)
_OPTIONAL = (
    "response",
    *_CALLS,
    "score",
    "target",
    "id",
    "prompt",
    "endpoint",
    "repeat",
    "template",
    *_FINISH,
    *_LIKELIHOODS,
)


def read_table(path: Path, name: str, scores: Collection[str], is_format_1: bool) -> Iterator[Reply]:
    """`scores` names the columns that the plan takes scores from. A row then needs no response."""
    expect = [] if scores else ["response"]
    for line, row in read_rows(path, name=name, expect=expect, optional=[*scores, *_OPTIONAL]):
        given = {column: value for column, value in row.items() if not _is_blank(value)}
        if not scores and not given.keys().isdisjoint(_LIKELIHOODS):
            raise likelihoods_refused(name, line)
        try:
            reply = _reply(row.get("response"), given, name, line, is_format_1)
            yield reply._replace(logged=_logged(row, reply.prompt, bool(scores)))
        except ValueError as error:
            raise InputError(name, line, str(error), fix="Mend this row, or export the file again.") from None


def _logged(row: dict[str, Any], prompt: Prompt | None, takes_scores: bool) -> Logged:
    scores = {name: row[name] for name in row if name == "score" or (takes_scores and name not in _OPTIONAL)}
    # Beside a `response`, an `answer` is as often the one that was read from it as the right one.
    target = row.get("target")
    targets = target if isinstance(target, list) else [target]
    return Logged(
        scores=flattened(scores),
        held=flat_text(prompt) if prompt else None,
        targets=None if _is_blank(target) else [tidy(str(one)) for one in targets],
        is_textless="response" not in row,
        is_failed=any(is_failure(row.get(column)) for column in _FINISH),
    )


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _reply(text: Any, given: dict[str, Any], name: str, line: int, is_format_1: bool) -> Reply:
    if "id" not in given and "prompt" not in given:
        raise ValueError("this row has neither `id` nor `prompt`, and rows are never matched by position")
    message = text if isinstance(text, dict) and text.keys() & {"content", *_CALLS} else {"content": text}
    held, columns = (given, _FIRST_FINISH) if is_format_1 else (message | given, _FINISH)
    reason = next((held[column] for column in columns if held.get(column) is not None), None)
    return Reply(
        name,
        line,
        as_response(_text(message.get("content")), reason, is_format_1),
        id=_label(given, "id"),
        prompt=_prompt(given["prompt"], name) if "prompt" in given else None,
        repeat=_repeat(given.get("repeat", 1)),
        endpoint=_label(given, "endpoint"),
        template=_label(given, "template"),
        id_binds=True,
        tool_calls=next(filter(None, (one.get(key) for one in (given, message) for key in _CALLS)), None),
    )


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    # 1.50 and 1.5 are one number but two responses, so the text cannot be recovered.
    raise ValueError("`response` must be text in quotes, or null where there was none")


def _label(given: dict[str, Any], column: str) -> str | None:
    try:
        return as_id(given[column]) if column in given else None
    except ValueError as error:
        raise ValueError(f"in `{column}`, {error}") from None


def _prompt(value: Any, name: str) -> Prompt:
    if isinstance(value, str) and value.lstrip().startswith("[{") and table_format(name) in _TEXT_CELLS:
        with suppress(ValueError, RecursionError):  # CSV can hold a conversation only as JSON.
            return as_prompt(json.loads(value))
    return as_prompt(value)


def _repeat(value: Any) -> int:
    with suppress(ValueError):
        if (repeat := int(as_id(value))) >= 1:
            return repeat
    raise ValueError("`repeat` must be a whole number, counted from 1")
