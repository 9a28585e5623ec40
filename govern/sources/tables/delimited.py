"""Rows of CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from govern.sources.tables.lines import MAX_LINE, read_lines
from govern.sources.tables.row import Columns, Row
from govern.support.errors import InputError
from govern.support.wording import counted

HEADER_LINES = 30
"""How far down the header may be."""

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
_QUOTE_FIX = 'Put the whole cell in double quotes, and write each quote inside it as "".'


class _Header(NamedTuple):
    line: int
    cells: list[str]
    delimiter: str

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def read_delimited(path: Path, columns: Columns, usual: str) -> Iterator[Row]:
    """The rows under the header. The delimiter is `usual` unless the file shows another."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    lines = read_lines(path, columns.name)
    head = list(islice(lines, HEADER_LINES))
    delimiters = usual + _DELIMITERS.replace(usual, "")
    if head and (declared := _SEP_LINE.fullmatch(head[0])) and declared[1] != '"':
        head[0], delimiters = "\n", declared[1]
    header = _find_header(head, delimiters, columns)
    if header is None:
        if any(line.strip(_DELIMITERS + ' "\n') for line in chain(head, lines)):
            problem = f"there is no header in the first {HEADER_LINES} lines"
            raise InputError(columns.name, 1, problem, fix="Begin the file with the names of its columns.")
        return
    for name, count in Counter(header.names).items():
        if count > 1:
            problem = f"the header has the column {name[:40]!r} twice"
            raise InputError(columns.name, header.line, problem, fix="Rename or remove one of them.")
    columns.match(header.names, header.line)
    yield from _body(chain(head[header.line - 1 :], lines), header, columns)


def _find_header(head: list[str], delimiters: str, columns: Columns) -> _Header | None:
    candidates = [header for delimiter in delimiters for header in _candidates(head, delimiter, columns)]
    if not candidates:
        return None
    found = [columns.count_in(header.cells) for header in candidates]
    most = max(found)
    best = [header for header, count in zip(candidates, found, strict=True) if count == most]
    return _first_that_splits(head, best)


def _first_that_splits(head: list[str], candidates: list[_Header]) -> _Header:
    """A later line is the header, and not a cell's text, only if those below it split the same way."""
    first = min(candidates, key=lambda header: header.line)
    split = [
        header
        for header in candidates
        if len(header.names) > 1 and (header.line == first.line or _heads_a_table(head, header))
    ]
    return min(split, key=lambda header: (header.line, -len(header.names)), default=first)


def _candidates(head: list[str], delimiter: str, columns: Columns) -> Iterator[_Header]:
    """The rows with more filled cells than any above, as below most titles, or with every expected column."""
    widest = 0
    for line, cells in _peek(head, delimiter):
        header = _Header(line, cells, delimiter)
        if len(header.names) > widest or 0 < columns.count_in(cells) == len(columns.expect):
            widest = max(widest, len(header.names))
            yield header


def _heads_a_table(head: list[str], header: _Header) -> bool:
    # The last row may be cut off by the end of `head`.
    below = [len(cells) for line, cells in _peek(head, header.delimiter) if line > header.line]
    return set(below[:-1] if len(head) == HEADER_LINES else below) == {len(header.cells)}


def _peek(head: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # Reading the body reports it, with its line.
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1


def _body(lines: Iterator[str], header: _Header, columns: Columns) -> Iterator[Row]:
    top = next(lines)
    # A file typed as "id, prompt" has that space before every cell.
    padded = 0 < top.count(header.delimiter) == top.count(f"{header.delimiter} ")
    records = _records(chain([top], lines), header, padded, columns.name)
    spelt = next(records)[1]
    names = [cell.strip() for cell in spelt]
    width = max(index for index, name in enumerate(names, 1) if name)
    first_with_width: dict[int, int] = {}
    for line, cells in records:
        if cells == spelt:  # Files joined end to end repeat it.
            continue
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise _ragged(columns.name, line, len(cells), width)
        # Empty cells past the header are harmless on every row. On a few, they are cells pushed along.
        first_with_width.setdefault(max(len(cells), len(names)), line)
        if len(first_with_width) > 1:
            widest = max(first_with_width)
            raise _ragged(columns.name, first_with_width[widest], widest, width)
        values = dict(zip(names, cells, strict=False))
        values.pop("", None)  # Such as a data frame's index.
        yield columns.row(line, values)


def _records(
    lines: Iterable[str], header: _Header, padded: bool, name: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=padded, strict=True)
    line = header.line
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = header.line + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            problem = (
                f"a cell is longer than the limit of {MAX_LINE:,} characters, or its quote is not closed"
            )
        elif "end of data" in str(error):
            problem = "a quote opens in this row and is never closed"
        else:
            problem = "text follows the closing quote of a cell in this row"
        raise InputError(name, line, problem, fix=_QUOTE_FIX) from None


def _ragged(name: str, line: int, cells: int, width: int) -> InputError:
    return InputError(
        name,
        line,
        f"this row has {counted(cells, 'cell')}, and the header has {width}",
        fix="Give each row one cell for each column, and put double quotes around a cell that holds the "
        "delimiter or a line break. Remove notes, totals and ``` below the table.",
    )
