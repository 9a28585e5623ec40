"""Values as the rows of a data frame, or the cells of a spreadsheet."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_FORMULA = re.compile(r"\t|\s*[-=+@＝＋－＠]")


def without_formula(cell: str) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def flat_rows(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Every row gets the same columns, and None where it has no value. A nested key becomes OUTER.INNER."""
    flat = [dict(_cells(row, "")) for row in rows]
    columns = dict.fromkeys(column for row in flat for column in row)
    return [{column: row.get(column) for column in columns} for row in flat]


def _cells(row: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, Mapping):
            yield from _cells(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            yield prefix + key, "; ".join(part if isinstance(part, str) else _json(part) for part in value)
        else:
            yield prefix + key, value


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
