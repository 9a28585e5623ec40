"""Runs a user's regular expression on a model's text, within limits: a pattern can take exponential time."""

import math
import re
from functools import cache
from typing import Any, NamedTuple

SECONDS = 1.0  # Of processor time, for one text.
_MOST_REPEATS = 100_000
_INSIDE = r"(?<=[A-Za-z])[A-Za-z]|(?<=\d)\d"
_ENDS_INSIDE = re.compile(rf"{_INSIDE}|(?<=\d)(?:[,/]\d|\.0*[1-9])")
_STARTS_INSIDE = re.compile(rf"{_INSIDE}|(?:(?<=\d[.,/])|(?<=(?<![\w)])[-−]))\d")


@cache
def compile_pattern(pattern: str) -> Any:
    """Raises ValueError with the reason where it cannot be used."""
    import regex  # Unlike `re`, it can be given a time limit.

    # Compiling writes out every required repeat, and nested counts multiply.
    counts = (max(int(count), 1) for count in re.findall(r"\{\s*(\d+)", pattern))
    if math.prod(counts) > _MOST_REPEATS:
        raise ValueError(f"its {{counts}} multiply to more than {_MOST_REPEATS:,}")
    try:
        return regex.compile(pattern)
    except (regex.error, OverflowError, RecursionError, KeyError) as error:  # KeyError: flags that clash.
        raise ValueError(str(error)) from error


def last_match(pattern: str, text: str) -> tuple[str, str]:
    """For version 1 of `exact`: what the last match captured, and all of it. Raises TimeoutError."""
    for match in reversed(list(compile_pattern(pattern).finditer(text, timeout=SECONDS))):
        if whole := match[0].strip():
            captured = next((group for group in match.groups() if group is not None), whole)
            return captured.strip(), whole
    return "", ""


class Capture(NamedTuple):
    """One match of a pattern."""

    groups: list[str]  # Those that matched, less any inside another. With none, the whole match.
    whole: str
    rest: str  # What follows the first group on its line, where the pattern asks for nothing after it.
    is_cut: bool  # Whether the match leaves off inside a word or a number, as with the 3 of 3.5.


def last_capture(pattern: str, text: str) -> Capture | None:
    """Raises TimeoutError."""
    for match in reversed(list(compile_pattern(pattern).finditer(text, timeout=SECONDS))):
        if whole := match[0].strip():
            spans: list[tuple[int, int]] = []
            for start, end in match.regs[1:]:
                if start >= 0 and not any(left <= start and end <= right for left, right in spans):
                    spans.append((start, end))
            spans = spans or [match.span()]
            rest = text[match.end() :].partition("\n")[0] if spans[0][1] == match.end() else ""
            start, end = spans[0]
            is_cut = (start == match.start() and _STARTS_INSIDE.match(text, start)) or (
                end == match.end() and _ENDS_INSIDE.match(text, end)
            )
            return Capture([text[start:end].strip() for start, end in spans], whole, rest, bool(is_cut))
    return None
