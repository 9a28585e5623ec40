"""A text file as lines: any Unicode encoding, any line end, gzipped or not."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from govern.sources.tables.row import Columns
from govern.support.encoding import HEAD_BYTES, detect_encoding, undecodable
from govern.support.errors import InputError

MAX_LINE = 16_000_000
"""The most characters in a line of JSONL, or in a line or cell of CSV."""


@contextmanager
def open_bytes(path: Path, name: str) -> Iterator[io.BufferedIOBase]:
    """The file's content, unpacked if `name` ends in .gz. A failure to read it becomes an InputError."""
    try:
        with gzip.open(path) if name.lower().endswith(".gz") else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        problem = "this is not a whole gzip file"
        raise InputError(name, None, problem, fix="Copy it again, or drop .gz from its name.") from None
    except OSError as error:
        # The error's own text holds the absolute path.
        problem = f"cannot be read: {error.strerror or 'it is not a regular file'}"
        raise InputError(name, None, problem, fix="Check the path and its permissions.") from None


def read_lines(path: Path, columns: Columns) -> Iterator[str]:
    """Each line, ending in LF whatever the file has, without a byte-order mark."""
    name = columns.name
    with open_bytes(path, name) as file:
        codec = _codec(file, columns)
        file.seek(0)
        text = io.TextIOWrapper(file, codec)  # type: ignore[type-var]
        number = 1
        try:
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE and line[-1] != "\n":
                    problem = f"the line is longer than the limit of {MAX_LINE:,} characters"
                    raise InputError(name, number, problem, fix="Put each row on a line of its own.")
                # Files joined end to end have a mark at each seam.
                yield line.lstrip("\ufeff")
                number += 1
        except UnicodeDecodeError as error:
            raise _with_advice(undecodable(error, name, number), error, codec, columns) from None


def _codec(file: io.BufferedIOBase, columns: Columns) -> str:
    """A file that has since been saved as Unicode is read as that, whatever `encoding` says."""
    codec, named = detect_encoding(file.read(HEAD_BYTES), columns.name), columns.layout.encoding
    if named is None:
        return codec
    try:
        b"a".decode(named, "ignore")
    except (LookupError, ValueError):
        fix = "Correct the source's `encoding`, as in windows-1252, mac-roman, shift-jis or gb18030."
        raise InputError(columns.name, None, f"there is no encoding {named!r}", fix=fix) from None
    file.seek(0)
    try:
        for _ in codecs.iterdecode(iter(lambda: file.read(1 << 20), b""), codec):
            pass
    except UnicodeDecodeError:
        return named if codec == "utf-8" else codec
    return codec


def _with_advice(found: InputError, error: UnicodeDecodeError, codec: str, columns: Columns) -> InputError:
    if codec == columns.layout.encoding:
        problem = f"byte 0x{error.object[error.start]:02X} is not valid {codec}"
        return InputError(
            found.file, found.line, problem, fix=f"Correct the source's `encoding`. {found.fix}"
        )
    # Where other letters are sound UTF-8, the file is damaged, and another encoding would garble them.
    is_other = codec == "utf-8" and error.object.decode(codec, "ignore").isascii()
    if not (is_other and columns.is_source and ".json" not in columns.name.lower()):
        return found
    fix = f"{found.fix} Or name its encoding in the source, as in `encoding: windows-1252`."
    return InputError(found.file, found.line, found.problem, fix=fix)


def first_text(path: Path, name: str, size: int = 4096) -> str:
    """The start of a file's text, for telling formats apart."""
    with open_bytes(path, name) as file:
        head = file.read(size)
    return head.decode(detect_encoding(head[:HEAD_BYTES], name), "ignore").lstrip("\ufeff \t\r\n")
