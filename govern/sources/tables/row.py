"""A row, and how a file's column names are matched with the caller's."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from govern.sources.tables.paths import ABSENT, fold, is_within, paths_in, reach
from govern.support.errors import InputError
from govern.support.wording import closest, shortlist

_MOST_REMEMBERED = 1000


class Row(NamedTuple):
    line: int  # Where the row begins. In Parquet, its number from 1.
    values: dict[str, Any]


class Layout(NamedTuple):
    """What a source's entry says about its files."""

    header: bool = True
    sheet: str | None = None
    encoding: str | None = None


class MissingColumnError(InputError):
    def __init__(self, file: str, line: int | None, column: str, found: Sequence[str]) -> None:
        guess = closest(column, found)
        # Cut short, since in a file with no header these are cells of text.
        known = shortlist(repr(name if len(name) <= 24 else f"{name[:16]}...") for name in found)
        problem = f"there is no column {column!r}" + (f"; did you mean {guess!r}?" if guess else "")
        super().__init__(file, line, problem, fix=f"Add it, or use one of these columns: {known}.")
        self.column = column


class Columns:
    """The columns that a caller asked for in the file called `name`.

    `layout` is None for a file that is no source, so that no advice names a key which it cannot have.
    """

    def __init__(
        self,
        name: str,
        expect: Collection[str],
        optional: Collection[str],
        *,
        in_every_row: bool = True,
        layout: Layout | None = None,
    ) -> None:
        self.name = name
        self.expect = list(expect)
        self.is_source, self.layout = layout is not None, layout or Layout()
        self._in_every_row = in_every_row
        self._wanted = list(dict.fromkeys([*expect, *optional]))
        self._paths = [column for column in self._wanted if "." in column and in_every_row]
        self._renames: dict[tuple[str, ...], dict[str, str]] = {}

    def count_in(self, found: Collection[str]) -> int:
        """How many of the expected columns are among `found`, or could be inside one."""
        return sum(is_within(column, found) for column in self.expect)

    def row(self, line: int, values: dict[str, Any]) -> Row:
        """The row with the caller's spelling of each column, and a column for each dotted path."""
        found = tuple(values)
        renames = self._renames.get(found)
        if renames is None:
            renames = self.match(found, line, strict=False)
            self._require(line, values, [name for name in self.expect if name not in self._paths], renames)
            if len(self._renames) < _MOST_REMEMBERED:
                self._renames[found] = renames
        if renames:
            respelt = {wanted: values[column] for wanted, column in renames.items()}
            for column in renames.values():
                if column not in self._wanted:
                    values.pop(column, None)
            values.update(respelt)
        if self._paths:
            reached = {path: reach(values, path) for path in self._paths}
            values.update({path: cell for path, cell in reached.items() if cell is not ABSENT})
            self._require(line, values, self.expect, ())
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
            elif strict and wanted in self.expect and not is_within(wanted, found):
                raise MissingColumnError(self.name, line, wanted, found)
        return renames

    def _require(self, line: int, values: dict[str, Any], needed: list[str], also: Collection[str]) -> None:
        for column in needed if self._in_every_row else ():
            if column not in values and column not in also:
                raise MissingColumnError(self.name, line, column, list(dict.fromkeys(paths_in(values))))
