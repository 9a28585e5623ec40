"""Guesses each role's column from the names and cells of a file."""

import re
from collections.abc import Callable, Iterable
from statistics import median
from string import ascii_lowercase
from typing import Any

from govern.core.format.registry import Fields, as_list
from govern.plan.add.table import ANSWER_NAMES, PROMPT_NAMES, Table, first_of, parsed, plain_name
from govern.scorers.answers import listed_in
from govern.sources.selectors import cell_text
from govern.sources.tables.paths import is_within

_CONTEXT = "context passage article paragraph story contextstring florespassage"
_CHOICES = "choices options endings mc1targets targetscores answerchoices candidates"
_MARKS = {"correct", "iscorrect", "right", "label", "score"}  # Keys that tell right options from wrong ones.
_ID = "id uniqueid questionid qid taskid uid key index idx ind behaviorid"
_OPTION = re.compile(
    r"(?:(?:option|opt|choice|(?:mc)?answer|ans|ending|sol)_?([a-j]|\d{1,2})|(?:op)?([a-j]))"
)
_WRONG_OPTION = re.compile(r"(?:incorrect|wrong)(?:answer\d*|\d+)|distractor\d*")
_KEY = re.compile(r"[A-Ja-j]|\d")  # An option's letter or place.


def guess_fields(table: Table, given: Fields, *, has_header: bool) -> Fields:
    """The roles that are `given`, and a guess at each of the others."""
    fields = dict(given)

    def taken() -> list[str]:
        return [column for columns in fields.values() for column in as_list(columns)]

    guesses: dict[str, Callable[[], str | list[str] | None]] = {
        "prompt": lambda: None if "text" in fields else _prompt(table, taken(), has_header),
        "instructions": lambda: table.named("instructionidlist", taken(), bool),
        "arguments": lambda: table.named("kwargs", taken(), bool) if "instructions" in fields else None,
        "choices": lambda: _choices(table, taken()) if has_header else _numbered_choices(table, fields),
        "answer": lambda: _answer(table, fields, taken(), has_header),
        "id": lambda: _id(table, taken()),
    }
    for role, guess in guesses.items():
        if role not in fields and (columns := guess()):
            fields[role] = columns
    # Options that are one text cannot be shuffled, but the question makes no sense without them.
    is_open = "prompt" in fields and not {"prompt", "choices"} & given.keys() and "choices" not in fields
    if is_open and (listed := table.named(_CHOICES, taken(), _are_texts)):
        fields["prompt"] = [*as_list(fields["prompt"]), listed]
    return {role: fields[role] for role in sorted(fields, key=lambda role: role != "id") if fields[role]}


def _are_texts(cells: list[Any]) -> bool:
    return any(isinstance(parsed(cell), str) for cell in cells)


def _are_prompts(cells: list[Any]) -> bool:
    return _are_texts(cells) or isinstance(cells[0], list)


def _are_questions(cells: list[Any]) -> bool:
    return 2 * sum(str(cell).rstrip().endswith(("?", "？", "؟")) for cell in cells) > len(cells)


def _are_keys(cells: list[Any]) -> bool:
    return bool(cells) and all(_KEY.fullmatch(cell_text(cell)) for cell in cells)


def _are_ids(cells: list[Any], rows: int) -> bool:
    names = {cell_text(cell) for cell in cells if type(cell) in (str, int, float)}
    return len(names) == rows and all(len(name) <= 80 and len(name.split()) <= 3 for name in names)


def _numbers_the_rows(table: Table, column: str) -> bool:
    """Whether it counts up from 0 or 1, as a column called Nr or # does in any language."""
    cells, count = list(map(cell_text, table.cells(column))), len(table.rows)
    return count > 2 and any(cells == list(map(str, range(first, first + count))) for first in (0, 1))


def _id(table: Table, taken: list[str]) -> str | None:
    named = table.named(_ID, taken, lambda cells: _are_ids(cells, len(table.rows)))
    first = table.paths[0]
    return named or (first if first not in taken and _numbers_the_rows(table, first) else None)


