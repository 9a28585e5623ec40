"""A text file as lines: any Unicode encoding, any line end, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


def read_lines(path: Path, name: str, limit: int = MAX_LINE) -> Iterator[str]:
    """Each line, ending in LF whatever the file has, without a byte-order mark."""
    with open_bytes(path, name) as file:
        codec = detect_encoding(file.read(HEAD_BYTES), name)
        file.seek(0)
        text = io.TextIOWrapper(file, codec)  # type: ignore[type-var]
        number = 1
        try:
            while line := text.readline(limit + 1):
                if len(line) > limit and line[-1] != "\n":
                    problem = f"the line is longer than the limit of {limit:,} characters"
                    raise InputError(name, number, problem, fix="Put each row on a line of its own.")
                # Files joined end to end have a mark at each seam.
                yield line.lstrip("\ufeff")
                number += 1
        except UnicodeDecodeError as error:
            raise undecodable(error, name, number) from None


def first_text(path: Path, name: str, size: int = 4096) -> str:
    """The start of a file's text, for telling formats apart."""
    with open_bytes(path, name) as file:
        head = file.read(size)
    return head.decode(detect_encoding(head[:HEAD_BYTES], name), "ignore").lstrip("\ufeff \t\r\n")
