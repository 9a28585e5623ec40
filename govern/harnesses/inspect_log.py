"""Responses in Inspect's .eval and .json logs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from govern.backends.base import Response
from govern.harnesses.reply import Prompt, Reply, as_finish, as_prompt, content_text
from govern.sources.tables import as_id, table_format
from govern.sources.tables.json_text import JsonDocument
from govern.sources.tables.lines import first_text
from govern.support.errors import InputError

_HEADER = re.compile(r'\{[^\[\]{}]*"eval"\s*:\s*\{')
_ATTACHMENT = "attachment://"


def is_archive(name: str) -> bool:
    return name.lower().endswith(".eval")


def is_inspect(path: Path, name: str) -> bool:
    return is_archive(name) or (table_format(name) == "json" and bool(_HEADER.match(first_text(path, name))))


def read_inspect(path: Path, name: str, scaffolded: bool) -> Iterator[Reply]:
    if is_archive(name):
        from govern.harnesses.eval_archive import read_samples

        for where, sample in read_samples(path, name):
            yield _reply(sample, where, None, scaffolded)
        return
    document = JsonDocument(path, name)
    for key in document.members():
        if key == "samples" and document.peek() == "[":
            for line, sample in document.elements():
                yield _reply(sample, name, line, scaffolded)
        else:
            document.value()
    document.finish()


def _reply(sample: Any, name: str, line: int | None, scaffolded: bool) -> Reply:
    try:
        if type(sample["epoch"]) is not int or sample["epoch"] < 1:
            raise ValueError
        prompt = _sent(sample, scaffolded)
        return Reply(name, line, _response(sample), as_id(sample["id"]), prompt, sample["epoch"])
    except (ValueError, TypeError, LookupError, AttributeError):
        problem = "this is not a sample as Inspect writes it"
        raise InputError(name, line, problem, fix="Use the log unedited.") from None


def _response(sample: dict[str, Any]) -> Response:
    # A failed call has the completion "", which must not be scored as an empty reply.
    if sample.get("error") or sample.get("invalidation") or not sample["output"]["choices"]:
        return Response(None, "unknown")
    choice = sample["output"]["choices"][0]
    completion = sample["output"].get("completion")
    content = choice["message"]["content"] if completion is None else completion
    return Response(content_text(_attached(content, sample)), as_finish(choice.get("stop_reason")))


def _sent(sample: dict[str, Any], scaffolded: bool) -> Prompt:
    """All that the model was told. A solver may have changed the `input`, or followed it with more."""
    given = sample["input"]
    if isinstance(given, str):
        given = [{"role": "user", "content": given}]
    replies_given = sum(message["role"] == "assistant" for message in given)
    sent = []
    for message in sample.get("messages") or given:
        if message["role"] == "assistant":
            replies_given -= 1
        # The response is the last reply, so a later user's turn is part of its prompt, unless declared.
        if replies_given < 0 and (scaffolded or message["role"] != "user"):
            continue
        sent.append({"role": message["role"], "content": _attached(message["content"], sample)})
    return as_prompt(sent)


def _attached(content: Any, sample: dict[str, Any]) -> Any:
    """The content itself, where the log keeps it apart to save space."""
    if isinstance(content, list):
        return [{**part, "text": _attached(part.get("text"), sample)} for part in content]
    if isinstance(content, str) and content.startswith(_ATTACHMENT):
        return sample.get("attachments", {}).get(content.removeprefix(_ATTACHMENT), content)
    return content
