"""Counts, lists and guesses in words, as every message gives them."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    """All of them, as prose: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def shortlist(names: Iterable[object], most: int = 12) -> str:
    """The first of what may be many: "a, b and 7 more"."""
    words = [str(name) for name in names]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more if words else "none"


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known name that the word is most likely a slip for."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold().strip(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message: a guess, or nothing."""
    guess = closest(word, known)
    return f"; did you mean `{guess}`?" if guess else ""
