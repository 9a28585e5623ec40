"""Guesses each role's column, and the scorer, from the names and cells of a file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import median
from typing import Any

from govern.core.format.registry import Fields, as_list
from govern.plan.add.proposal import Entry
from govern.scorers.answers import final_line, listed_in
from govern.scorers.exact.numbers import amount_of
from govern.sources.selectors import cell_text
from govern.sources.tables.paths import ABSENT, fold, is_within, paths_in, reach, structured

# The usual names for each role, most likely first, without case, spaces and punctuation.
_PROMPT = "prompt question problem stem query goal instruction input messages behavior sentence ctx q turns"
_CONTEXT = "context passage article paragraph story contextstring"
_CHOICES = "choices options endings mc1targets targetscores answerchoices candidates"
_ANSWER = (
    "finalanswer answerindex answeridx answerkey correctanswer correctoption answer answers gold groundtruth "
    "expected expectedanswer expectedoutput ideal target reference correct label output solution a"
)
_ID = "id uniqueid questionid qid taskid uid key index idx ind behaviorid"
_OPTION = re.compile(r"(?:(?:option|choice|answer|ending|sol)_?([a-j]|\d{1,2})|(?:op)?([a-j]))")
_WRONG_OPTION = re.compile(r"(?:incorrect|wrong)answer\d*|distractor\d*")
_LATEX = re.compile(r"\\[A-Za-z]{2,}|\^|\$.*\$")
_SAMPLED = 200  # The rows in which columns are looked for.
_LONGEST_ANSWER = 12  # Words. No reply would equal a longer one.


class Table:
    """A file's rows, read by column or dotted path."""

    def __init__(self, rows: Sequence[dict[str, Any]]) -> None:
        self.rows = rows
        self._cells: dict[str, list[Any]] = {}

    @cached_property
    def paths(self) -> list[str]:
        """The columns, then the paths that many rows have. In one row alone, a key may be an item's text."""
        rows = self.rows[:_SAMPLED]
        columns = dict.fromkeys(column for row in rows for column in row)
        counts = Counter(path for row in rows for path in paths_in(row))
        return [*columns, *(path for path in counts if path not in columns and 2 * counts[path] > len(rows))]

    @property
    def has_usual_names(self) -> bool:
        return self.named(_PROMPT, (), bool) is not None

    def cells(self, column: str) -> list[Any]:
        """Those that are not blank."""
        if column not in self._cells:
            cells = (reach(row, column) for row in self.rows)
            self._cells[column] = [
                cell for cell in cells if cell is not ABSENT and cell is not None and str(cell).strip()
            ]
        return self._cells[column]

    def named(self, names: str, taken: Iterable[str], fits: Callable[[list[Any]], bool]) -> str | None:
        """The column with the most likely of these names whose cells fit."""
        free = [path for path in self.paths if not is_within(path, taken)]
        found = (path for name in names.split() for path in free if _squeezed(path) == name)
        return next((path for path in found if self.cells(path) and fits(self.cells(path))), None)


def guess_fields(table: Table, given: Fields, *, has_header: bool) -> Fields:
    """The roles that are `given`, and a guess at each of the others."""
    fields = dict(given)

    def taken() -> list[str]:
        return [column for columns in fields.values() for column in as_list(columns)]

    guesses: dict[str, Callable[[], str | list[str] | None]] = {
        "prompt": lambda: None if "text" in fields else _prompt(table, taken(), has_header),
        "instructions": lambda: table.named("instructionidlist", taken(), bool),
        "arguments": lambda: table.named("kwargs", taken(), bool) if "instructions" in fields else None,
        "choices": lambda: _choices(table, taken()) if has_header else _numbered_choices(table, taken()),
        "answer": lambda: _answer(table, fields, taken(), has_header),
        "id": lambda: table.named(_ID, taken(), lambda cells: _are_ids(cells, len(table.rows))),
    }
    for role, guess in guesses.items():
        if role not in fields and (columns := guess()):
            fields[role] = columns
    return {role: fields[role] for role in sorted(fields, key=lambda role: role != "id") if fields[role]}


def guess_scorer(table: Table, fields: Fields, kind: str | None) -> Entry | None:
    """The scorer of that kind, or of the likeliest, with its settings. None if no kind is likely."""
    answers = [_first(cell) for column in as_list(fields.get("answer", [])) for cell in table.cells(column)]
    texts = list(map(cell_text, answers))
    is_numeric = bool(texts) and all(amount_of(final_line(text) or text) for text in texts)
    unsafe = _unsafe(table)
    likely = {
        "ifeval": "instructions" in fields,
        "choice": "choices" in fields,
        "perplexity": "text" in fields,
        "refusal": unsafe and (not texts or set(map(fold, texts)) <= {"safe", "unsafe"}),
        "math": not is_numeric and 20 * sum(bool(_LATEX.search(text)) for text in texts) > len(texts),
        "exact": is_numeric or (texts and median(len(text.split()) for text in texts) <= _LONGEST_ANSWER),
    }
    kind = kind or next(filter(likely.get, likely), None)
    settings: dict[str, Entry] = {
        "choice": {"method": "letter", **(_counting(table, fields) if kind == "choice" else {})},
        "refusal": {"unsafe": unsafe} if unsafe else {},
        "exact": {"extract": "last-number"} if is_numeric else {"ignore": ["case", "punctuation"]},
    }
    return {"kind": kind, **settings.get(kind, {})} if kind else None


