"""A row, and how a file's column names are matched with the caller's."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from govern.support.errors import InputError
from govern.support.wording import closest, shortlist

_MOST_REMEMBERED = 1000


class Row(NamedTuple):
    line: int  # Where the row begins. In Parquet, its number from 1.
    values: dict[str, Any]


def fold(column: str) -> str:
    return unicodedata.normalize("NFKC", column).strip().casefold()


class MissingColumnError(InputError):
    def __init__(self, file: str, line: int | None, column: str, found: Sequence[str]) -> None:
        guess = closest(column, found)
        # Cut short, since in a file with no header these are cells of text.
        known = shortlist(repr(name if len(name) <= 24 else f"{name[:16]}...") for name in found)
        problem = f"there is no column {column!r}" + (f"; did you mean {guess!r}?" if guess else "")
        super().__init__(file, line, problem, fix=f"Add it, or use one of these columns: {known}.")
        self.column = column


class Columns:
    """The columns that a caller asked for in the file called `name`."""

    def __init__(
        self, name: str, expect: Collection[str], optional: Collection[str], *, in_every_row: bool = True
    ) -> None:
        self.name = name
        self.expect = list(expect)
        self._in_every_row = in_every_row
        self._wanted = list(dict.fromkeys([*expect, *optional]))
        self._renames: dict[tuple[str, ...], dict[str, str]] = {}

    def count_in(self, found: Iterable[str]) -> int:
        """How many of the expected columns are among `found`."""
        folded = set(map(fold, found))
        return sum(fold(column) in folded for column in self.expect)

    def row(self, line: int, values: dict[str, Any]) -> Row:
        """The row with the caller's spelling of each column."""
        found = tuple(values)
        renames = self._renames.get(found)
        if renames is None:
            renames = self.match(found, line, strict=self._in_every_row)
            if len(self._renames) < _MOST_REMEMBERED:
                self._renames[found] = renames
        if renames:
            respelt = {wanted: values[column] for wanted, column in renames.items()}
            for column in renames.values():
                if column not in self._wanted:
                    values.pop(column, None)
            values.update(respelt)
        return Row(line, values)

    def match(self, found: Sequence[str], line: int | None, *, strict: bool = True) -> dict[str, str]:
        """The file's spelling of each wanted column that it spells otherwise."""
        renames = {}
        for wanted in self._wanted:
            if wanted in found:
                continue
            alike = [column for column in found if fold(column) == fold(wanted)]
            if len(alike) > 1:
                problem = f"the columns {alike[0]!r} and {alike[1]!r} could both be {wanted!r}"
                raise InputError(self.name, line, problem, fix="Rename one of them.")
            if alike:
                renames[wanted] = alike[0]
            elif strict and wanted in self.expect:
                raise MissingColumnError(self.name, line, wanted, found)
        return renames
