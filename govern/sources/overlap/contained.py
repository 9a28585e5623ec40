"""Finds the texts that occur inside another."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain

from govern.sources.overlap.words import count_words, occurs_in

MIN_WORDS = 8
"""A shorter text can be inside another by chance."""

_Anchor = tuple[str, str, str]


class ContainedIndex:
    """The texts that have not been found yet, each under its rarest three words in a row."""

    def __init__(self, words_of: Mapping[str, list[str]]) -> None:
        counts = Counter(chain.from_iterable(words_of.values()))
        self._texts_of: dict[_Anchor, list[str]] = {}
        for text, words in words_of.items():
            if (len(words) if text.isascii() else count_words(text)) >= MIN_WORDS:
                # In a script without spaces, the first and last word can run on into the text around them.
                anchor = min(
                    _triples(words[1:-1]), key=lambda at: counts[at[0]] * counts[at[1]] * counts[at[2]]
                )
                self._texts_of.setdefault(anchor, []).append(text)
        self._anchors = set(self._texts_of)

    def take(self, whole: str, words: list[str]) -> list[str]:
        """Remove and return the texts that are inside `whole`, which has these words."""
        found = []
        for anchor in self._anchors.intersection(_triples(words)):
            texts = self._texts_of[anchor]
            for text in [text for text in texts if text in whole and occurs_in(text, whole)]:
                texts.remove(text)
                found.append(text)
        return found


def _triples(words: list[str]) -> Iterator[_Anchor]:
    return zip(words, words[1:], words[2:], strict=False)