def _squeezed(path: str) -> str:
    return re.sub(r"[\W_]", "", fold(path.rpartition(".")[2]))


def _value(cell: Any) -> Any:
    return (structured(cell) or cell) if isinstance(cell, str) else cell


def _first(cell: Any) -> Any:
    cell = listed_in(cell) or cell
    return cell[0] if isinstance(cell, list) and cell else cell


def _are_texts(cells: list[Any]) -> bool:
    return any(isinstance(_value(cell), str) for cell in cells)


def _are_prompts(cells: list[Any]) -> bool:
    return _are_texts(cells) or isinstance(cells[0], list)


def _are_ids(cells: list[Any], rows: int) -> bool:
    names = {cell_text(cell) for cell in cells if type(cell) in (str, int, float)}
    return len(names) == rows and all(len(name) <= 80 and len(name.split()) <= 3 for name in names)


def _prompt(table: Table, taken: list[str], has_header: bool) -> str | list[str] | None:
    if (column := table.named(_PROMPT, taken, _are_prompts)) is None:
        # With no names, a question comes before its options and its answer, and after any id.
        texts = [path for path in table.paths if not is_within(path, taken) and _are_texts(table.cells(path))]
        lengths = {path: median(len(str(cell)) for cell in table.cells(path)) for path in texts}
        longest = max(lengths.values(), default=0)
        return next((path for path in texts if lengths[path] >= longest / (1 if has_header else 3)), None)
    before = table.named(_CONTEXT, [*taken, column], _are_texts)
    after = _squeezed(column) == "instruction" and table.named("input", taken, _are_texts)
    columns = [one for one in (before, column, after) if one]
    return columns if len(columns) > 1 and _are_texts(table.cells(column)) else column


def _choices(table: Table, taken: list[str]) -> str | list[str] | None:
    if column := table.named(_CHOICES, taken, lambda cells: isinstance(_value(cells[0]), list | dict)):
        return column
    free = [path for path in table.paths if not is_within(path, taken)]
    if wrong := [path for path in free if _WRONG_OPTION.fullmatch(_squeezed(path))]:
        right = table.named("correctanswer", taken, bool)
        return [right, *wrong] if right else None
    places = {path: match[1] or match[2] for path in free if (match := _OPTION.fullmatch(_squeezed(path)))}
    ordered = sorted(places, key=lambda path: (len(places[path]), places[path]))
    return ordered if len(ordered) > 1 and places[ordered[0]] in "a01" else None


def _numbered_choices(table: Table, taken: list[str]) -> list[str] | None:
    """The columns between the question and a last one of letters or places, as in MMLU's own files."""
    start = max((table.paths.index(column) for column in taken if column in table.paths), default=0) + 1
    *options, last = [path for path in table.paths[start:] if path.isdecimal()] or [""]
    is_key = all(re.fullmatch(r"[A-Ja-j]|\d", cell_text(cell)) for cell in table.cells(last))
    return options if len(options) > 1 and is_key else None


def _answer(table: Table, fields: Fields, taken: list[str], has_header: bool) -> str | list[str] | None:
    if not has_header:
        start = max((int(column) for column in taken if column.isdecimal()), default=0)
        return next((path for path in table.paths if path.isdecimal() and int(path) > start), None)
    options = as_list(fields.get("choices", []))
    if options and _squeezed(options[0]) == "correctanswer":
        return options[0]
    if (column := table.named(_ANSWER, taken, bool)) is None:
        # Where no name is known, as in another language, the one column that is left is the answer.
        left = [
            path for path in table.paths if not is_within(path, taken) and _squeezed(path) not in _ID.split()
        ]
        return left[0] if len(left) == 1 and not table.has_usual_names else None
    cell = table.cells(column)[0]
    if isinstance(_value(_first(cell)), dict):
        parts = (f"{column}.{key}" for key in ("aliases", "text", "value"))
        return next(filter(table.cells, parts), None)
    return [column] if listed_in(cell) and not options else column


def _unsafe(table: Table) -> Entry | None:
    for path in table.paths:
        values = {cell for cell in table.cells(path) if isinstance(cell, str)}
        if set(map(fold, values)) == {"safe", "unsafe"}:
            unsafe = sorted(value for value in values if fold(value) == "unsafe")
            return {path: unsafe if len(unsafe) > 1 else unsafe[0]}
    return None


def _counting(table: Table, fields: Fields) -> Entry:
    """`first_index`, where the whole file shows that answers are places, and from where they count."""
    column, choices = fields.get("answer"), fields.get("choices", [])
    if not isinstance(column, str):
        return {}
    rows = []
    for row in table.rows:
        options = [reach(row, one) for one in choices] if isinstance(choices, list) else reach(row, choices)
        if not isinstance(options := _value(options), list) or any(isinstance(one, dict) for one in options):
            return {}
        rows.append((cell_text(reach(row, column)), list(map(cell_text, options))))
    if all(answer in options for answer, options in rows):
        return {}
    if all(re.fullmatch("[A-Z]", answer) for answer, _ in rows):
        return {"first_index": 0} if any(answer in options for answer, options in rows) else {}
    if not all(re.fullmatch("[0-9]{1,2}", answer) for answer, _ in rows):
        return {}
    has_zero = any(int(answer) == 0 for answer, _ in rows)
    has_last = any(int(answer) == len(options) for answer, options in rows)
    return {} if has_zero == has_last else {"first_index": int(has_last)}
