"""The texts in a cell of training data."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_STRUCTURED = re.compile(r"""\s*(?:[\[{]\s*)+["']""")
_LABELS = {"role", "from", "type"}
_MAX_PYTHON_LITERAL = 1_000_000  # Its syntax tree can take a hundred times as much memory.


def flatten(value: Any) -> list[str]:
    """The texts of a string, a list of messages, or such a list written out in a string, in order."""
    if isinstance(value, str):
        return (_texts(_parse(value)) if _STRUCTURED.match(value) else []) or [value]
    return _texts(value)


def _parse(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    if len(text) > _MAX_PYTHON_LITERAL:
        return None
    # A data frame saves a list to CSV in Python's notation.
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.literal_eval(text.strip())
    return None


def _texts(value: Any) -> list[str]:
    texts, unread = [], [value]
    while unread:
        value = unread.pop()
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, dict):
            unread += [member for key, member in reversed(value.items()) if not _is_label(key, member)]
        elif isinstance(value, list | tuple):
            unread += reversed(value)
    return texts


def _is_label(key: object, member: object) -> bool:
    return key in _LABELS and isinstance(member, str) and member.isidentifier() and member.isascii()
