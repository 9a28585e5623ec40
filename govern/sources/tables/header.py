"""What CSV and workbooks share: finding the header among the first rows, and naming the cells below it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from govern.sources.tables.paths import fold
from govern.sources.tables.row import Columns, MissingColumnError
from govern.support.errors import InputError

HEADER_LINES = 30
"""How far down the header may be."""

_USUAL_NAMES = {"id", "prompt", "question", "problem", "input", "text", "answer", "target", "label"}
_NUMBER = re.compile(r"[-+]?[\d.,]+")


class Header(NamedTuple):
    line: int
    cells: list[str]
    delimiter: str = ""

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class NoHeaderError(MissingColumnError):
    """The row that should name the columns holds an item."""

    def __init__(self, columns: Columns, line: int, column: str, problem: str, fix: str) -> None:
        if columns.is_source:
            fix += ' Or give the source `header: false`, and write its columns as "1", "2" and so on.'
        InputError.__init__(self, columns.name, line, problem, fix=fix)
        self.column = column


def looks_like_data(cells: Sequence[str]) -> bool:
    """Whether a row holds a sentence or a sum, and none of the usual names of columns."""
    return not _USUAL_NAMES & set(map(fold, cells)) and any(map(_is_no_name, cells))


def _is_no_name(cell: str) -> bool:
    text = cell.strip()
    is_sentence = len(text.split()) > 5 or len(text) > 60 or text.endswith(("?", ".", "!", "=", "？", "。"))
    return is_sentence or bool(_NUMBER.fullmatch(text))


def candidates(rows: Iterable[Header], columns: Columns) -> Iterator[Header]:
    """The rows with more filled cells than any above, as below most titles, or with every expected column."""
    widest = 0
    for row in rows:
        if len(row.names) > widest or 0 < columns.count_in(row.cells) == len(columns.expect):
            widest = max(widest, len(row.names))
            yield row


def with_most_expected(rows: list[Header], columns: Columns) -> list[Header]:
    found = [columns.count_in(row.cells) for row in rows]
    most = max(found, default=0)
    return [row for row, count in zip(rows, found, strict=True) if count == most]


def check_header(header: Header, columns: Columns) -> None:
    """Raise InputError unless it names each expected column, and none twice."""
    names = header.names
    twice = [name for name, count in Counter(names).items() if count > 1]
    if columns.expect and all(map(str.isdecimal, columns.expect)):
        # An item's cell can be 1 or 2 by chance, and must not then pass for the column of that number.
        is_lacking = looks_like_data([name for name in names if not name.isdecimal()]) or (
            columns.count_in(names) < len(columns.expect) and not _USUAL_NAMES & set(map(fold, names))
        )
    else:
        is_lacking = bool(columns.expect or twice) and not columns.count_in(names) and looks_like_data(names)
    if is_lacking:
        problem = "this row looks like data, so the file seems to have no header"
        fix = "Add a first row that names the columns."
        raise NoHeaderError(columns, header.line, next(iter(columns.expect), ""), problem, fix)
    if twice:
        problem = f"the header has the column {twice[0][:40]!r} twice"
        raise InputError(columns.name, header.line, problem, fix="Rename or remove one of them.")
    columns.match(header.names, header.line)


def numbered(top: Sequence[Header], width: int, columns: Columns) -> list[str]:
    """The names of the columns of a file with `header: false`, which begins with the rows in `top`."""
    first = top[0]
    if len(first.names) == 1 and len(top) > 1 and all(len(row.names) > 1 for row in top[1:]):
        problem = "this row has one cell, so it could be a title or an item"
        fix = "Remove it if it is a title. If not, give the file a header in place of `header: false`."
        raise InputError(columns.name, first.line, problem, fix=fix)
    if len(_USUAL_NAMES & set(map(fold, first.names))) >= min(2, width):
        problem = "this row names the columns, and `header: false` would make it an item"
        fix = "Remove `header: false`, and use those names in `fields`."
        raise InputError(columns.name, first.line, problem, fix=fix)
    names = [str(number) for number in range(1, width + 1)]
    columns.match(names, first.line)
    return names
