"""Rows of Parquet."""

import datetime
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from govern.sources.tables.lines import open_bytes
from govern.sources.tables.row import Columns, Row
from govern.support.encoding import HEAD_BYTES, detect_encoding
from govern.support.errors import InputError, require_extra

_BATCH_ROWS = 1024


def read_parquet(path: Path, columns: Columns) -> Iterator[Row]:
    name = columns.name
    with open_bytes(path, name) as file:
        head = file.read(HEAD_BYTES)
        if not head.startswith(b"PAR1"):
            detect_encoding(head, name)  # Names a Git LFS pointer or a workbook.
            raise InputError(name, None, "this is not Parquet", fix="Give it the suffix of its format.")
        require_extra("data", f"Reading {name}", "pyarrow")
        import pyarrow
        import pyarrow.parquet

        try:
            table = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
            _check_names(table.schema_arrow.names, columns)
            batches = table.iter_batches(_BATCH_ROWS, use_threads=False)
            for number, values in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                yield columns.row(number, _plain(values))
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
            problem = "this Parquet file is damaged or cut short"
            raise InputError(name, None, problem, fix="Copy or export it again.") from None


def _check_names(names: list[str], columns: Columns) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(columns.name, None, f"the column {name!r} occurs twice", fix="Rename one.")
    columns.match(names, None)


def _plain(value: Any) -> Any:
    """The value as JSON would hold it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(element) for element in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)
