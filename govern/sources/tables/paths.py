"""Dotted paths into a cell, such as `question.stem` or `messages.0.content`."""

import ast
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

ABSENT: Any = object()
_INDEX = re.compile(r"-?[0-9]{1,9}")
_MAX_LITERAL = 100_000  # Characters. Python's parser needs memory far beyond the size of its input.


def fold(column: str) -> str:
    return unicodedata.normalize("NFKC", column).strip().casefold()


def is_within(path: str, columns: Iterable[str]) -> bool:
    """Whether the path is one of the columns, or leads into one."""
    return any(f"{fold(path)}.".startswith(f"{fold(column)}.") for column in columns)


def reach(cell: Any, path: str) -> Any:
    """The value at the path, or ABSENT. Of a list, a number picks one element and a key goes into each."""
    if isinstance(cell, str):
        cell = structured(cell)
    if isinstance(cell, list):
        step, dot, rest = path.partition(".")
        if not _INDEX.fullmatch(step):
            found = [reach(element, path) for element in cell]
            is_absent = all(value is ABSENT for value in found)
            return ABSENT if is_absent else [None if value is ABSENT else value for value in found]
        if not -len(cell) <= int(step) < len(cell):
            return ABSENT
        return reach(cell[int(step)], rest) if dot else cell[int(step)]
    if not isinstance(cell, dict):
        return ABSENT
    # The longest name comes first, so that a key with a dot in it wins over a path.
    steps = path.split(".")
    for length in range(len(steps), 0, -1):
        if (key := _key(".".join(steps[:length]), cell)) is not None:
            value = reach(cell[key], ".".join(steps[length:])) if steps[length:] else cell[key]
            if value is not ABSENT:
                return value
    return ABSENT


def _key(wanted: str, keys: Collection[str]) -> str | None:
    if wanted in keys:
        return wanted
    alike = [key for key in keys if fold(key) == fold(wanted)]
    return alike[0] if len(alike) == 1 else None


def paths_in(values: Mapping[str, Any], depth: int = 3) -> Iterator[str]:
    """Each column, followed by the paths into its objects."""
    for key, cell in values.items():
        yield key
        inner = structured(cell) if isinstance(cell, str) else cell
        if depth > 1 and isinstance(inner, dict):
            yield from (f"{key}.{path}" for path in paths_in(inner, depth - 1))


def structured(text: str) -> list[Any] | dict[str, Any] | None:
    """The list or object in a CSV cell: JSON, or the Python spelling that a data frame writes."""
    for parse in (json.loads, _python_literal) if text.lstrip().startswith(("[", "{", "(")) else ():
        try:
            if isinstance(value := parse(text), list | dict):
                return value
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _python_literal(text: str) -> Any:
    if len(text) > _MAX_LITERAL:
        return None
    # NumPy prints ['a' 'b'], which Python would read as the one element 'ab'.
    value = ast.literal_eval(text.strip())
    return json.loads(json.dumps(value)) if repr(value) == text.strip() else None
