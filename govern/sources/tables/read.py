"""Picks the reader for a file."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path, PurePath

from govern.sources.tables.delimited import read_delimited
from govern.sources.tables.json_rows import read_json, read_jsonl
from govern.sources.tables.parquet import read_parquet
from govern.sources.tables.row import Columns, Row
from govern.support.errors import InputError

_READERS: dict[str, Callable[[Path, Columns], Iterator[Row]]] = {
    "jsonl": read_jsonl,
    "ndjson": read_jsonl,
    "json": read_json,
    "csv": partial(read_delimited, usual=","),
    "tsv": partial(read_delimited, usual="\t"),
    "parquet": read_parquet,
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
) -> Iterator[Row]:
    """Stream the rows of the file at `path`, which errors call `name`.

    The format is `kind`, or else the suffix of `name`. Every row must have the columns in `expect`. Those
    and the `optional` ones are matched whatever their case and surrounding spaces, and come back under the
    caller's spelling. Other columns keep the file's. Without `in_every_row`, only a header must have them.
    """
    kind = kind or table_format(name)
    if kind is None:
        raise InputError(
            name,
            None,
            "the name does not end in .jsonl, .json, .csv, .tsv or .parquet",
            fix="Save it in one of those formats (from a spreadsheet, 'CSV UTF-8'), under that suffix.",
        )
    return _READERS[kind](path, Columns(name, expect, optional, in_every_row=in_every_row))
