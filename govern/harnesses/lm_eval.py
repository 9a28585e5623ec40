"""Responses in the samples that lm-eval writes with --log_samples."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from govern.backends.base import Response
from govern.core.digests import digest_text
from govern.harnesses.chat_text import read_chat
from govern.harnesses.reply import Logged, Prompt, Reply, as_prompt, flat_text, likelihoods_refused, tidy
from govern.harnesses.scores import is_unmatched
from govern.harnesses.tasks.lm_eval.samples import Chat, sample_digest
from govern.sources.tables import as_id, read_rows, table_format
from govern.sources.tables.lines import first_text
from govern.support.errors import InputError
from govern.support.reasoning import opened_by

_COLUMNS = ("doc_id", "doc", "arguments", "resps")
_NO_METRICS = (*_COLUMNS, "target", "filtered_resps", "filter", "doc_hash", "prompt_hash", "target_hash")
_SUMMARY = re.compile(r'\{\s*"results"\s*:\s*\{')


@dataclass
class _Sample:
    """One document's responses, and the scores from its row for each filter."""

    replies: list[Reply]
    filters: list[Any] = field(default_factory=list)
    scores: dict[str, Any] = field(default_factory=dict)
    unread: set[str] = field(default_factory=set)

    def add_scores(self, row: dict[str, Any]) -> None:
        self.filters.append(row.get("filter", len(self.filters) + 1))
        metrics = row.get("metrics") or [column for column in row if column not in _NO_METRICS]
        scores = {f"{metric},{self.filters[-1]}": row.get(metric) for metric in metrics}
        self.scores |= scores
        if is_unmatched(row.get("filtered_resps")):
            self.unread.update(scores)


def is_lm_eval(path: Path, name: str) -> bool:
    if table_format(name) not in ("jsonl", "json"):
        return False
    first = next(read_rows(path, name=name), None)
    return first is not None and "resps" in first.values and "response" not in first.values


def is_lm_eval_summary(path: Path, name: str) -> bool:
    """Whether this is lm-eval's results file. The content decides, since older releases name it freely."""
    return table_format(name) == "json" and bool(_SUMMARY.match(first_text(path, name)))


def read_lm_eval(path: Path, name: str, takes_scores: bool = False) -> Iterator[Reply]:
    """The responses in a samples file. Rows of likelihoods are refused unless the plan `takes_scores`."""
    samples: list[_Sample] = []
    latest: dict[str, _Sample] = {}
    for line, row in read_rows(path, name=name, expect=_COLUMNS):
        try:
            # Each filter has a row of its own, with the same raw responses. Any other second row counts.
            # Older releases do not name the filter, so there all the rows that are equal count once.
            same = digest_text(repr([row[column] for column in _COLUMNS]))
            if same not in latest or ("filter" in row and row["filter"] in latest[same].filters):
                latest[same] = _Sample(_replies(row, name, line, takes_scores))
                samples.append(latest[same])
            latest[same].add_scores(row)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            problem = "this is not a sample as lm-eval writes it"
            raise InputError(name, line, problem, fix="Use the samples file unedited.") from None
    for sample in samples:
        first, *repeats = sample.replies
        # One score covers all the repeats, so they are no repeats of the score.
        yield first._replace(logged=first.logged._replace(scores=sample.scores, unread=sample.unread))
        yield from repeats


def _replies(row: dict[str, Any], name: str, line: int, takes_scores: bool) -> list[Reply]:
    requests = row["arguments"]  # Older releases write lists.
    if not isinstance(requests, list):
        requests = [_numbered(request, "arg") for request in _numbered(requests, "gen_args")]
    if not all(isinstance(request, list) and isinstance(request[0], str | list) for request in requests):
        raise ValueError
    item, prompt = _id(row["doc"]), _sent(requests[0][0])
    logged = _logged(row, requests, prompt)
    if takes_scores:
        logged = logged._replace(number=str(row["doc_id"]), digests=_digests(row, requests))
    # Only a generation has settings beside its prompt.
    if any(len(request) < 2 or not isinstance(request[1], dict) for request in requests):
        if not takes_scores:
            raise likelihoods_refused(name, line)
        return [
            Reply(name, line, Response(None, "stop"), item, prompt, logged=logged._replace(is_textless=True))
        ]
    (request,), (texts,) = requests, row["resps"]
    if not (
        texts and isinstance(texts, list) and all(text is None or isinstance(text, str) for text in texts)
    ):
        raise ValueError
    opened = opened_by(request[0]) if isinstance(request[0], str) else ""
    first, *repeats = (
        Reply(name, line, Response(text, "unknown", opening_mark=opened), item, prompt, repeat)
        for repeat, text in enumerate(texts, 1)
    )
    return [first._replace(logged=logged), *(one._replace(logged=Logged(is_scored=False)) for one in repeats)]


def _numbered(members: dict[str, Any], prefix: str) -> list[Any]:
    """The values by the numbers in their keys, since a tool may have sorted or reordered those."""
    keys = [f"{prefix}_{number}" for number in range(len(members))]
    return [members[key] for key in (keys if members.keys() == set(keys) else members)]


def _logged(row: dict[str, Any], requests: list[list[Any]], prompt: Prompt) -> Logged:
    endings = [one[1] if len(one) > 1 and isinstance(one[1], str) else "" for one in requests]
    contexts = [prompt, *(_sent(one[0]) for one in requests[1:] if one[0] != requests[0][0])]
    shown = [text for one in contexts for text in (*one.system, flat_text(one))]
    target = row.get("target")
    return Logged(
        held=flat_text(prompt) or tidy(endings[0]),
        cells=dict(_cells(row["doc"])),
        sent="\n".join([*shown, *map(tidy, endings)]),
        opening="\n\n".join([*prompt.system, flat_text(prompt)]),
        targets=None if target is None else [tidy(str(target))],
        options=endings if len(set(endings)) > 1 else (),
        counts_options=len(set(endings)) > 1,
    )


def _digests(row: dict[str, Any], requests: list[list[Any]]) -> set[str]:
    """The digests that the row could have as a task's sample, with and without its chat template."""
    texts = [one[0] if isinstance(one[0], str) else one[0][0] for one in requests]
    chats = [read_chat(one[0]) if isinstance(one[0], str) else json.loads(one[0][0]) for one in requests]
    forms = [texts]
    for left_out in (None, "system"):
        forms.append([Chat.of([turn for turn in chat if turn["role"] != left_out]) for chat in chats])
    return {
        sample_digest(
            row["doc"],
            [[text, *one[1:]] for text, one in zip(form, requests, strict=True)],
            row.get("target"),
        )
        for form in forms
    }


def _cells(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _cells(inner, f"{path}.{key}" if path else str(key))
    elif value is not None:
        yield path, tidy(str(value))


def _id(doc: dict[str, Any]) -> str | None:
    with suppress(ValueError):
        return as_id(doc.get("id", doc.get("key")))
    return None


def _sent(argument: Any) -> Prompt:
    if isinstance(argument, str):
        return as_prompt(read_chat(argument))
    (messages,) = argument  # What goes to a chat API is logged as JSON, in a list of one.
    return as_prompt(json.loads(messages))
