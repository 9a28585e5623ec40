"""Finds the questions that lose their meaning when their options are shuffled.

A false alarm only leaves one question in its published order, so the patterns are generous.
"""

import re
from collections.abc import Sequence
from string import ascii_lowercase, digits, punctuation

from govern.scorers.markup import plain

_CAPITAL = r"(?<![A-Za-z0-9.'-])[A-J](?![A-Za-z0-9'-])"
_NAMED = r"(?:option|choice|answer|alternative|response)s? \(?"
_SPACED = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))

# Each pattern is tried only where the options hold one of its words, which is far quicker.
_PATTERNS = {
    "above below": r"(?i)(?:of|the|listed|mentioned|given|options?|choices?|answers?|statements?|all|none"
    r"|both|as) (?:above|below)\b(?! (?:the |an? )?(?:\d|average|normal))",
    "these those them": r"(?i)of th\w+(?: (?:options|choices|answers|statements|is|are|apply)\b|\W*$)",
    "both neither all none": r"(?i)^(?:both|neither|all|none)(?:\W*$| (?:\w+ ){0,3}(?:correct|true|false"
    r"|options|choices|answers|listed|mentioned)\b)|\b(?:both|neither) \(?\w\)? ",
    "former latter preceding previous foregoing aforementioned": r"(?i)aforementioned|the \w+\W*$",
    "first second third last previous preceding next other others": r"(?i)(?:first|second|third|last"
    r"|previous|preceding|next|other) (?:(?:two|three)\b|option|choice|answer)|the others\W*$",
    "oben obigen obige genannten anteriores dessus precedenti acima bovenstaande": "",
    " ".join(ascii_lowercase[:10]): rf"{_CAPITAL}.{{1,8}}?{_CAPITAL}|^\(?[A-Ja-j](?:[.):](?!\w\.)|$)"
    rf"|\([A-Ja-e]\)|(?:[Oo]nly|[Nn]ot|as|than|except|but) {_CAPITAL}|^[A-J] (?:only|alone|is|and|but)\b"
    rf"|\b[a-e]\)?(?: and | or | ?& ?|, ?)\(?[b-f]\b|(?i:{_NAMED})[A-Jb-h]\b",
    " ".join(digits): rf"\A\(?1[.):] .*\n\(?2[.):] |(?i:{_NAMED})\d\b"
    r"|^\(?\d\)?(?:, ?\(?\d\)?)*,? (?:and|&) \(?\d\)?(?: only)?\.?$",
}
_WORDS = {frozenset(words.encode().split()): f"(?m){pattern}" for words, pattern in _PATTERNS.items()}
_ALL_WORDS = frozenset().union(*_WORDS)
_IN_OTHER_SCRIPTS = re.compile(r"précédent|перечисленн|以上|上述|上記|上记|위의|أعلاه|ما سبق|उपरोक्त|उपर्युक्त")
_LONE_CAPITAL = re.compile(r"[A-J](?![a-z])")
_IN_QUESTION = re.compile(rf"(?i:{_NAMED})[A-J]\b|(?<!\S)\(?A[.):] .{{0,500}}?(?<!\S)\(?B[.):] ", re.DOTALL)


def depends_on_order(question: str, options: Sequence[str]) -> bool:
    """Whether an option refers to others, or the options or the question already give them letters."""
    text = "\n".join(options)
    if not text.isascii():
        text = plain(text)
        if _IN_OTHER_SCRIPTS.search(text):
            return True
    words = text.encode("ascii", "replace").lower().translate(_SPACED).split()
    found = _ALL_WORDS.intersection(words)
    if found and any(re.search(pattern, text) for cues, pattern in _WORDS.items() if cues & found):
        return True
    return bool(_LONE_CAPITAL.search(question) and _IN_QUESTION.search(question))
