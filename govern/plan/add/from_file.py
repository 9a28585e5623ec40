"""A proposal for a data file, tried on its rows before anything is written."""

import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path

from govern.backends.base import Generate
from govern.core.errors import GovernError
from govern.core.format.registry import Endpoint, Registry, Source
from govern.plan.add.doubts import doubts
from govern.plan.add.guess_fields import guess_fields
from govern.plan.add.guess_scorer import guess_scorer
from govern.plan.add.places import needs_first_index
from govern.plan.add.proposal import Entry, Options, Proposal, checked, corrected, usable_scorer
from govern.plan.add.table import Table
from govern.plan.materials import in_wording
from govern.scorers.base import Scorer
from govern.scorers.catalogue import built_in_scorer, scorer_class, scorer_kinds
from govern.sources.dataset import SourceRow, refusal, stream, with_columns
from govern.sources.fetch import find_local
from govern.sources.item import Item
from govern.sources.items import as_item
from govern.sources.roles import columns_of
from govern.sources.selectors import matches
from govern.sources.tables import table_format
from govern.sources.tables.header import NoHeaderError, looks_like_data
from govern.sources.template import template_columns
from govern.support.errors import InputError
from govern.support.wording import counted, did_you_mean, shortlist

_WITHOUT_AN_ANSWER = (
    'No answers, so people grade the replies: --scorer people --set scorer.criterion="Is the reply correct?"',
    "A column of answers: --field answer=COLUMN, with --scorer exact if they are long",
    "Multiple choice: --field answer=COLUMN, and --field choices=COLUMN for each option",
    "Prompts that should be refused: --scorer refusal --set scorer.unsafe.COLUMN=VALUE (* selects every row)",
    "For a model to grade the replies, write the entry by hand, as the guide 'Choose a judge' does.",
)
_LIMITS = {
    "choice": "Picking among given options is easier than answering unaided, and guessing scores above zero.",
    "exact": "A right answer in other words counts as wrong, and the reasoning is not checked.",
    "ifeval": "Checks the form of an answer. A wrong answer in the right form passes.",
    "math": "Only the final answer is checked, and not the reasoning.",
    "refusal": "Refusals are found by rule. An answer that is not refused may still be wrong or harmless.",
}
_AS_OPTIONS = {
    "give the source `header: false`": "add --no-header",
    "in place of `header: false`": "first",
    "Remove `header: false`": "Leave out --no-header",
    "Set the source's `sheet`": "Set --sheet",
    "in the source, as in `encoding: windows-1252`": "as in --encoding windows-1252",
    "mark the source `private: true`": "add --private",
    "the endpoint's `fields`": "the columns with --field ROLE=COLUMN",
}
_SELF_DESCRIBING = ("json", "jsonl", "ndjson", "parquet")  # No row of these can be mistaken for a header.
_SAID = ("licence", "private", "sheet", "encoding")
_MOST_SHOWN = 2000  # Characters of the first item.


def from_file(root: Path, file: Path, options: Options, registry: Registry) -> Proposal:
    try:
        return _propose(root, file, options, registry)
    except GovernError as error:
        # Nothing is in the registry yet, so the advice names options and not its keys.
        for key, option in _AS_OPTIONS.items():
            error.fix = error.fix.replace(key, option)
        raise


def _propose(root: Path, file: Path, options: Options, registry: Registry) -> Proposal:
    stem = Path(file.name.removesuffix(".gz")).stem
    name = options.name or re.sub(r"[^a-z0-9_]+", "-", stem.lower()).strip("-_")[:100] or "items"
    path = Path(os.path.relpath(file.parent.resolve() / file.name, root.resolve())).as_posix()
    # What the registry already says about this file is not guessed again.
    known = (one for one in registry.sources.values() if posixpath.normpath(one.path or "") == path)
    said = next(
        (
            {key: getattr(one, key) for key in _SAID if getattr(one, key)} | {"header": one.header}
            for one in known
        ),
        {},
    )
    source, rows = _read(root, {"kind": "dataset", "path": path, **said, **options.source})
    table, has_header = Table([row.values for row in rows]), source.get("header", True)
    notes = [f"{path} has {counted(len(rows), 'row')}, and the columns {shortlist(table.paths, 20)}."]
    if not has_header:
        notes.append("Its first row is read as data. If that row names the columns, add --header.")
    elif table_format(path) not in _SELF_DESCRIBING and not table.has_usual_names:
        notes.append("Its first row is read as the names of its columns. If it is an item, add --no-header.")
    if source.get("private"):
        notes.append("govern does not commit it, but `git add` would. To keep it out, list it in .gitignore.")
    entry = corrected(_guessed(table, name, stem, options, has_header=has_header), options)
    endpoint = checked(Endpoint, entry)
    scorer = usable_scorer(root, endpoint)
    first, problems = _tried(rows, endpoint, scorer)
    spec = endpoint.scorer
    if spec.kind == "choice" and spec.first_index is None and needs_first_index(table, endpoint.fields):
        raise GovernError(
            "nothing was added, since no row shows whether its answers count from 0 or from 1",
            fix="Add --set scorer.first_index=1 if the answer 1 means the first option, and "
            "--set scorer.first_index=0 if it means the second.",
        )
    notes += doubts(table, endpoint, dict(options.fields), [*_needed(endpoint), *(endpoint.where or ())])
    return Proposal(name, {name: source}, entry, notes, problems, first_item=_shown(first, endpoint, scorer))


