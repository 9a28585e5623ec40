"""The form in which texts are compared, and their words."""

import re
import unicodedata
from collections.abc import Callable

_HAN_AND_KANA = "\u3005\u3040-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_THAI_LAO_BURMESE_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = re.compile(f"([{_HAN_AND_KANA}]+)|[{_THAI_LAO_BURMESE_KHMER}]+")
# Soft hyphens, zero-width and direction marks, and variation selectors.
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_CURLY_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}


class _Translation(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __init__(self, translate: Callable[[str], str]) -> None:
        self._translate = translate

    def __missing__(self, code: int) -> str:
        self[code] = self._translate(chr(code))
        return self[code]


def _is_in_word(character: str) -> bool:
    # Unlike \w, this keeps the vowel signs of Hindi or Thai with their letters.
    return character.isalnum() or character == "_" or unicodedata.category(character)[0] == "M"


_BLANK_PUNCTUATION = _Translation(lambda character: character if _is_in_word(character) else " ")
_BLANK_ASCII_PUNCTUATION = bytes(code if _is_in_word(chr(code)) else 32 for code in range(256))


def normalise(text: str) -> str:
    """The text without differences of Unicode form, case, whitespace or the style of quotes."""
    if text.isascii():
        return " ".join(text.lower().split())
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    text = unicodedata.normalize("NFKC", text.casefold())  # Folding can undo the form.
    for curly, straight in _CURLY_QUOTES.items():
        text = text.replace(curly, straight)
    return " ".join(text.split())


def split_words(normalised: str) -> list[str]:
    """The words in order. In a script without spaces, each short run of characters stands for one."""
    if normalised.isascii():
        return normalised.encode().translate(_BLANK_ASCII_PUNCTUATION).decode().split()
    return _UNSPACED.sub(_overlapping_runs, normalised.translate(_BLANK_PUNCTUATION)).split()


def _overlapping_runs(match: re.Match[str]) -> str:
    text, size = match[0], 2 if match[1] else 3
    runs = [text[start : start + size] for start in range(len(text) - size + 1)]
    return f" {' '.join(runs) or text} "


def count_words(normalised: str) -> float:
    """How many words there are, at 1.5 characters to a Chinese word and 4 to a Thai one."""
    text = normalised.translate(_BLANK_PUNCTUATION)
    han = other = 0
    for match in _UNSPACED.finditer(text):
        han += len(match[1] or "")
        other += 0 if match[1] else len(match[0])
    return len(_UNSPACED.sub(" ", text).split()) + han / 1.5 + other / 4


def occurs_in(part: str, whole: str) -> bool:
    """Whether `part` is in `whole` without cutting a word: "3 plus 4" is not in "3 plus 41"."""
    start = whole.find(part)
    while start >= 0:
        if not _cuts_a_word(whole, start) and not _cuts_a_word(whole, start + len(part)):
            return True
        start = whole.find(part, start + 1)
    return False


def _cuts_a_word(text: str, position: int) -> bool:
    pair = text[position - 1 : position + 1] if position else ""
    return len(pair) == 2 and all(map(_is_in_word, pair)) and not _UNSPACED.search(pair)
