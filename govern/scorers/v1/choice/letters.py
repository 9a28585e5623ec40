"""Writes a question with lettered options, and reads the letter that a reply picks."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

LETTERS = ascii_uppercase

_MARKUP = re.compile(r"[*_`$]|\\(?:boxed|textbf|text|mathrm)\b")
# "A" and "I" are words too, so they count only where no word follows.
_LETTER = r"[(\[{\"']{0,2}(?P<letter>[AI](?![^\S\n]*\w)|[B-HJ-Z](?!\w))(?!['’.-]\w)"
_STATED = re.compile(
    rf"(?i:\b(?:answer|(?:correct|best) (?:option|choice))(?: is:?|:)\s*(?:option )?){_LETTER}"
)
_OPENING = re.compile(
    rf"(?i:option )?{_LETTER}(?=[.):\]}}\"']|[^\S\n]*(?:\n|\Z)| [-–] | is (?:the )?correct)"
)
_LISTED = re.compile(r"(?<!\S)\(?([A-Z])(?:[.)](?!\S)|$)", re.MULTILINE)
_ALTERNATIVE = re.compile(r"[.)\]]?(?: ?[,/&]| or\b| and\b)(?: or| and)? ?\(?[A-Z](?![\w']|(?<=I) \w)")


def lettered(question: str, options: Sequence[str]) -> str:
    listing = "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False))
    return f"{question}\n\n{listing}\n\nReply with the letter of the right option only."


def picked(reply: str, options: Sequence[str]) -> str | None:
    """The one option that the reply picks. None where it picks none, or hedges."""
    by_letter = dict(zip(LETTERS, options, strict=False))
    text = _MARKUP.sub("", reply).strip()
    if (alone := text.strip("()[]{}.:\"' ").upper()) in by_letter:
        return by_letter[alone]
    quoted = [option for option in options if _bare(option) == _bare(reply)]
    if len(quoted) == 1:
        return quoted[0]
    # The last statement stands, since a reply may correct itself.
    stated = list(_STATED.finditer(text))
    match = stated[-1] if stated else _OPENING.match(text)
    if match is None or _ALTERNATIVE.match(text, match.end()):
        return None
    # Copying out the options picks none. An answer stated on one line may go on to discuss them.
    others = set(_LISTED.findall(text, match.end())) & (by_letter.keys() - {match["letter"]})
    if others and (not stated or "\n" in match[0]):
        return None
    return by_letter.get(match["letter"])


def _bare(text: str) -> str:
    return text.strip().removesuffix(".").casefold()
