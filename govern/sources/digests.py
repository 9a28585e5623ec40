"""Digests of source files that a checkout with CRLF line ends does not change."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import BinaryIO

_TEXT_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".txt", ".md", ".jinja"}
_CHUNK_BYTES = 1 << 20
_SNIFFED_BYTES = 8000  # As far as git looks for a zero byte.


def digest_data(data: bytes, name: str) -> str:
    """SHA-256 of a file called `name`, reading CRLF as LF where that is a text format."""
    return _digest(io.BytesIO(data), name)


def digest_data_file(path: Path, name: str) -> str:
    """`digest_data` of the file at `path`, in constant memory."""
    with path.open("rb") as file:
        return _digest(file, name)


def digest_files(paths: Mapping[str, Path]) -> dict[str, str]:
    """By their names in the lock."""
    return {name: digest_data_file(path, name) for name, path in paths.items()}


def _digest(file: BinaryIO, name: str) -> str:
    digest = hashlib.sha256()
    chunk = file.read(_CHUNK_BYTES)
    # In UTF-16 the bytes 0D 0A can be part of a letter, and git leaves such files alone.
    wide = chunk.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in chunk[:_SNIFFED_BYTES]
    is_text = PurePath(name).suffix.lower() in _TEXT_SUFFIXES and not wide
    while chunk:
        following = file.read(_CHUNK_BYTES)
        if is_text and b"\r" in chunk:
            split_pair = chunk.endswith(b"\r") and following.startswith(b"\n")
            chunk = (chunk[:-1] if split_pair else chunk).replace(b"\r\n", b"\n")
        digest.update(chunk)
        chunk = following
    return digest.hexdigest()
