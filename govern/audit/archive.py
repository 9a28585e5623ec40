"""Files that a study signed, found by their digests in git's history."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING

from govern.sources.digests import digest_stream
from govern.support.paths import repository_top

if TYPE_CHECKING:
    from git import Git

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n")
_LONGEST_POINTER = 1024
_IN_MEMORY = 1 << 26  # Bytes. A larger file is read through the disk.
# Spelt out, so that no setting of the clone can change what is listed.
_LOG = (
    *("--format=", "--raw", "-z", "--root", "--no-abbrev", "--no-renames", "--no-relative", "--no-color"),
    *("--no-show-signature", "--full-history", "--diff-merges=separate", "--diff-filter=AMT"),
    *("--ignore-missing", "HEAD", "--branches", "--remotes", "--tags", "--"),
)


@dataclass
class Archive:
    """Every version of every file that a branch or tag holds. Git starts only when one is looked for."""

    root: Path
    _digests: dict[tuple[str, str], str | None] = field(default_factory=dict)  # By blob and suffix.
    _not_fetched: dict[str, str] = field(default_factory=dict)  # What LFS pointers promise, by blob.

    def holds(self, path: str, digest: str) -> bool:
        """Whether some version has this digest. `path` says where to look first."""
        return self._find(path, digest) is not None

    def restore(self, path: str, digest: str, target: Path) -> bool:
        """Write the version with this digest to `target`. False if there is none."""
        if (blob := self._find(path, digest)) is None:
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("w+b") as file:
            return self._copy(blob, file)

    def out_of_sight(self, path: str, digest: str) -> str | None:
        """Why this copy may lack a file that the team's history holds. Ask `holds` first."""
        if self._top is None:
            return "this is not a git repository"
        if self._is_shallow:
            return "this is a shallow clone"
        for blob in self._candidates(path):
            if self._not_fetched.get(blob) == digest:
                return "this clone has not fetched it from Git LFS"
            if blob not in self._not_fetched and self._digest(blob, path) is None:
                return "this is a partial clone"
        return None

    def _find(self, path: str, digest: str) -> str | None:
        return next((blob for blob in self._candidates(path) if self._digest(blob, path) == digest), None)

    def _candidates(self, path: str) -> Iterator[str]:
        """The versions at this path, then those of this name, then all of this kind: files get renamed."""
        if self._top is None:
            return
        home = self.root.resolve().relative_to(self._top).as_posix()
        wanted = posixpath.normpath(posixpath.join(home, path))
        yield from self._versions.get(wanted, ())
        name, suffix = posixpath.basename(wanted), _suffix(wanted)
        alike = [other for other in self._versions if other != wanted and _suffix(other) == suffix]
        for other in sorted(alike, key=lambda other: posixpath.basename(other) != name):
            yield from self._versions[other]

    def _digest(self, blob: str, path: str) -> str | None:
        key = blob, _suffix(path)
        if key not in self._digests:
            with SpooledTemporaryFile(_IN_MEMORY) as file:
                self._digests[key] = digest_stream(file, path) if self._copy(blob, file) else None
        return self._digests[key]

    def _copy(self, blob: str, file: IO[bytes]) -> bool:
        """Write a blob's content into the file, and go back to its start. False if this clone lacks it."""
        try:
            *_, size, stream = self._git.stream_object_data(blob)
        except (ValueError, OSError):
            self._git.clear_cache()  # Git may have stopped, so the next blob starts it again.
            return False
        start = stream.read(_LONGEST_POINTER)
        if size < _LONGEST_POINTER and (pointer := _LFS_POINTER.match(start)):
            name = pointer[1].decode()
            if not (stored := self._lfs / name[:2] / name[2:4] / name).is_file():
                self._not_fetched[blob] = name
                return False
            with stored.open("rb") as content:
                copyfileobj(content, file)
        else:
            file.write(start)
            copyfileobj(stream, file)
        file.seek(0)
        return True

    @cached_property
    def _versions(self) -> dict[str, dict[str, None]]:
        """The blobs that each path of the repository has had, newest first."""
        fields = os.fsdecode(self._git.log(*_LOG, stdout_as_string=False)).split("\0")
        versions: dict[str, dict[str, None]] = {}
        for summary, path in zip(fields[::2], fields[1::2], strict=False):
            _, mode, _, blob, _ = summary.split()
            if mode.startswith("100"):  # Neither a link nor a submodule.
                versions.setdefault(path, {})[blob] = None
        return versions

    @cached_property
    def _top(self) -> Path | None:
        return repository_top(self.root.resolve())

    @cached_property
    def _is_shallow(self) -> bool:
        return bool(self._git.rev_parse("--is-shallow-repository") == "true")

    @cached_property
    def _lfs(self) -> Path:
        return Path(str(self._top), self._git.rev_parse("--git-common-dir"), "lfs", "objects")

    @cached_property
    def _git(self) -> "Git":
        from git import Git

        git = Git(self._top)
        git.update_environment(GIT_OPTIONAL_LOCKS="0", GIT_NO_REPLACE_OBJECTS="1")
        return git


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
