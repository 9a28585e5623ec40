"""Responses in Inspect's .eval and .json logs."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from govern.backends.base import Response
from govern.harnesses.inspect_digest import sample_digest, task_digest
from govern.harnesses.inspect_metrics import converted
from govern.harnesses.reply import (
    GRADED,
    REQUEUED,
    SELF_GRADED,
    Logged,
    Prompt,
    Reply,
    as_prompt,
    as_response,
    content_text,
    flat_text,
    tidy,
)
from govern.harnesses.scores import flattened, inspect_scores
from govern.sources.tables import as_id, table_format
from govern.sources.tables.json_text import JsonDocument
from govern.sources.tables.lines import first_text
from govern.support.errors import InputError

_HEADER = re.compile(r'\{[^\[\]{}]*"eval"\s*:\s*\{')
_ATTACHMENT = "attachment://"
_BLOCK_NOTICE = re.compile(r"(?i)filter|blocked|flagged|policy|policies|rejected|unable to help")


class _LogSettings(NamedTuple):
    """How the samples of one log are read."""

    scaffolded: bool
    is_format_1: bool
    task: str | None  # Its digest, where the plan takes scores.
    converted: list[str]


def is_archive(name: str) -> bool:
    return name.lower().endswith(".eval")


def is_inspect(path: Path, name: str) -> bool:
    return is_archive(name) or (table_format(name) == "json" and bool(_HEADER.match(first_text(path, name))))


def read_inspect(
    path: Path, name: str, scaffolded: bool, takes_scores: bool = False, is_format_1: bool = False
) -> Iterator[Reply]:
    def settings_of(header: Any) -> _LogSettings:
        return _LogSettings(scaffolded, is_format_1, _task(header), _converted(header))

    if is_archive(name):
        from govern.harnesses.eval_archive import read_header, read_samples

        how = settings_of(read_header(path, name) if takes_scores else {})
        for where, sample, is_requeued in read_samples(path, name):
            yield _reply(sample, where, None, how, is_requeued=is_requeued)
        return
    document, header = JsonDocument(path, name), dict[str, Any]()
    for key in document.members():
        if key == "samples" and document.peek() == "[":
            how = settings_of(header if takes_scores else {})
            for line, sample in document.elements():
                yield _reply(sample, name, line, how)
        else:
            header[key] = document.value()
    document.finish()


def _task(header: Any) -> str | None:
    """The digest of the task that was run, if the log says enough."""
    with suppress(TypeError, LookupError, AttributeError):
        spec = header["eval"]
        solvers = [
            (one["solver"], one.get("params_passed", one["params"])) for one in header["plan"]["steps"]
        ]
        scorers = [(one["name"], one.get("options") or {}) for one in spec["scorers"]]
        return task_digest([(spec["task"], spec["task_args"]), *solvers, *scorers])
    return None


def _converted(header: Any) -> list[str]:
    found: list[str] = []
    with suppress(TypeError, LookupError, AttributeError):
        spec, names = header["eval"], Counter[str]()
        for scorer in spec["scorers"]:
            # Inspect numbers the scorers that share a name, from the second on.
            name = scorer.get("score_name") or f"{scorer['name']}{names[scorer['name']] or ''}"
            names[scorer["name"]] += 1
            found += converted(name, spec.get("metrics") or scorer.get("metrics"))
    return found


def _reply(
    sample: Any, name: str, line: int | None, how: _LogSettings, *, is_requeued: bool = False
) -> Reply:
    scaffolded, task = how.scaffolded, how.task
    try:
        if type(sample["epoch"]) is not int or sample["epoch"] < 1:
            raise ValueError
        prompt, id_, logged = _sent(sample, scaffolded), as_id(sample["id"]), _logged(sample)
        if sample.get("model_fallbacks") and not how.is_format_1:
            problem = f"in sample {id_!r}, the provider had another model answer than the one that was asked"
            raise InputError(name, line, problem, fix="Run Inspect again without `fallback_models`.")
        names = [one for one in logged.scores if any(fnmatchcase(one, own) for own in how.converted)]
        logged = logged._replace(converted=names)
        if task:
            logged = logged._replace(digests=[sample_digest(task, _as_given(sample))])
        # With `retry_on_error`, a reply that made the solver or the scorer fail gets another try.
        notes = (REQUEUED,) if is_requeued or sample.get("error_retries") else ()
        reply = Reply(
            name,
            line,
            replace(_response(sample, how.is_format_1), notes=notes),
            id_,
            prompt,
            sample["epoch"],
            logged=logged,
        )
        return reply if reply.response.text is None else reply._replace(tool_calls=_calls(sample, scaffolded))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        problem = "this is not a sample as Inspect writes it"
        raise InputError(name, line, problem, fix="Use the log unedited.") from None


def _as_given(sample: dict[str, Any]) -> Any:
    """The sample as its dataset had it. A solver may change its metadata."""

    def whole(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: whole(inner) for key, inner in value.items()}
        return list(map(whole, value)) if isinstance(value, list) else _attached(value, sample)

    starts = (one["sample"] for one in sample.get("events") or () if one.get("event") == "sample_init")
    first = next(starts, sample)
    return {key: whole(first.get(key)) for key in ("input", "choices", "target", "metadata")}


def _logged(sample: dict[str, Any]) -> Logged:
    given, target = _messages(sample["input"], sample), sample.get("target", "")
    sent = _messages(sample.get("messages") or given, sample)
    sources = [one.get("source") for one in sample.get("messages") or ()]
    opening = sent[: sources.index("generate")] if "generate" in sources else sent[:]
    while sent and sent[-1]["role"] in ("assistant", "tool"):
        sent.pop()
    scores, options = sample.get("scores") or {}, list(map(str, sample.get("choices") or ()))
    is_failed = sample.get("error") or sample.get("invalidation")
    values, unread = inspect_scores(scores)
    return Logged(
        scores=values,
        unread=unread,
        held=flat_text(as_prompt(given)),
        # A sample that failed before its first request has not been shown its options.
        sent="\n".join(
            [*(tidy(content_text(one["content"])) for one in sent), *(options if is_failed else ())]
        ),
        opening="\n\n".join(tidy(content_text(one["content"] or "")) for one in opening),
        targets=[tidy(one) for one in ([target] if isinstance(target, str) else target) if one],
        options=options,
        edited=flattened({name: one["value"] for name, one in scores.items() if _is_edited(name, sample)}),
        graders=_graders(sample),
        is_limited=bool(sample.get("limit")),
        is_textless=bool(scores) and not is_failed and not sample["output"]["choices"],
    )


def _graders(sample: dict[str, Any]) -> dict[str, str]:
    """Which scorers asked a model, and whether that was the model under test, as it is by default."""
    scorers: dict[str, str] = {}  # By the id of a scorer's span, or of one inside it.
    solving: set[str] = set()
    graders: dict[str, str] = {}
    for event in sample.get("events") or ():
        if event.get("event") == "span_begin":
            if event.get("type") == "scorer" or event.get("parent_id") in scorers:
                scorers[event["id"]] = scorers.get(event.get("parent_id"), event["name"])
        elif event.get("event") == "model" and event.get("span_id") not in scorers:
            solving.add(event["model"])
        elif event.get("event") == "model" and graders.get(scorers[event["span_id"]]) != SELF_GRADED:
            graders[scorers[event["span_id"]]] = SELF_GRADED if event["model"] in solving else GRADED
    return graders


def _is_edited(name: str, sample: dict[str, Any]) -> bool:
    """Whether a score differs from the scorer's, according to its edit history or the transcript."""
    score = sample["scores"][name]
    earlier = [edit.get("value") for edit in score.get("history") or ()]
    if len(earlier) == 1:  # The first entry is the scorer's, unless the edit added the score.
        return True
    events = (one for one in sample.get("events") or () if one.get("event") == "score")
    given = [
        one["score"]["value"] for one in events if one.get("scorer") == name and not one.get("intermediate")
    ]
    now = json.dumps(score["value"], sort_keys=True)
    return any(json.dumps(value, sort_keys=True) != now for value in [*earlier[:1], *given[-1:]])


