"""What counts as saying nothing."""

from unicodedata import category

# Spaces, controls, format characters, surrogates, private use, and marks with no letter to sit on.
_UNSEEN = frozenset({"Zs", "Zl", "Zp", "Cc", "Cf", "Cs", "Co", "Mn"})
_FILLERS = "\u115f\u1160\u2800\u3164\uffa0"  # Letters and symbols that are drawn as nothing.


def is_blank(text: str) -> bool:
    """Whether nothing would show: a zero-width space or a control character is no answer."""
    return all(category(character) in _UNSEEN or character in _FILLERS for character in text)
