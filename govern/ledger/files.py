"""The names of a ledger's files, and how their bytes are read."""

import re
from pathlib import Path

from govern.core.findings import PLANS
from govern.core.format.base import NAME_PATTERN
from govern.core.format.names import ledger_folder

LEDGER_FILE = re.compile(r"\d{4}-.*")
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n")


def as_signed(data: bytes) -> bytes:
    """Undo a CRLF checkout. govern never writes a carriage return into a ledger."""
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


def lfs_digest(data: bytes) -> str | None:
    """The digest of the file that a Git LFS pointer stands for. None for any other content."""
    return match[1].decode() if (match := _LFS_POINTER.match(data)) else None


def read_files(root: Path, study: str) -> dict[str, bytes]:
    """A ledger's files by name, in order."""
    return read_folder(root / ledger_folder(study))


def read_folder(folder: Path) -> dict[str, bytes]:
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return {
        path.name: as_signed(path.read_bytes())
        for path in paths
        if LEDGER_FILE.fullmatch(path.name) and path.is_file()
    }


def studies_in(root: Path) -> list[str]:
    """Every study with a plan or a ledger."""
    plans = {path.stem for path in (root / PLANS).glob("*.yaml")}
    ledgers = {path.parent.name for path in (root / PLANS).glob("*/[0-9][0-9][0-9][0-9]-*")}
    return sorted(name for name in plans | ledgers if re.fullmatch(NAME_PATTERN, name))
