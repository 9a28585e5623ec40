"""Turns the bytes of a user's file into text, or says why they are not text."""

import codecs

from govern.support.errors import InputError

HEAD_BYTES = 1024
"""How much of a file `detect_encoding` needs."""

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_EXPORT = "Open it in the program that made it, and save it as UTF-8 text (for a table, 'CSV UTF-8')."
_RENAME = f"If it is a workbook, give it back its suffix. If not: {_EXPORT}"
_NOT_TEXT = {
    b"version https://git-lfs": ("a Git LFS pointer, not the file that it points to", "Run: git lfs pull"),
    b"PK\x03\x04": ("a zip archive, such as an xlsx workbook under another name", _RENAME),
    b"\xd0\xcf\x11\xe0": ("an Office document, such as an xls workbook under another name", _RENAME),
    b"{\\rtf": ("an RTF document", _EXPORT),
    b"%PDF-": ("a PDF document", _EXPORT),
    b"\x1f\x8b": ("compressed with gzip", "Unpack it, or for a table add .gz to its name."),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", "Unpack it."),
    b"PAR1\x15": ("a Parquet file", "Give it a name that ends in .parquet."),
}


def detect_encoding(head: bytes, name: str) -> str:
    """The codec for a file that begins with `head`. It leaves a byte-order mark in the text."""
    for mark, codec in _MARKS.items():
        if head.startswith(mark):
            return codec
    for magic, (kind, fix) in _NOT_TEXT.items():
        if head.startswith(magic):
            raise InputError(name, 1, f"this is {kind}", fix=fix)
    if b"\0" not in head:
        return "utf-8"
    # Without a mark, UTF-16 shows as the zero half of each ASCII character.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) // 8 and min(even, odd) * 8 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    line = head.count(b"\n", 0, head.index(0)) + 1
    raise InputError(name, line, "this is not text: it holds a zero byte", fix=_EXPORT)


def undecodable(error: UnicodeDecodeError, name: str, first_line: int = 1) -> InputError:
    """The message for `error`, whose bytes begin on `first_line`."""
    line = first_line + error.object[: error.start].decode(error.encoding, "ignore").count("\n")
    return InputError(
        name,
        line,
        f"byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}: "
        "the file is damaged, or in another encoding such as Windows-1252",
        fix="Save it again as UTF-8 (in a spreadsheet, 'CSV UTF-8').",
    )


def decode(data: bytes, name: str) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, without a byte-order mark. Line ends are kept."""
    try:
        return data.decode(detect_encoding(data[:HEAD_BYTES], name)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise undecodable(error, name) from None
