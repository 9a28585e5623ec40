"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from govern.support.terminal import printable

_MARKUP = re.compile(
    r"""[!"#$&*<>@\[\\\]^_`{|}~]"""
    r"|:(?=\S)|(?<=www)\."  # Addresses and emoji codes.
    r"|^[-+=:]|(?<=\d)[.)](?=\s|$)|(?<=[-+=])[-+=]",  # Lists, rules and headings.
    re.IGNORECASE | re.MULTILINE,
)


def escaped(text: str) -> str:
    """The text on one line, with every character that Markdown, HTML or Jinja could act on as an entity."""
    lines = (
        _MARKUP.sub(lambda match: f"&#{ord(match[0])};", line.strip()) for line in printable(text).split("\n")
    )
    return "<br>".join(lines)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *rows))
