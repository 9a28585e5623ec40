"""Runs a user's regular expression on a model's text, within limits: a pattern can take exponential time."""

import math
import re
from functools import cache
from typing import Any

SECONDS = 1.0  # Of processor time, for one text.
_MOST_REPEATS = 100_000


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
    """What the last match captured, and all that it matched. Raises TimeoutError."""
    for match in reversed(list(compile_pattern(pattern).finditer(text, timeout=SECONDS))):
        if whole := match[0].strip():
            captured = next((group for group in match.groups() if group is not None), whole)
            return captured.strip(), whole
    return "", ""
