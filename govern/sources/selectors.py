"""Which rows a selector matches. A CSV cell is always text, so 1, 1.0, "1" and true are one value."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from govern.core.format.registry import Scalar, Selector
from govern.sources.tables import as_id
from govern.sources.tables.paths import fold

_TRUTHS = {"true": "1", "false": "0"}


def matches(selector: Selector, values: Mapping[str, Any]) -> bool:
    """Whether every column of the selector holds one of its values."""
    return all(cell_matches(wanted, values.get(column)) for column, wanted in selector.items())


def has_label(selector: Selector, values: Mapping[str, Any]) -> bool:
    """`matches`, where a row that does not match gets the opposite label. So a near miss is refused."""
    if matches(selector, values):
        return True
    if all(cell_matches(_loose(wanted), _loose(values.get(column))) for column, wanted in selector.items()):
        column = next(name for name, wanted in selector.items() if not cell_matches(wanted, values.get(name)))
        raise ValueError(
            f"{column!r} is {values[column]!r}, which is almost the selector's {selector[column]!r}: "
            "spell them alike, or list both in the selector"
        )
    return False


def _loose(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_loose, value))
    return fold(value).rstrip(".") if isinstance(value, str) else value


def cell_matches(wanted: Scalar | list[Scalar], cell: Any) -> bool:
    """A cell that is a list, such as a row's tags, matches if any of its elements does."""
    if isinstance(wanted, list):
        return any(cell_matches(one, cell) for one in wanted)
    if isinstance(cell, list):
        return any(cell_matches(wanted, element) for element in cell)
    found, pattern = cell_text(cell), cell_text(wanted)
    if _TRUTHS.get(found.lower(), found) == _TRUTHS.get(pattern.lower(), pattern):
        return True
    return bool(found) and fnmatchcase(found, pattern)


def cell_text(cell: Any) -> str:
    """One spelling for a value, whichever format it was saved in. Null is blank."""
    if isinstance(cell, bool):
        return str(cell).lower()
    try:
        return as_id(cell)
    except ValueError:
        return "" if cell is None else str(cell).strip()
