"""Finds the texts whose word Jaccard with another reaches a threshold.

This is prefix filtering. Sort two sets of words from the rarest: if they share k words, the first two that
they share are within the first `size - k + 2` of each. Only texts that meet twice there are compared.
"""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

_SIZE_STEP = math.log(1.2)  # Texts whose sizes are this close share an index.
_SLACK = 1e-9  # Rounding may let in a candidate, but never keep one out.


class _Index(NamedTuple):
    postings: dict[int, set[str]]  # By a word's rank, the texts that have it in their prefix.
    smallest: int  # The fewest words that one of those texts has.


class NearIndex:
    """The texts that nothing has come near yet."""

    def __init__(self, words_of: Mapping[str, list[str]], threshold: float) -> None:
        counts = Counter(chain.from_iterable(map(dict.fromkeys, words_of.values())))
        self._rank = {word: rank for rank, word in enumerate(sorted(counts, key=counts.__getitem__), 1)}
        # Every text ends in this, so that texts which need share only one word still meet twice.
        self._last = len(self._rank) + 1
        self._ranks_of = {
            text: sorted({self._rank[word] for word in words}) for text, words in words_of.items() if words
        }
        self._threshold = threshold
        self._indexes: dict[int, _Index] = {}

    def take(self, words: set[str]) -> list[str]:
        """Remove and return the texts that are near one with these words."""
        size = len(words)
        if not size or not (index := self._index_for(size)).postings:
            return []
        ranks = sorted(filter(None, map(self._rank.get, words)))
        # Words that no text has count as the rarest, and use up the prefix.
        prefix = len(ranks) - self._least_shared(size, index.smallest) + 2
        if prefix < 2:
            return []
        ranks.append(self._last)
        postings = list(filter(None, map(index.postings.get, ranks[:prefix])))
        if len(postings) < 2 or not (candidates := _in_two(postings)):
            return []
        known = set(ranks)
        found = [text for text in candidates if self._is_near(text, known, size)]
        for text in found:
            self._remove(text)
        return found

    def _least_shared(self, size: int, other: float) -> int:
        """The words that a text of this size shares with any near one that has `other` or more."""
        threshold = self._threshold
        return max(1, math.ceil(threshold * max(size, (size + other) / (1 + threshold)) - _SLACK))

    def _is_near(self, text: str, known: set[int], size: int) -> bool:
        ranks = self._ranks_of[text]
        shared = len(known.intersection(ranks))
        return shared / (size + len(ranks) - shared) >= self._threshold

    def _index_for(self, size: int) -> _Index:
        step = int(math.log(size) / _SIZE_STEP)
        if step not in self._indexes:
            self._indexes[step] = self._build(math.exp(step * _SIZE_STEP), math.exp((step + 1) * _SIZE_STEP))
        return self._indexes[step]

    def _build(self, smallest: float, largest: float) -> _Index:
        """The prefixes that matter against a text with a size in this range."""
        postings: dict[int, set[str]] = {}
        sizes = set()
        for text, ranks in self._ranks_of.items():
            size = len(ranks)
            if self._threshold * smallest - _SLACK <= size <= largest / self._threshold + _SLACK:
                sizes.add(size)
                for rank in [*ranks, self._last][: size - self._least_shared(size, smallest) + 2]:
                    postings.setdefault(rank, set()).add(text)
        return _Index(postings, min(sizes, default=0))

    def _remove(self, text: str) -> None:
        # Without this, a pool made from one template would take quadratic time.
        ranks = [*self._ranks_of.pop(text), self._last]
        for index in self._indexes.values():
            for posting in filter(None, map(index.postings.get, ranks)):
                posting.discard(text)


def _in_two(postings: list[set[str]]) -> set[str]:
    """The texts that are in two or more of the sets. The longest is never walked."""
    postings.sort(key=len)
    longest = postings.pop()
    once: set[str] = set()
    twice: set[str] = set()
    for posting in postings:
        if not once.isdisjoint(posting):
            twice |= once & posting
        once |= posting
    return twice | (once & longest)
