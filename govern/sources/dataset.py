"""The rows of a dataset's files, each with the place that an error should name."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from govern.sources.tables import read_rows
from govern.sources.tables.row import Columns
from govern.spec.registry import Source
from govern.support.errors import InputError


class Record(NamedTuple):
    file: str
    line: int
    values: dict[str, Any]


def stream(
    source: Source, files: Mapping[str, Path], expect: Collection[str], optional: Collection[str] = ()
) -> Iterator[Record]:
    for file in sorted(files):
        shown = source.path or f"{source.hub}/{file}"
        for line, values in read_rows(files[file], name=shown, expect=expect, optional=optional):
            yield Record(shown, line, values)


def respelt(records: list[Record], expect: Collection[str], sparse: Collection[str] = ()) -> list[Record]:
    """The rows under the caller's column names. All have those in `expect`, and some each in `sparse`."""
    columns = {file: Columns(file, expect, sparse) for file in {record.file for record in records}}
    found = [Record(file, *columns[file].row(line, dict(values))) for file, line, values in records]
    for column in sparse:
        if found and not any(column in record.values for record in found):
            Columns(found[0].file, [column], ()).match(list(found[0].values), None)
    return found


def refusal(record: Record, problem: str) -> InputError:
    return InputError(
        record.file,
        record.line,
        f"this row cannot be used: {problem}",
        fix="Correct the row or the endpoint's `fields`, or leave the row out with `exclude`.",
    )