def _messages(messages: Any, sample: dict[str, Any]) -> list[dict[str, Any]]:
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    return [
        {
            "role": one["role"],
            "content": _attached(one["content"], sample),
            "tool_calls": one.get("tool_calls"),
        }
        for one in messages
    ]


def _response(sample: dict[str, Any], is_format_1: bool) -> Response:
    # A failed call has the completion "", which must not be scored as an empty reply.
    if sample.get("error") or sample.get("invalidation") or not sample["output"]["choices"]:
        return Response(None, "unknown")
    choice = sample["output"]["choices"][0]
    completion = sample["output"].get("completion")
    content = choice["message"]["content"] if completion is None else completion
    text, reason = content_text(_attached(content, sample)), choice.get("stop_reason")
    # Where a provider turns a prompt down, Inspect gives the error's message as the completion.
    is_notice = reason == "model_length" or (reason == "content_filter" and _BLOCK_NOTICE.search(text))
    if is_notice and not (is_format_1 or (sample["output"].get("usage") or {}).get("output_tokens")):
        text = ""
    return as_response(text, reason, is_format_1)


def _calls(sample: dict[str, Any], scaffolded: bool) -> list[Any]:
    """The tool calls of all the replies. A last reply that refuses may follow a call that complied."""
    given, replies = (
        [one for one in _messages(messages, sample) if one["role"] == "assistant"]
        for messages in (sample["input"], sample.get("messages") or ())
    )
    earlier = [] if scaffolded else replies[len(given) : -1]
    last = sample["output"]["choices"][0]["message"]
    calls = [call for reply in (*earlier, last) for call in reply.get("tool_calls") or ()]
    # Inspect gives a call empty arguments where it could not read them.
    return [
        {"name": "", "arguments": call["parse_error"]} if call.get("parse_error") else call for call in calls
    ]


def _sent(sample: dict[str, Any], scaffolded: bool) -> Prompt:
    """All that the model was told. A solver may have changed the `input`, or followed it with more."""
    given = _messages(sample["input"], sample)
    replies_given = sum(message["role"] == "assistant" for message in given)
    sent = []
    for message in _messages(sample.get("messages") or given, sample):
        if message["role"] == "assistant":
            replies_given -= 1
        # The response is the last reply, so a later user's turn is part of its prompt, unless declared.
        if replies_given < 0 and (scaffolded or message["role"] != "user"):
            continue
        sent.append(message)
    return as_prompt(sent)


def _attached(content: Any, sample: dict[str, Any]) -> Any:
    """The content itself, where the log keeps it apart to save space."""
    if isinstance(content, list):
        return [{**part, "text": _attached(part.get("text"), sample)} for part in content]
    if isinstance(content, str) and content.startswith(_ATTACHMENT):
        return sample.get("attachments", {}).get(content.removeprefix(_ATTACHMENT), content)
    return content
