"""Reads a recorded arm's file, or the files in its folder."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from govern.backends.base import Key
from govern.backends.responses import Responses, Spool
from govern.backends.tool_calls import calls_in
from govern.harnesses.gaps import refuse_gaps
from govern.harnesses.inspect_log import is_archive, is_inspect, read_inspect
from govern.harnesses.lm_eval import is_lm_eval, is_lm_eval_summary, read_lm_eval
from govern.harnesses.matching import Matcher
from govern.harnesses.multiple_choice import Question, Questions
from govern.harnesses.reply import Reply
from govern.harnesses.scored import Imported, take_scores
from govern.harnesses.scores import readable
from govern.harnesses.table import read_table
from govern.sources.digests import digest_data_file
from govern.sources.item import Message
from govern.sources.tables import table_format
from govern.sources.tables.read import WORKBOOKS
from govern.support.errors import InputError
from govern.support.strict_json import loads

# What the harnesses write beside their samples.
_SUMMARY = re.compile(r"results_\d{4}-.*\.json|logs\.json|listing\.json|eval-set\.json")


def recorded_files(path: Path) -> list[Path]:
    """The files that `read_recorded` reads: `path` itself, or the tables and logs anywhere below it.

    A workbook among logs is usually someone's notes, so one is read only where `path` names it.
    """
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if (table_format(file.name) not in (None, *WORKBOOKS) or is_archive(file.name))
        and not _SUMMARY.fullmatch(file.name)
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.is_dir()
    )


def read_recorded(
    path: Path,
    *,
    name: str,
    expected: Mapping[Key, Sequence[Message]],
    scaffolded: bool = False,
    questions: Mapping[Key, Question] | None = None,
    imported: Mapping[str, Imported] | None = None,
    is_format_1: bool = False,
) -> Responses:
    """The response for each key of `expected`, which gives its frozen prompt. Errors call the path `name`.

    Rows for other items are ignored. A key with no row, or with two, raises InputError.
    The items in `questions` may also have been asked by Inspect's multiple-choice solver.
    The `imported` endpoints are not in `expected`. Their responses come with the files' own scores.
    A study of format 1 is read as release 0.1 read it: without tool calls, and with fewer finish reasons.
    """
    name = name.rstrip("/")
    _require(path, name)
    files = recorded_files(path)
    if not files:
        fix = (
            "Put .jsonl, .json, .csv, .tsv, .parquet or .eval files there. lm-eval needs --log_samples. "
            "For a workbook, name the file itself."
        )
        raise InputError(name, None, "this folder holds no responses", fix=fix)
    matcher, lettered = Matcher(expected), Questions(questions or {}, expected)
    scores = [score for one in (imported or {}).values() for score in one.scores.values()]
    scored: list[list[Reply]] = []
    spool = Spool()
    for file in files:
        label = name if file == path else f"{name}/{file.relative_to(path).as_posix()}"
        if file != path and is_lm_eval_summary(file, label):
            continue
        scored.append([])
        replies = _replies(file, label, scaffolded, scores, is_format_1)
        for reply in map(_without_calls if is_format_1 else _with_calls, replies):
            if scores and reply.logged.is_scored:
                scored[-1].append(reply._replace(response=spool.put(reply.response)))
            if expected and not (scores and reply.logged.is_textless):
                matcher.add(lettered.as_frozen(_with_scores(reply)))
    claims = matcher.claims()
    refuse_gaps(name, expected, claims, matcher)
    lettered.check_order(claims.responses.brief, name)
    responses = {key: claims.responses.brief[key] for key in expected}
    return Responses((responses | take_scores(imported or {}, scored, expected, name)).items())


def _require(path: Path, name: str) -> None:
    if not path.exists():
        raise InputError(name, None, "there is no such file or folder", fix="Save the responses there.")


def _without_calls(reply: Reply) -> Reply:
    prompt = reply.prompt
    return reply._replace(prompt=prompt._replace(calls=())) if prompt and prompt.calls else reply


def _with_calls(reply: Reply) -> Reply:
    if not (given := reply.tool_calls):
        return reply
    try:
        given = loads(given) if isinstance(given, str) else given
        calls = calls_in({"tool_calls": [given] if isinstance(given, dict) else given})
    except ValueError as error:
        fix = 'Write a list, such as [{"name": "f", "arguments": {"a": 1}}].'
        raise InputError(reply.file, reply.line, f"`tool_calls` cannot be read: {error}", fix=fix) from None
    return reply._replace(response=replace(reply.response, tool_calls=calls))


def _with_scores(reply: Reply) -> Reply:
    """Keep the log's own scores with the response, so that the report can compare them with govern's."""
    if reply.response.text is None or not reply.logged.scores:
        return reply
    return reply._replace(response=replace(reply.response, scores=readable(reply.logged.scores)))


def _replies(
    path: Path, name: str, scaffolded: bool, scores: Collection[str], is_format_1: bool
) -> Iterator[Reply]:
    if _SUMMARY.fullmatch(path.name) or is_lm_eval_summary(path, name):
        problem = "this is a harness's summary, which holds no responses"
        raise InputError(name, None, problem, fix="Name its folder, or the samples or log beside it.")
    if is_inspect(path, name):
        return read_inspect(path, name, scaffolded, bool(scores), is_format_1)
    if is_lm_eval(path, name):
        return read_lm_eval(path, name, bool(scores))
    return read_table(path, name, scores, is_format_1)


def recorded_digests(path: Path, name: str) -> dict[str, str]:
    """The digest of each file of a recorded arm, by its path inside the folder."""
    _require(path, name)
    names = {
        file: file.name if file == path else file.relative_to(path).as_posix()
        for file in recorded_files(path)
    }
    return {name: digest_data_file(file, name) for file, name in names.items()}
