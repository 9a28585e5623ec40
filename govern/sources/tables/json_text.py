"""JSON with line numbers, limits and no duplicate keys."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from govern.sources.tables.lines import open_bytes
from govern.support.encoding import decode
from govern.support.errors import InputError

MAX_DEPTH = 100
MAX_DOCUMENT_BYTES = 200_000_000

_SPACE = re.compile(r"[ \t\r\n]*")


class _DuplicateKeyError(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _DuplicateKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError(text)
    return number


# NaN and Infinity are not JSON, but Python writes them where a number is lacking.
_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=lambda _: None)


def parse_line(text: str, name: str, line: int) -> Any:
    """The one JSON value in `text`."""
    value, end = _parse(text, len(text) - len(text.lstrip()), name, line)
    if text[end:].strip():
        problem = f"more follows the JSON value, at column {end + 1}"
        raise InputError(name, line, problem, fix="Put one object on each line, with no comma after it.")
    return value


def _parse(text: str, start: int, name: str, line: int) -> tuple[Any, int]:
    """The value that begins at `start`, which is on `line`, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        position = min(error.pos, len(text.rstrip()))
        raise _invalid(text, position, error.msg, name, line + text.count("\n", start, position)) from None
    except _DuplicateKeyError as error:
        raise _duplicate(error.args[0], name, line) from None
    except RecursionError:
        raise _too_deep(name, line) from None
    except ValueError:
        raise InputError(name, line, "a number is too large", fix="Put it in quotes.") from None
    if text.count("[", start, end) + text.count("{", start, end) > MAX_DEPTH and _is_too_deep(value):
        raise _too_deep(name, line)
    return value, end


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, list | dict)
        ]
        if not level:
            return False
    return True


def _too_deep(name: str, line: int) -> InputError:
    return InputError(name, line, f"nested deeper than the limit of {MAX_DEPTH} levels", fix="Flatten it.")


def _duplicate(key: str, name: str, line: int) -> InputError:
    return InputError(name, line, f"the key {key!r} occurs twice in one object", fix="Keep one of them.")


def _invalid(text: str, position: int, reason: str, name: str, line: int) -> InputError:
    ahead = text[position : position + 2].strip()
    if not ahead:
        cause = "it ends before the value does, so it was cut short or split over lines"
    elif ahead.startswith(("//", "/*", "#")):
        cause = "JSON has no comments"
    elif ahead == "``":
        cause = "remove the Markdown fence"
    elif ahead[0] in "'‘’“”":
        cause = "JSON needs straight double quotes"
    elif ahead[0] in "]}" and text[max(0, position - 200) : position].rstrip().endswith(","):
        cause = "JSON allows no comma before a closing bracket"
    else:
        cause = reason[0].lower() + reason[1:].removesuffix(" at").removesuffix(" starting")
    column = position - text.rfind("\n", 0, position)
    return InputError(
        name, line, f"not valid JSON at column {column}: {cause}", fix="Mend it, or export the file again."
    )


class JsonDocument:
    """Walks a JSON file, so that a long list is parsed one element at a time and each has its line."""

    def __init__(self, path: Path, name: str) -> None:
        with open_bytes(path, name) as file:
            too_large = path.stat().st_size > MAX_DOCUMENT_BYTES
            data = b"" if too_large else file.read(MAX_DOCUMENT_BYTES + 1)
        if too_large or len(data) > MAX_DOCUMENT_BYTES:
            raise InputError(
                name,
                None,
                f"one JSON document may be at most {MAX_DOCUMENT_BYTES // 10**6} MB",
                fix="Save it as JSONL, one row to a line (an Inspect log: as .eval), which may be any size.",
            )
        self.name = name
        self.line = 1
        self._text = decode(data, name)
        self._position = 0
        self._advance(0)

    def peek(self) -> str:
        """The next character, or "" at the end."""
        return self._text[self._position : self._position + 1]

    def value(self) -> Any:
        value, end = _parse(self._text, self._position, self.name, self.line)
        self._advance(end)
        return value

    def elements(self) -> Iterator[tuple[int, Any]]:
        """The line and value of each element of the list that comes next."""
        for _ in self._between("[", "]"):
            yield self.line, self.value()

    def members(self) -> Iterator[str]:
        """Each key of the object that comes next. The caller reads its value before asking for another."""
        seen = set()
        for _ in self._between("{", "}"):
            if self.peek() != '"':
                raise self._expected("a key in double quotes")
            key = self.value()
            if key in seen:
                raise _duplicate(key, self.name, self.line)
            seen.add(key)
            self._take(":")
            yield key

    def finish(self) -> None:
        if self.peek():
            raise self._expected("the end of the file")

    def _between(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() != closing:
            yield
            while self.peek() != closing:
                self._take(",")
                yield
        self._take(closing)

    def _take(self, character: str) -> None:
        if self.peek() != character:
            raise self._expected(repr(character))
        self._advance(self._position + 1)

    def _expected(self, what: str) -> InputError:
        return _invalid(self._text, self._position, f"expecting {what}", self.name, self.line)

    def _advance(self, position: int) -> None:
        space = _SPACE.match(self._text, position)
        end = space.end() if space else position
        self.line += self._text.count("\n", self._position, end)
        self._position = end
