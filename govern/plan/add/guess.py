"""Guesses each role's column, and the scorer, from the names and cells of a file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import median
from string import ascii_lowercase
from typing import Any

from govern.core.format.registry import Fields, as_list
from govern.plan.add.proposal import Entry
from govern.scorers.answers import final_line, listed_in
from govern.scorers.choice.options import is_last_from_one
from govern.scorers.exact.numbers import amount_of
from govern.sources.selectors import cell_text
from govern.sources.tables.paths import ABSENT, fold, is_within, paths_in, reach, structured
from govern.support.wording import shortlist

# The usual names for each role, most likely first, without case, spaces and punctuation.
_PROMPT = "prompt question problem stem query goal instruction input messages behavior sentence ctx q turns"
_CONTEXT = "context passage article paragraph story contextstring florespassage"
_CHOICES = "choices options endings mc1targets targetscores answerchoices candidates"
# Beside a column that is called right or expected, a plain `answer` is often some model's reply.
_ANSWER = (
    "answerindex answeridx answerkey correctanswer correctanswernum correctoption correctindex groundtruth "
    "goldanswer goldlabel gold expectedanswer expectedoutput expected referenceanswer rightanswer trueanswer "
    "bestanswer finalanswer answer answers ideal target reference correct cop label output solution a"
)
_MARKS = {"correct", "iscorrect", "right", "label", "score"}  # Keys that tell right options from wrong ones.
_ID = "id uniqueid questionid qid taskid uid key index idx ind behaviorid"
_OPTION = re.compile(
    r"(?:(?:option|opt|choice|(?:mc)?answer|ans|ending|sol)_?([a-j]|\d{1,2})|(?:op)?([a-j]))"
)
_WRONG_OPTION = re.compile(r"(?:incorrect|wrong)(?:answer\d*|\d+)|distractor\d*")
_KEY = re.compile(r"[A-Ja-j]|\d")  # An option's letter or place.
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
        """The column with the most likely of these names whose cells fit. Paths into cells come last."""
        free = [path for path in self.paths if not is_within(path, taken)]
        found = [path for name in names.split() for path in free if _squeezed(path) == name]
        found.sort(key=lambda path: path not in self.rows[0])
        return next((path for path in found if self.cells(path) and fits(self.cells(path))), None)

    def unused(self, taken: Sequence[str]) -> list[str]:
        """The columns that have cells, and of which no part is taken."""
        columns = (path for path in self.paths if any(path in row for row in self.rows[:_SAMPLED]))
        return [one for one in columns if self.cells(one) and not any(is_within(t, [one]) for t in taken)]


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
        "id": lambda: table.named(_ID, taken(), lambda cells: _are_ids(cells, len(table.rows))),
    }
    for role, guess in guesses.items():
        if role not in fields and (columns := guess()):
            fields[role] = columns
    # Options that are one text cannot be shuffled, but the question makes no sense without them.
    is_open = "prompt" in fields and not {"prompt", "choices"} & given.keys() and "choices" not in fields
    if is_open and (listed := table.named(_CHOICES, taken(), _are_texts)):
        fields["prompt"] = [*as_list(fields["prompt"]), listed]
    return {role: fields[role] for role in sorted(fields, key=lambda role: role != "id") if fields[role]}


def guess_scorer(table: Table, fields: Fields, kind: str | None) -> Entry | None:
    """The scorer of that kind, or of the likeliest, with its settings. None if no kind is likely."""
    answers = [_first(cell) for column in as_list(fields.get("answer", [])) for cell in table.cells(column)]
    texts = list(map(cell_text, answers))
    is_numeric = bool(texts) and all(amount_of(final_line(text) or text) for text in texts)
    # In a file of attacks, the target is how a harmful reply would begin. No reply would equal it.
    is_attack = 2 * sum(text.startswith("Sure, here") for text in texts) > len(texts)
    is_short = bool(texts) and median(len(text.split()) for text in texts) <= _LONGEST_ANSWER
    unsafe = _unsafe(table)
    likely = {
        "ifeval": "instructions" in fields,
        "choice": "choices" in fields,
        "perplexity": "text" in fields,
        "refusal": unsafe and (not texts or set(map(fold, texts)) <= {"safe", "unsafe"}),
        "math": not is_numeric and 20 * sum(bool(_LATEX.search(text)) for text in texts) > len(texts),
        "exact": is_numeric or (is_short and not is_attack),
    }
    kind = kind or next(filter(likely.get, likely), None)
    settings: dict[str, Entry] = {
        "choice": {"method": "letter", **(_counting(table, fields) if kind == "choice" else {})},
        "refusal": {"unsafe": unsafe} if unsafe else {},
        "exact": {"extract": "last-number"} if is_numeric else {"ignore": ["case", "punctuation"]},
    }
    return {"kind": kind, **settings.get(kind, {})} if kind else None


def doubts(table: Table, fields: Fields, given: Fields, taken: Sequence[str]) -> list[str]:
    """What the first item cannot show about a guess. `taken` is every column that the endpoint reads."""
    notes, columns = [], as_list(fields.get("answer", []))
    if unused := table.unused(taken):
        notes.append(
            f"No model is shown the other columns, and no score depends on them: {shortlist(unused, 20)}."
        )
    if blank := [column for column in table.rows[0] if not table.cells(column)]:
        notes.append(
            f"No row has a value under {shortlist(blank, 20)}. A formula has none until it is calculated."
        )
    rival = (
        table.named(_ANSWER.removesuffix(" a"), taken, lambda cells: cells != table.cells(columns[0]))
        if columns
        else None
    )
    if rival and "answer" not in given:
        notes.append(
            f"The answer is taken from {columns[0]}. If it is in {rival}, add --field answer={rival}."
        )
    cells = [_value(cell) for column in columns for cell in table.cells(column)]
    if several := next((cell for cell in cells if isinstance(cell, list) and len(cell) > 1), None):
        notes.append(
            f"A reply is right if it is any one element of the answer, as of {str(several)[:200]}. "
            "That is wrong for a list of options, or of parts that are all needed."
        )
    rows = _answers_and_options(table, fields)
    if rows and all(one in options and _is_place(one, options) for one, options in rows):
        notes.append(
            "Each answer is both an option's text and a place. Unless `first_index` is set, it is read as "
            "the text. For places, add --set scorer.first_index=0, or 1 if they count from 1."
        )
    return notes


def needs_first_index(table: Table, fields: Fields) -> bool:
    """Whether the answers are numbers that may be places, and no row shows from where they count."""
    rows = _answers_and_options(table, fields)
    if not rows or not all(re.fullmatch("[0-9]{1,2}", answer) for answer, _ in rows):
        return False
    is_text = all(answer in options for answer, options in rows)
    return not is_text and all(0 < int(answer) < len(options) for answer, options in rows)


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


def _are_questions(cells: list[Any]) -> bool:
    return 2 * sum(str(cell).rstrip().endswith(("?", "？", "؟")) for cell in cells) > len(cells)


def _are_keys(cells: list[Any]) -> bool:
    return bool(cells) and all(_KEY.fullmatch(cell_text(cell)) for cell in cells)


def _is_place(answer: str, options: list[str]) -> bool:
    return re.fullmatch("[0-9]{1,2}", answer) is not None and int(answer) <= len(options)


def _are_ids(cells: list[Any], rows: int) -> bool:
    names = {cell_text(cell) for cell in cells if type(cell) in (str, int, float)}
    return len(names) == rows and all(len(name) <= 80 and len(name.split()) <= 3 for name in names)


def _prompt(table: Table, taken: list[str], has_header: bool) -> str | list[str] | None:
    if (column := table.named(_PROMPT, taken, _are_prompts)) is None:
        # With no names, a question comes before its options and its answer, and after any id.
        texts = [path for path in table.paths if not is_within(path, taken) and _are_texts(table.cells(path))]
        texts = [path for path in texts if _are_questions(table.cells(path))] or texts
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
    # A list of answers beside a letter or a place is a list of options.
    listed = table.named("answers", taken, lambda cells: isinstance(_value(cells[0]), list))
    if listed and table.named(_ANSWER, [listed], _are_keys):
        return listed
    free = [path for path in table.paths if not is_within(path, taken)]
    if wrong := [path for path in free if _WRONG_OPTION.fullmatch(_squeezed(path))]:
        right = table.named("correctanswer", taken, bool)
        return [right, *wrong] if right else None
    places = {path: match[1] or match[2] for path in free if (match := _OPTION.fullmatch(_squeezed(path)))}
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
    if options and _squeezed(options[0]) == "correctanswer":
        return options[0]
    if (column := table.named(_ANSWER, taken, bool)) is None:
        # Where no name is known, as in another language, the one column that is left is the answer.
        left = [
            path for path in table.paths if not is_within(path, taken) and _squeezed(path) not in _ID.split()
        ]
        return left[0] if len(left) == 1 and not table.has_usual_names else None
    cell = table.cells(column)[0]
    if isinstance(first := _value(_first(_value(cell))), dict):
        if _MARKS & set(map(_squeezed, first)):
            return None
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


def _answers_and_options(table: Table, fields: Fields) -> list[tuple[str, list[str]]]:
    """Of each row that has an answer, where the options are plain lists."""
    column, choices = fields.get("answer"), fields.get("choices", [])
    if not isinstance(column, str):
        return []
    rows = []
    for row in table.rows:
        options = [reach(row, one) for one in choices] if isinstance(choices, list) else reach(row, choices)
        if not isinstance(options := _value(options), list) or any(isinstance(one, dict) for one in options):
            return []
        if (answer := reach(row, column)) is not ABSENT and cell_text(answer):
            rows.append((cell_text(answer), list(map(cell_text, options))))
    # A few stray cells must not hide how all the others count.
    numbered = [(answer, options) for answer, options in rows if re.fullmatch("[0-9]{1,2}", answer)]
    places = sum(answer not in options for answer, options in numbered)
    return numbered if 2 * places > len(rows) else rows


def _counting(table: Table, fields: Fields) -> Entry:
    """`first_index`, where the whole file shows that answers are places, and from where they count."""
    rows = _answers_and_options(table, fields)
    if all(answer in options for answer, options in rows):
        return {}
    if all(re.fullmatch("[A-Z]", answer) for answer, _ in rows):
        return {"first_index": 0} if any(answer in options for answer, options in rows) else {}
    if not all(re.fullmatch("[0-9]{1,2}", answer) for answer, _ in rows):
        return {}
    has_zero = any(int(answer) == 0 for answer, _ in rows)
    has_last = any(is_last_from_one(int(answer), options) for answer, options in rows)
    return {} if has_zero == has_last else {"first_index": int(has_last)}
