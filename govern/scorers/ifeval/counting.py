"""Counts the words and sentences of English text, without a trained tokenizer."""

import re
from itertools import pairwise

_CLOSERS = "\"')]}*”’»"
_OPENERS = "\"'([{*“‘«"
_TITLES = "mr mrs ms dr prof sr jr st mt gen col lt sen rep rev"
_SHORTENED = "vs inc corp co ltd ave ft jan feb aug sep sept oct nov dec"
_ABBREVIATIONS = frozenset(f"{_TITLES} {_SHORTENED}".split())
_INITIALS = re.compile(r"(?:[^\W\d_]\.)+")


def count_words(text: str) -> int:
    """Runs of letters and digits, as IFEval defines words: "don't" is two."""
    return len(re.findall(r"\w+", text))


def count_capital_words(text: str) -> int:
    """A hyphenated word is one word, and must be in capitals throughout."""
    return sum(word.isupper() for word in re.findall(r"\w+(?:[-./]\w+)*", text))


def count_sentences(text: str) -> int:
    """As in IFEval, only punctuation ends a sentence: a line break does not."""
    words = text.split()
    return bool(words) + sum(_ends_sentence(word, following) for word, following in pairwise(words))


def _ends_sentence(word: str, following: str) -> bool:
    word = word.rstrip(_CLOSERS).lstrip(_OPENERS)
    if word.endswith(("!", "?")):
        return True
    if not word.endswith(".") or word.endswith(".."):
        return False
    stem = word[:-1]
    # A number or a small letter may be an ordinal or an initial. Before a capital it is likelier an ending.
    if stem.isdigit() or (len(stem) == 1 and stem.islower()):
        return not following[0].islower()
    return stem.lower() not in _ABBREVIATIONS and not _INITIALS.fullmatch(word)
