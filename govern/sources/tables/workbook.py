"""Rows of one sheet of a workbook. Each cell is text, as it would be in CSV."""

import datetime
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from govern.sources.tables.header import (
    HEADER_LINES,
    Header,
    candidates,
    check_header,
    numbered,
    with_most_expected,
)
from govern.sources.tables.lines import open_bytes
from govern.sources.tables.ods import Range, merged_in_ods
from govern.sources.tables.row import Columns, MissingColumnError, Row
from govern.support.encoding import HEAD_BYTES, detect_encoding
from govern.support.errors import InputError
from govern.support.wording import shortlist

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_workbook(path: Path, columns: Columns) -> Iterator[Row]:
    try:
        yield from _rows(_cells(path, columns), columns)
    except MissingColumnError as error:
        error.fix += " If the rows are on another sheet, name it in `sheet`." * columns.is_source
        raise


def _rows(sheet: list[list[str]], columns: Columns) -> Iterator[Row]:
    rows = [Header(line, cells) for line, cells in enumerate(sheet, 1)]
    if not (rows := [row for row in rows if row.names]):
        return
    if columns.layout.header:
        header = _find_header(rows, columns)
        check_header(header, columns)
        names = [cell.strip() for cell in header.cells[: _width(header)]]
        rows = [row for row in rows if row.line > header.line and row.cells != header.cells]
    else:
        names = numbered(rows[:HEADER_LINES], max(map(_width, rows)), columns)
    for row in rows:
        if _width(row) > len(names):
            problem = f"this row has a cell in column {_width(row)}, and the header has {len(names)} columns"
            raise InputError(columns.name, row.line, problem, fix="Name that column, or clear the cell.")
        yield columns.row(
            row.line, {name: cell for name, cell in zip(names, row.cells, strict=False) if name}
        )


def _width(row: Header) -> int:
    return max(place for place, cell in enumerate(row.cells, 1) if cell.strip())


def _find_header(rows: list[Header], columns: Columns) -> Header:
    """The header, passing over a title, which is narrower than most of the rows below it."""
    head = rows[:HEADER_LINES]
    usual = sorted(len(row.names) for row in head)[len(head) // 2]
    best = with_most_expected(list(candidates(head, columns)), columns)
    return next((row for row in best if len(row.names) >= usual), best[0])


def _cells(path: Path, columns: Columns) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    name = columns.name
    with open_bytes(path, name) as file:
        data = file.read()
    if not data.startswith(_MAGIC):
        detect_encoding(data[:HEAD_BYTES], name)  # Names a Git LFS pointer.
        fix = "Give it the suffix of its format, such as .csv."
        raise InputError(name, None, "this is not a workbook", fix=fix)
    try:
        if data.startswith(_MAGIC[0]) and not _is_whole_zip(data):
            raise CalamineError
        sheet = _sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), columns)
        if sheet is None:
            return []
        cells = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        merged = _merged_ranges(sheet, data)
    except PasswordError:
        raise InputError(name, None, "this workbook has a password", fix="Save a copy without one.") from None
    except CalamineError:
        problem = "this workbook is damaged, is cut short or has a password"
        raise InputError(name, None, problem, fix="Open it, and save it again without one.") from None
    # A cell that is merged over several rows belongs to each of them.
    for (top, left), (bottom, _) in merged:
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row) and any(row):
                row[left] = cells[top][left]
    return cells


def _is_whole_zip(data: bytes) -> bool:
    """Whether every checksum holds. The library can take a damaged sheet for an empty one."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        return False


def _sheet(book: "CalamineWorkbook", columns: Columns) -> "CalamineSheet | None":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    wanted = columns.layout.sheet
    if wanted in book.sheet_names:
        return _loaded(book, wanted)
    shown = (
        _loaded(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    )
    filled = [sheet for sheet in shown if sheet.height]
    # Beside a table, a sheet of one column holds notes.
    tables = [sheet for sheet in filled if sheet.width > 1 and columns.layout.header] or filled
    if wanted is None and len(tables) <= 1:
        return tables[0] if tables else None
    names = shortlist(repr(sheet.name) for sheet in filled)
    problem = f"there is no sheet {wanted!r}" if wanted else "several sheets hold rows"
    fix = "Set the source's `sheet` to one of" if columns.is_source else "Keep only one of"
    raise InputError(columns.name, None, problem, fix=f"{fix}: {names}.")


def _loaded(book: "CalamineWorkbook", name: str) -> "CalamineSheet":
    """The sheet with its merged cells. They are asked for, since the library will stop loading them."""
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # In an .ods file.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged_ranges(sheet: "CalamineSheet", data: bytes) -> list[Range]:
    from python_calamine import CalamineError, MergedCellsNotSupported

    with suppress(MergedCellsNotSupported):
        if (ranges := sheet.merged_cell_ranges) is not None:
            return ranges
    try:
        return list(merged_in_ods(data, sheet.name)) if data.startswith(_MAGIC[0]) else []
    except ValueError:
        raise CalamineError from None


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3 there.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else f"{cell:.15g}"
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell).replace("\r\n", "\n").replace("\r", "\n")
