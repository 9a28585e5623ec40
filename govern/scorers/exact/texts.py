"""Whether two short texts say the same."""

import re
import unicodedata
from collections.abc import Collection

from govern.scorers.exact.numbers import amount_of
from govern.scorers.markup import plain

_ARTICLE = re.compile(r"\b(?:a(?=\W+\w)|an|the)\b", re.IGNORECASE)  # Not the A of "vitamin A".
# The first group is part of a number or a name, and stays: -7, 3.5, 1-2, -x, O- and C#.
_SYMBOL = re.compile(
    r"((?<![\w-])-(?=[$.]?\d|\w\b)|(?<=\d)(?:[-./:;*'&]|,(?!\d{3}\b))(?=\d)|(?<![\w.])\.(?=\d)"
    r"|(?:(?<=\b\w)|(?<=\b[Aa][Bb]))(?:#|-(?![\w-])))|[^\w\s]|_"
)
_HYPHEN = re.compile(r"(?<=[^\W\d])-(?=\w)|(?<=\d)-(?=[^\W\d])")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()


def is_same(given: str, expected: str, ignore: Collection[str]) -> bool:
    if given == expected:
        return True
    if (wanted := amount_of(expected)) and (got := amount_of(given)):
        return wanted.equals(got) and not (wanted.padded or got.padded)
    if not ignore:
        return False
    # An answer such as "A" or "?" must not become the empty text, which any reply like it would equal.
    for kept in ((), ("articles",), ("articles", "punctuation")):
        ignored = [one for one in ignore if one not in kept]
        if reduced := _reduced(expected, ignored):
            if reduced == _reduced(given, ignored):
                return True
            # A hyphen may stand for nothing, as in e-mail, or for a space, as in Jean-Paul.
            spaced = (_reduced(_HYPHEN.sub(" ", text), ignored) for text in (given, expected))
            return "punctuation" in ignored and "-" in given + expected and len(set(spaced)) == 1
    return False


def _reduced(text: str, ignore: Collection[str]) -> str:
    if "case" in ignore:
        text = text.casefold()
    if "punctuation" in ignore:
        text = _SYMBOL.sub(_unless_punctuation, plain(text))
    if "articles" in ignore:
        text = _ARTICLE.sub(" ", text)
    return " ".join(text.split())


def _unless_punctuation(symbol: re.Match[str]) -> str:
    return symbol[0] if symbol[1] or not unicodedata.category(symbol[0]).startswith("P") else ""
