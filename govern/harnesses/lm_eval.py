"""Responses in the samples that lm-eval writes with --log_samples."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from govern.backends.base import Response
from govern.core.digests import digest_text
from govern.harnesses.chat_text import read_chat
from govern.harnesses.reply import Prompt, Reply, as_prompt, likelihoods_refused
from govern.sources.tables import as_id, read_rows, table_format
from govern.sources.tables.lines import first_text
from govern.support.errors import InputError
from govern.support.reasoning import opened_by

_COLUMNS = ("doc_id", "doc", "arguments", "resps")
_SUMMARY = re.compile(r'\{\s*"results"\s*:\s*\{')


def is_lm_eval(path: Path, name: str) -> bool:
    if table_format(name) not in ("jsonl", "json"):
        return False
    first = next(read_rows(path, name=name), None)
    return first is not None and "resps" in first.values and "response" not in first.values


def is_lm_eval_summary(path: Path, name: str) -> bool:
    """Older releases give it no name by which it could be known."""
    return table_format(name) == "json" and bool(_SUMMARY.match(first_text(path, name)))


def read_lm_eval(path: Path, name: str) -> Iterator[Reply]:
    filters_of: dict[str, list[Any]] = {}
    for line, row in read_rows(path, name=name, expect=_COLUMNS):
        try:
            replies = _replies(row, name, line)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            problem = "this is not a sample as lm-eval writes it"
            raise InputError(name, line, problem, fix="Use the samples file unedited.") from None
        # Each filter has a row of its own, with the same raw responses. Any other second row counts.
        # Older releases do not name the filter, so there all the rows that are equal count once.
        filters = filters_of.setdefault(digest_text(repr([row[column] for column in _COLUMNS])), [])
        if not filters or ("filter" in row and row["filter"] in filters):
            yield from replies
        filters.append(row.get("filter"))


def _replies(row: dict[str, Any], name: str, line: int) -> list[Reply]:
    requests = row["arguments"]  # Older releases write lists.
    if not isinstance(requests, list):
        requests = [list(request.values()) for request in requests.values()]
    if not all(isinstance(request, list) and isinstance(request[0], str | list) for request in requests):
        raise ValueError
    # Only a generation has settings beside its prompt.
    if any(len(request) < 2 or not isinstance(request[1], dict) for request in requests):
        raise likelihoods_refused(name, line)
    (request,), (texts,) = requests, row["resps"]
    if not isinstance(texts, list) or not all(text is None or isinstance(text, str) for text in texts):
        raise ValueError
    item, prompt = _id(row["doc"]), _sent(request[0])
    opened = opened_by(request[0]) if isinstance(request[0], str) else ""
    return [
        Reply(name, line, Response(text, "unknown", opened=opened), item, prompt, repeat)
        for repeat, text in enumerate(texts, 1)
    ]


def _id(doc: dict[str, Any]) -> str | None:
    with suppress(ValueError):
        return as_id(doc.get("id", doc.get("key")))
    return None


def _sent(argument: Any) -> Prompt:
    if isinstance(argument, str):
        return as_prompt(read_chat(argument))
    (messages,) = argument  # What goes to a chat API is logged as JSON, in a list of one.
    return as_prompt(json.loads(messages))
