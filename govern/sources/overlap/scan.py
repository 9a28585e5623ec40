"""Compares a pool with another, or with a stream of training rows."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

from govern.sources.overlap.cells import flatten
from govern.sources.overlap.contained import ContainedIndex
from govern.sources.overlap.near import NearIndex
from govern.sources.overlap.words import normalise, split_words


class Matches(NamedTuple):
    """Ids of the first side, each with the first id that it matches. No id is in two of them."""

    equal: dict[str, str]
    contained: dict[str, str]
    near: dict[str, str]


def compare_pools(a: Mapping[str, str], b: Mapping[str, str], near: float) -> Matches:
    """The texts of `a` that are equal to one of `b`, or have a word Jaccard of at least `near` with one."""
    search = _Search(a, near, containment=False)
    for other, text in b.items():
        search.compare(other, [text])
    return search.matches()


def scan_training(items: Mapping[str, str], rows: Iterable[tuple[str, Any]], near: float) -> Matches:
    """The items that are equal to, inside or near a row or one of its messages. No row is kept in memory."""
    search = _Search(items, near, containment=True)
    for row, cell in rows:
        texts = flatten(cell)
        search.compare(row, texts)
        if isinstance(cell, str) and texts != [cell]:  # An item may itself be JSON.
            search.compare(row, [cell])
    return search.matches()


class _Search:
    def __init__(self, items: Mapping[str, str], near: float, *, containment: bool) -> None:
        self._text_of = {item: normalise(text) for item, text in items.items()}
        spelling: dict[str, str] = {}  # One string for each word, however many texts have it.
        words_of = {
            text: [spelling.setdefault(word, word) for word in split_words(text)]
            for text in self._text_of.values()
        }
        self._unequalled = set(words_of)
        self._contained = ContainedIndex(words_of) if containment else None
        self._near = NearIndex(words_of, near)
        self._by_text = Matches({}, {}, {})

    def compare(self, other: str, texts: list[str]) -> None:
        """Look at each text of one row, and at all of them joined, as an item's messages are."""
        parts = [(text, split_words(text)) for text in map(normalise, texts) if text]
        if len(parts) > 1:
            joined, words_of_each = zip(*parts, strict=True)
            parts.append((" ".join(joined), list(chain.from_iterable(words_of_each))))
        for text, words in parts:
            if text in self._unequalled:
                self._unequalled.remove(text)
                self._by_text.equal[text] = other
            for found in self._near.take(set(words)):
                self._by_text.near[found] = other
        if parts and self._contained:
            for found in self._contained.take(*parts[-1]):
                self._by_text.contained[found] = other

    def matches(self) -> Matches:
        matches = Matches({}, {}, {})
        for item, text in self._text_of.items():
            for by_id, by_text in zip(matches, self._by_text, strict=True):
                if text in by_text:
                    by_id[item] = by_text[text]
                    break
        return matches