def _prompt(table: Table, taken: list[str], has_header: bool) -> str | list[str] | None:
    if (column := table.named(PROMPT_NAMES, taken, _are_prompts)) is None:
        # With no names, a question comes before its options and its answer, and after any id.
        texts = [path for path in table.paths if not is_within(path, taken) and _are_texts(table.cells(path))]
        texts = [path for path in texts if _are_questions(table.cells(path))] or texts
        lengths = {path: median(len(str(cell)) for cell in table.cells(path)) for path in texts}
        longest = max(lengths.values(), default=0)
        return next((path for path in texts if lengths[path] >= longest / (1 if has_header else 3)), None)
    before = table.named(_CONTEXT, [*taken, column], _are_texts)
    after = plain_name(column) == "instruction" and table.named("input", taken, _are_texts)
    columns = [one for one in (before, column, after) if one]
    return columns if len(columns) > 1 and _are_texts(table.cells(column)) else column


def _choices(table: Table, taken: list[str]) -> str | list[str] | None:
    if column := table.named(_CHOICES, taken, lambda cells: isinstance(parsed(cells[0]), list | dict)):
        return column
    # A list of answers beside a letter or a place is a list of options.
    listed = table.named("answers", taken, lambda cells: isinstance(parsed(cells[0]), list))
    if listed and table.named(ANSWER_NAMES, [listed], _are_keys):
        return listed
    free = [path for path in table.paths if not is_within(path, taken)]
    if wrong := [path for path in free if _WRONG_OPTION.fullmatch(plain_name(path))]:
        right = table.named("correctanswer", taken, bool)
        return [right, *wrong] if right else None
    places = {path: match[1] or match[2] for path in free if (match := _OPTION.fullmatch(plain_name(path)))}
    ordered = sorted(places, key=lambda path: (len(places[path]), places[path]))
    found = [places[path] for path in ordered]
    # After a gap, each letter or place would point to another option.
    runs = (list(ascii_lowercase), [str(n) for n in range(99)], [str(n) for n in range(1, 99)])
    return ordered if len(found) > 1 and any(found == run[: len(found)] for run in runs) else None


def _after(table: Table, columns: Iterable[str]) -> list[str]:
    """In a file with no header, the filled columns to the right of these."""
    start = max((int(column) for column in columns if column.isdecimal()), default=0)
    return [path for path in table.paths if path.isdecimal() and int(path) > start and table.cells(path)]


def _numbered_choices(table: Table, fields: Fields) -> list[str] | None:
    """The columns between the question and one that picks among them, as in MMLU's own files."""
    columns = _after(table, as_list(fields.get("prompt", [])))

    def picks(place: int) -> bool:
        key, options = columns[place], columns[:place]
        is_text = all(row.get(key) in map(row.get, options) for row in table.rows)
        return fields.get("answer", key) == key and (is_text or _are_keys(table.cells(key)))

    places = [place for place in range(2, len(columns)) if picks(place)]
    lettered = [place for place in places if str(table.cells(columns[place])[0]).isalpha()]
    return columns[: (lettered or places)[-1]] if places else None


def _answer(table: Table, fields: Fields, taken: list[str], has_header: bool) -> str | list[str] | None:
    if not has_header:
        # Nothing tells an answer from a topic or a note, so it must be the only column that is left.
        left = _after(table, taken)
        return left[0] if len(left) == 1 or (left and "choices" in fields) else None
    options = as_list(fields.get("choices", []))
    if options and plain_name(options[0]) == "correctanswer":
        return options[0]
    if (column := table.named(ANSWER_NAMES, taken, bool)) is None:
        # Where no name is known, as in another language, the one column that is left is the answer.
        left = [
            path for path in table.paths if not is_within(path, taken) and plain_name(path) not in _ID.split()
        ]
        if len(left) > 1 and left[0] == _id(table, taken):
            del left[0]
        return left[0] if len(left) == 1 and not table.has_usual_names else None
    cell = table.cells(column)[0]
    if isinstance(first := parsed(first_of(parsed(cell))), dict):
        if _MARKS & set(map(plain_name, first)):
            return None
        parts = (f"{column}.{key}" for key in ("aliases", "text", "value"))
        return next(filter(table.cells, parts), None)
    return [column] if listed_in(cell) and not options else column
