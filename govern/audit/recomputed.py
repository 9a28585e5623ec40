"""The records whose figures `status` has recomputed in this clone, so that it need not do so again.

A record's digest covers its rows and every record before it, so an entry cannot go stale. The list lies in
git's own folder, which no clone or commit carries. No other command relies on it.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from govern.support.files import write_atomically
from govern.version import __version__
from govern.workspace.git import Repository


class Recomputed:
    def __init__(self, root: Path) -> None:
        self._file: Path | None = None
        self.digests: frozenset[str] = frozenset()
        if repository := Repository.find(root):
            path = repository.run("rev-parse", "--git-path", f"govern/recomputed-{__version__}")
            self._file = root / os.fsdecode(path).removesuffix("\n")
            with suppress(OSError, ValueError):
                self.digests = frozenset(self._file.read_text().split())

    def add(self, digests: Collection[str]) -> None:
        if self._file and not self.digests.issuperset(digests):
            with suppress(OSError):  # A clone may be read-only.
                write_atomically(self._file, "\n".join(sorted(self.digests.union(digests))))
