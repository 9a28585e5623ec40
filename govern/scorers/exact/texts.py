"""Whether two short texts say the same."""

import re
import unicodedata
from collections.abc import Collection

from govern.scorers.exact.numbers import amount_of
from govern.scorers.markup import plain

_ARTICLE = re.compile(r"\b(?:a|an|the)\b", re.IGNORECASE)
# The first group is a sign, a decimal point or a fraction bar. It is part of its number, and stays.
_SYMBOL = re.compile(r"((?<![\w-])-(?=[$.]?\d)|(?<=\d)[./:](?=\d)|(?<![\w.])\.(?=\d))|[^\w\s]|_")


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
            return reduced == _reduced(given, ignored)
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
