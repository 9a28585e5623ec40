"""Rows of CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from govern.sources.tables.header import (
    HEADER_LINES,
    Header,
    candidates,
    check_header,
    numbered,
    with_most_expected,
)
from govern.sources.tables.lines import MAX_LINE, read_lines
from govern.sources.tables.row import Columns, Row
from govern.support.errors import InputError
from govern.support.wording import counted

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
_QUOTE_FIX = 'Put the whole cell in double quotes, and write each quote inside it as "".'


def read_delimited(path: Path, columns: Columns, usual: str) -> Iterator[Row]:
    """The rows under the header. The delimiter is `usual` unless the file shows another."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    lines = read_lines(path, columns)
    head = list(islice(lines, HEADER_LINES))
    delimiters = usual + _DELIMITERS.replace(usual, "")
    if head and (declared := _SEP_LINE.fullmatch(head[0])) and declared[1] != '"':
        head[0], delimiters = "\n", declared[1]
    header = (_find_header if columns.layout.header else _first_row)(head, delimiters, columns)
    if header is None:
        if any(line.strip(_DELIMITERS + ' "\n') for line in chain(head, lines)):
            problem = f"there is no header in the first {HEADER_LINES} lines"
            raise InputError(columns.name, 1, problem, fix="Begin the file with the names of its columns.")
        return
    if columns.layout.header:
        check_header(header, columns)
    lines = chain(head[header.line - 1 :], lines)
    top = next(lines)
    if header.delimiter == "\t" and _quotes_are_text(path, columns, header):
        records = _split_at_tabs(chain([top], lines), header.line)
    else:
        # A file typed as "id, prompt" has that space before every cell.
        padded = 0 < top.count(header.delimiter) == top.count(f"{header.delimiter} ")
        records = _records(chain([top], lines), header, padded, columns.name)
    yield from _body(records, columns)


def _find_header(head: list[str], delimiters: str, columns: Columns) -> Header | None:
    found = [header for delimiter in delimiters for header in candidates(_peek(head, delimiter), columns)]
    best = with_most_expected(found, columns)
    # A first row of prose can have more commas than tabs.
    if delimiters[0] == "\t" and _splits_evenly(head, "\t"):
        best = [row for row in best if row.delimiter == "\t" and len(row.names) > 1] or best
    return _first_that_splits(head, best) if best else None


def _first_row(head: list[str], delimiters: str, columns: Columns) -> Header | None:
    """With no names to go by, the delimiter is the one that cuts every row into equally many cells."""
    firsts = [row for delimiter in delimiters for row in islice(_peek(head, delimiter), 1)]
    if not firsts or delimiters[0] == "\t":
        return next(iter(firsts), None)
    even = [row for row in firsts if len(row.cells) > 1 and _splits_evenly(head, row.delimiter)]
    if len(even) > 1 and all(row.delimiter != "\t" for row in even):
        problem = f"its cells could be separated by {even[0].delimiter!r} or by {even[1].delimiter!r}"
        fix = f"Say which in a first line, such as sep={even[1].delimiter}"
        raise InputError(columns.name, even[0].line, problem, fix=fix)
    return min(even, key=lambda row: row.delimiter != "\t", default=firsts[0])


def _splits_evenly(head: list[str], delimiter: str) -> bool:
    widths = set()
    try:
        for cells in csv.reader(head, delimiter=delimiter, skipinitialspace=True, strict=True):
            widths |= {len(cells)} if any(map(str.strip, cells)) else set()
    except csv.Error as error:
        if "end of data" not in str(error):  # The last row may be cut off by the end of `head`.
            return False
    return len(widths) == 1


def _first_that_splits(head: list[str], rows: list[Header]) -> Header:
    """A later line is the header, and not a cell's text, only if those below it split the same way."""
    first = min(rows, key=lambda header: header.line)
    split = [
        header
        for header in rows
        if len(header.names) > 1 and (header.line == first.line or _heads_a_table(head, header))
    ]
    return min(split, key=lambda header: (header.line, -len(header.names)), default=first)


def _heads_a_table(head: list[str], header: Header) -> bool:
    # The last row may be cut off by the end of `head`.
    below = [len(row.cells) for row in _peek(head, header.delimiter) if row.line > header.line]
    return set(below[:-1] if len(head) == HEADER_LINES else below) == {len(header.cells)}


def _peek(head: list[str], delimiter: str) -> Iterator[Header]:
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # Reading the body reports it, with its line.
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Header(line, cells, delimiter)
            line = reader.line_num + 1


def _body(records: Iterator[tuple[int, list[str]]], columns: Columns) -> Iterator[Row]:
    line, spelt = next(records)
    names = [cell.strip() for cell in spelt]
    if not columns.layout.header:
        top = [(line, spelt), *islice(records, HEADER_LINES)]
        names = numbered([Header(*row) for row in top], len(spelt), columns)
        records, spelt = chain(top, records), []
    width = max(index for index, name in enumerate(names, 1) if name)
    first_with_width: dict[int, int] = {}
    for line, cells in records:
        if cells == spelt:  # Files joined end to end repeat it.
            continue
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise _ragged(columns, line, len(cells), width)
        # Empty cells past the header are harmless on every row. On a few, they are cells pushed along.
        first_with_width.setdefault(max(len(cells), len(names)), line)
        if len(first_with_width) > 1:
            widest = max(first_with_width)
            raise _ragged(columns, first_with_width[widest], widest, width)
        values = dict(zip(names, cells, strict=False))
        values.pop("", None)  # Such as a data frame's index.
        yield columns.row(line, values)


def _quotes_are_text(path: Path, columns: Columns, header: Header) -> bool:
    """Many TSV files quote nothing. In one, the quotes do not pair up, and each line is a whole row."""

    def lines() -> Iterator[str]:
        return islice(read_lines(path, columns), header.line - 1, None)

    try:
        for _ in csv.reader(lines(), delimiter="\t", strict=True):
            pass
    except csv.Error:
        tabs = {line.count("\t") for line in lines() if line.strip()}
        return len(tabs) == 1 and tabs != {0}
    return False


def _split_at_tabs(lines: Iterable[str], first: int) -> Iterator[tuple[int, list[str]]]:
    return ((line, text.rstrip("\n").split("\t")) for line, text in enumerate(lines, first) if text.strip())


def _records(
    lines: Iterable[str], header: Header, padded: bool, name: str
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


def _ragged(columns: Columns, line: int, cells: int, width: int) -> InputError:
    first = "header" if columns.layout.header else "first row"
    return InputError(
        columns.name,
        line,
        f"this row has {counted(cells, 'cell')}, and the {first} has {width}",
        fix="Give each row one cell for each column, and put double quotes around a cell that holds the "
        "delimiter or a line break. Remove notes, totals and ``` below the table.",
    )
