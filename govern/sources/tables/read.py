"""Picks the reader for a file."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path, PurePath

from govern.sources.tables.delimited import read_delimited
from govern.sources.tables.json_rows import read_json, read_jsonl
from govern.sources.tables.parquet import read_parquet
from govern.sources.tables.row import Columns, Layout, Row
from govern.sources.tables.workbook import read_workbook
from govern.support.errors import InputError

WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
_READERS: dict[str, Callable[[Path, Columns], Iterator[Row]]] = {
    "jsonl": read_jsonl,
    "ndjson": read_jsonl,
    "json": read_json,
    "csv": partial(read_delimited, usual=","),
    "tsv": partial(read_delimited, usual="\t"),
    "parquet": read_parquet,
    **dict.fromkeys(WORKBOOKS, read_workbook),
}


def table_format(name: str) -> str | None:
    """The format that a file's name declares, or None if it is not that of a table."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix[1:]
    return suffix if suffix in _READERS else None


def read_rows(
    path: Path,
    *,
    name: str,
    expect: Collection[str] = (),
    optional: Collection[str] = (),
    kind: str | None = None,
    in_every_row: bool = True,
    layout: Layout | None = None,
) -> Iterator[Row]:
    """Stream the rows of the file at `path`, which errors call `name`.

    The format is `kind`, or else the suffix of `name`. Every row must have the columns in `expect`. Those
    and the `optional` ones are matched whatever their case and surrounding spaces, and come back under the
    caller's spelling. Other columns keep the file's. Without `in_every_row`, only a header must have them,
    and dotted paths are not followed. A source gives its `layout`.
    """
    kind = kind or table_format(name)
    if kind is None:
        raise InputError(
            name,
            None,
            "the name does not end in .jsonl, .json, .csv, .tsv, .parquet, .xlsx, .xls or .ods",
            fix="Save it in one of those formats, under that suffix.",
        )
    columns = Columns(name, expect, optional, in_every_row=in_every_row, layout=layout)
    _check_layout(name, kind, columns.layout)
    return _READERS[kind](path, columns)


def _check_layout(name: str, kind: str, layout: Layout) -> None:
    is_idle = {
        "header": not layout.header and kind == "parquet",
        "sheet": layout.sheet and kind not in WORKBOOKS,
        "encoding": layout.encoding and kind not in ("csv", "tsv"),
    }
    if key := next(filter(is_idle.get, is_idle), None):
        raise InputError(name, None, f"`{key}` does not apply to .{kind}", fix="Remove it from the source.")