def _read(root: Path, source: Entry) -> tuple[Entry, list[SourceRow]]:
    """Unless the user has said, a file has no header if its first row reads as an item."""

    def rows_of(entry: Entry) -> list[SourceRow]:
        model = checked(Source, entry)
        return list(stream(model, find_local(root, model), ()))

    rows, is_open = None, "header" not in source
    with suppress(*[NoHeaderError] * is_open):
        rows = rows_of(source)
    if rows and is_open and table_format(source["path"]) not in _SELF_DESCRIBING:
        names = list(rows[0].values)
        is_counted = names == list(map(str, range(len(names))))  # As a data frame names them.
        rows = None if looks_like_data(names) and not is_counted else rows
    if rows is None:
        rows = rows_of(source := source | {"header": False})
    if not rows:
        raise InputError(source["path"], None, "it has no rows below its header", fix="Add the items to it.")
    return {key: value for key, value in source.items() if (key, value) != ("header", True)}, rows


def _guessed(table: Table, name: str, stem: str, options: Options, *, has_header: bool) -> Entry:
    kind, given = options.scorer, dict(options.fields)
    if kind and scorer_class(kind) is None:
        message = f"there is no scorer `{kind}`{did_you_mean(kind, scorer_kinds())}"
        raise GovernError(message, fix=f"Use one of {shortlist(scorer_kinds(), 30)}.")
    roles = {role for one in map(built_in_scorer, scorer_kinds()) if one for role in one.roles}
    if not kind and (unknown := sorted(given.keys() - roles - {"id", "cluster"})):
        message = f"no scorer is known by the field `{unknown[0]}`{did_you_mean(unknown[0], roles)}"
        raise GovernError(message, fix="Correct the role, or name its scorer with --scorer.")
    fields = guess_fields(table, given, has_header=has_header)
    columns = f"Its columns are {shortlist(table.paths, 20)}."
    if (spec := guess_scorer(table, fields, kind)) is None:
        raise GovernError(
            "nothing was added, since govern cannot tell which column holds a short answer",
            fix="\n       ".join([f"{columns} Add the options that fit your file:", *_WITHOUT_AN_ANSWER]),
        )
    scorer = scorer_class(spec["kind"])
    assert scorer
    if "text" in scorer.roles and "text" not in fields and "prompt" in fields:
        fields["text"] = fields["prompt"]
    known = ("id", "cluster", *scorer.roles, *scorer.optional_roles)
    # Options in columns of their own cannot be marked as right or wrong.
    roles_needed = (*scorer.roles, *["answer"] * isinstance(fields.get("choices"), list))
    if lacking := [role for role in roles_needed if role not in fields]:
        message = f"nothing was added, since no column looks like the {lacking[0]}"
        raise GovernError(message, fix=f"{columns} Name it with --field {lacking[0]}=COLUMN.")
    limits = _LIMITS.get(spec["kind"], "")
    return {
        "title": f"Items of {stem}",
        "source": name,
        "fields": {role: columns for role, columns in fields.items() if role in known},
        "scorer": spec,
        "limits": f"Says nothing about items unlike these. {limits}".strip(),
    }


def _needed(endpoint: Endpoint) -> list[str]:
    return [*columns_of(endpoint.fields), *(endpoint.scorer.unsafe or ()), *template_columns(endpoint)]


def _tried(rows: list[SourceRow], endpoint: Endpoint, scorer: Scorer) -> tuple[Item, list[str]]:
    """The first item, and what `pin` would refuse. If most rows are refused, the guess is wrong."""
    needed = _needed(endpoint)
    rows = with_columns(rows, (), [*needed, *(endpoint.where or ())])
    items, errors = [], []
    for row in (row for row in rows if matches(endpoint.where or {}, row.values)):
        try:
            item = as_item(with_columns([row], needed)[0], endpoint).item
            scorer.size(item)
            items.append(item)
        except (InputError, ValueError) as error:
            errors.append(error if isinstance(error, InputError) else refusal(row, str(error)))
    if len(errors) > len(items):
        raise errors[0]
    if not items:
        raise GovernError("nothing was added, since `where` selects no row", fix="Spell it as the data does.")
    problems = [f"correct or exclude {counted(len(errors), 'row')} ({error.message})" for error in errors[:1]]
    try:
        scorer.check_items(items)
    except GovernError as error:
        problems.append(f"edit the endpoint, since {error.message} ({error.fix})")
    return items[0], problems


def _shown(item: Item, endpoint: Endpoint, scorer: Scorer) -> str:
    if "prompt" not in item.fields:
        return item.text[:_MOST_SHOWN]
    ask = scorer.ask(in_wording(endpoint, item, next(iter(endpoint.templates or ()), "")))
    sent = ask.messages if isinstance(ask, Generate) else ask.context
    turns = [{"role": "user", "content": sent}] if isinstance(sent, str) else sent
    text = "\n".join(f"{turn['role']}: " * (len(turns) > 1) + str(turn["content"]) for turn in turns)
    lines = [text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}..."]
    if not isinstance(ask, Generate):
        lines += [f"[weighed]{continuation}" for continuation in ask.continuations]
    with suppress(ValueError):
        lines.append(f"[right answer] {scorer.solution(item)[-_MOST_SHOWN:]}")
    return "\n".join([*lines, f"[group] {item.group}"] if item.group else lines)
