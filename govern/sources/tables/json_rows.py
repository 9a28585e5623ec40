"""Rows of JSONL and JSON. The two are often saved under each other's suffix, so the content decides."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from govern.sources.tables.header import NoHeaderError
from govern.sources.tables.json_text import JsonDocument, parse_line
from govern.sources.tables.lines import first_text, read_lines
from govern.sources.tables.paths import fold
from govern.sources.tables.row import Columns, Row
from govern.support.errors import InputError

_Located = Iterator[tuple[int, Any]]


def read_jsonl(path: Path, columns: Columns) -> Iterator[Row]:
    start = first_text(path, columns.name)
    indented = start.splitlines()[:1] == ["{"]
    is_document = indented or (start[:1] == "[" and not _has_lines(path, columns))
    return _rows(_document(path, columns) if is_document else _lines(path, columns), columns)


def read_json(path: Path, columns: Columns) -> Iterator[Row]:
    return _rows(_lines(path, columns) if _has_lines(path, columns) else _document(path, columns), columns)


def _rows(values: _Located, columns: Columns) -> Iterator[Row]:
    for line, value in values:
        if isinstance(value, dict) != columns.layout.header:
            raise _wrong_shape(columns, line)
        if not columns.layout.header:
            cells = value if isinstance(value, list) else [value]
            value = {str(number): cell for number, cell in enumerate(cells, 1)}
        yield columns.row(line, value)


def _wrong_shape(columns: Columns, line: int) -> InputError:
    if not columns.layout.header:
        fix = "Remove `header: false`, and use those names in `fields`."
        return InputError(columns.name, line, "this row names its values", fix=fix)
    fix = 'Name each value, as in {"id": "q1", "prompt": "..."}.'
    return NoHeaderError(columns, line, "", "a row must be a JSON object", fix)


def _lines(path: Path, columns: Columns) -> _Located:
    for line, text in enumerate(read_lines(path, columns), 1):
        if text and not text.isspace():
            yield line, parse_line(text, columns.name, line)


def _has_lines(path: Path, columns: Columns) -> bool:
    """Whether the file begins with a whole object or list on one line, and goes on."""
    if not first_text(path, columns.name).startswith(("{", "[")):
        return False
    try:
        texts = list(islice((text for text in read_lines(path, columns) if text.strip()), 2))
        return len(texts) == 2 and isinstance(parse_line(texts[0], columns.name, 1), dict | list)
    except InputError:
        return False  # Reading it as a document reports any real fault.


def _document(path: Path, columns: Columns) -> _Located:
    document = JsonDocument(path, columns.name)
    if document.peek() == "[":
        yield from document.elements()
        document.finish()
    elif document.peek() == "{":
        yield from _objects(document, columns)
    elif document.peek():
        yield document.line, document.value()


def _objects(document: JsonDocument, columns: Columns) -> _Located:
    """Indented objects one after another, or the rows inside one such as {"version": 1, "data": [...]}."""
    line, first, tables = document.line, {}, {}
    for key in document.members():
        if document.peek() == "[":
            elements = list(document.elements())
            first[key] = [value for _, value in elements]
            if elements and isinstance(elements[0][1], dict) == columns.layout.header:
                tables[key] = elements
        else:
            first[key] = document.value()
    is_row = bool(columns.expect) and columns.count_in(first) == len(columns.expect)
    if (
        not document.peek()
        and columns.layout.header
        and (rows := _by_column(first) or ([] if is_row else _by_key(first)))
    ):
        yield from ((line, row) for row in rows)
    elif document.peek() or is_row or not tables:
        yield line, first
        while document.peek():
            yield document.line, document.value()
    elif len(tables) == 1:
        yield from tables.popitem()[1]
    else:
        problem = f"the rows could be under any of the keys {', '.join(map(repr, tables))}"
        raise InputError(columns.name, line, problem, fix="Save the one list that you mean as its own file.")


def _by_column(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a data frame that was saved as {column: cells}, in a list or by their numbers."""
    cells = [dict(enumerate(one)) if isinstance(one, list) else one for one in columns.values()]
    if not cells or not all(isinstance(one, dict) and one.keys() == cells[0].keys() for one in cells):
        return []
    is_numbered = len(cells[0]) > 1 and all(str(key).isdecimal() for key in cells[0])
    has_text = any(isinstance(cell, str) for one in cells for cell in one.values())
    # A list of objects beside the texts is a conversation, or the rows themselves.
    has_rows = any(isinstance(one, list) and one and isinstance(one[0], dict) for one in columns.values())
    if not is_numbered or not has_text or has_rows:
        return []
    return [{name: one[key] for name, one in zip(columns, cells, strict=True)} for key in cells[0]]


def _by_key(members: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of {id: row}. Each takes its key as its `id`, unless it has one."""
    rows = list(members.values())
    if len(rows) < 2 or not all(isinstance(row, dict) and row.keys() & rows[0].keys() for row in rows):
        return []
    return [row if "id" in map(fold, row) else {"id": key, **row} for key, row in members.items()]
