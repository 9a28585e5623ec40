"""The per-item scores beside a result: ids, digests and numbers, never text."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from govern.core.errors import BreachError
from govern.core.format.base import Finish

_STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
_CALIBRATION_START = b'{"calibration":'
_Tokens = Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=2, max_length=2)]


@with_config(_STRICT)
class ItemRow(TypedDict):
    """One response's scores."""

    arm: Annotated[str, Field(description="The arm that answered.")]
    endpoint: Annotated[str, Field(description="The task that the item belongs to.")]
    id: Annotated[str, Field(description="The item.")]
    template: NotRequired[Annotated[str, Field(description="The wording that it was asked in.")]]
    repeat: Annotated[int, Field(description="Which repeat, from 1.")]
    response: Annotated[str | None, Field(description="The SHA-256 of the raw response; null if missing.")]
    finish: Annotated[Finish, Field(description="Why the response ended.")]
    length: NotRequired[Annotated[int, Field(ge=0, description="The characters scored; 0 if blank.")]]
    scores: Annotated[dict[str, float | None], Field(description="Each metric's score; null if unclear.")]
    totals: NotRequired[Annotated[dict[str, float], Field(description="Each pooled metric's denominator.")]]
    unread: NotRequired[Annotated[Literal[True], Field(description="The scorer found no answer in it.")]]
    unread_by: NotRequired[
        Annotated[
            list[str], Field(description="The metrics that found no answer in it, if only some did not.")
        ]
    ]
    grades: NotRequired[
        Annotated[
            list[Annotated[int, Field(ge=0)]],
            Field(description="Each rater's grade, if it is on the sheet: 1 or 0, or the criteria met."),
        ]
    ]
    tokens: NotRequired[Annotated[_Tokens, Field(description="Its input and output token counts.")]]
    reused: NotRequired[
        Annotated[str, Field(description="The earlier run of the gate that it is taken from.")]
    ]


def is_unread(row: ItemRow, metric: str) -> bool:
    """Whether this metric's scorer found no answer in the response."""
    return "unread" in row or metric in row.get("unread_by", ())


@with_config(_STRICT)
class CalibrationRow(TypedDict):
    """A scorer's verdict on one labelled example."""

    calibration: Annotated[str, Field(description="The endpoint whose scorer was measured.")]
    id: Annotated[str, Field(description="The example.")]
    label: Annotated[bool, Field(description="Its label.")]
    prediction: Annotated[bool | None, Field(description="The scorer's label; null if unclear.")]
    tie: NotRequired[Annotated[Literal[True], Field(description="It is unclear because the pair tied.")]]


@dataclass(frozen=True)
class Rows:
    calibration: list[CalibrationRow]
    items: list[ItemRow]


def encode_rows(rows: Iterable[CalibrationRow | ItemRow]) -> bytes:
    encoder = json.JSONEncoder(separators=(",", ":"), allow_nan=False)
    return "".join(encoder.encode(row) + "\n" for row in rows).encode()


def split_rows(data: bytes, largest: int) -> list[bytes]:
    """The rows as files of at most `largest` bytes, cut between lines."""
    parts, start = [], 0
    while len(data) - start > largest:
        end = data.rindex(b"\n", start, start + largest) + 1
        parts.append(data[start:end])
        start = end
    return [*parts, data[start:]]


def parse_rows(data: bytes) -> Rows:
    calibration: list[CalibrationRow] = []
    items: list[ItemRow] = []
    parse_calibration, parse_item = (adapter.validator.validate_json for adapter in _adapters())
    try:
        for line in data.splitlines():
            if items or not line.startswith(_CALIBRATION_START):
                items.append(parse_item(line))
            else:
                calibration.append(parse_calibration(line))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the row"
        line_number = len(calibration) + len(items) + 1
        raise BreachError("wrong-items", f"{where}: {first['msg']}", line=line_number) from None
    return Rows(calibration, items)


@cache
def _adapters() -> tuple[TypeAdapter[CalibrationRow], TypeAdapter[ItemRow]]:
    return TypeAdapter(CalibrationRow), TypeAdapter(ItemRow)
