"""Writing text so that a spreadsheet keeps it, and recognising it when it comes back."""

import re
import unicodedata

from govern.support.tables import without_formula

_MOST_CHARACTERS = 16_000  # Excel keeps 32,767 in a cell, and counts some characters twice.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,10}")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_VALUE = re.compile(rf"\s*(true|false)\s*|(?=.*\d)([\W\d]|{_MONTH}|[ap]m|[et])+", re.IGNORECASE | re.DOTALL)
_LONGEST_VALUE = 40
_IGNORED = re.compile(r"[\s']|_x000D_", re.ASCII)  # A workbook may spell a carriage return that way.


def pieces(text: str) -> list[str]:
    """The text in as many cells as it needs, so that a rater sees its end too."""
    text = _UNWRITABLE.sub("\ufffd", text)
    return [text[start : start + _MOST_CHARACTERS] for start in range(0, len(text), _MOST_CHARACTERS)]


def as_text(cell: str) -> str:
    """The cell, after an apostrophe if a spreadsheet would read it as a formula, a date or a number."""
    is_value = len(cell) <= _LONGEST_VALUE and _VALUE.fullmatch(cell) and not _WHOLE_NUMBER.fullmatch(cell)
    is_error = cell.lstrip().startswith("#")  # Such as #N/A.
    return f"'{cell}" if is_value or is_error else without_formula(cell)


def squeezed(cell: str) -> str:
    """The cell without the characters that a spreadsheet or an editor may add or drop."""
    return _IGNORED.sub("", unicodedata.normalize("NFC", cell))


def could_become(written: str, found: str) -> bool:
    """Whether saving `written` in another encoding could give `found`. That changes only non-ASCII text."""
    kept, others = [c for c in written if c.isascii()], sum(not c.isascii() for c in written)
    rest = iter(found)
    # A character that the encoding lacks becomes one question mark, or two.
    least = len(written) if found.count("?") > written.count("?") else len(kept)
    return least <= len(found) <= len(kept) + 8 * others and all(character in rest for character in kept)
