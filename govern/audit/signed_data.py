"""Whether the local data and code that a study signed is at hand, in git's history, or lost."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from govern.audit.archive import Archive
from govern.core.findings import Finding, Severity
from govern.core.format.lock import SourceFacts
from govern.core.state import Declaration, Ledger
from govern.sources.digests import digest_data
from govern.sources.entries import checked_files, file_change
from govern.workspace.code.files import digest_at
from govern.workspace.contents import Contents
from govern.workspace.tree import WorkingTree


@dataclass(frozen=True)
class Departure:
    """A signed file that the workspace no longer has as it was."""

    source: str | None  # None for workspace code.
    path: str
    digest: str  # As signed.
    found: str | None  # None if the file is missing.

    @property
    def words(self) -> str:
        return file_change(self.path, self.digest, self.found)


@dataclass
class SignedData:
    """Each file is hashed once, however many studies signed it."""

    root: Path
    unseen: dict[str, str] = field(default_factory=dict)  # By path: why its history may be out of sight.
    _digests: dict[str, str | None] = field(default_factory=dict)

    @cached_property
    def archive(self) -> Archive:
        return Archive(self.root)

    def departures(self, record: Declaration) -> Iterator[Departure]:
        frozen = record.body.frozen
        for name in sorted(frozen.used_sources - frozen.bound_sources):
            for path, digest in checked_files(frozen.sources[name], frozen.facts[name]).items():
                if (found := self._digest(path)) != digest:
                    yield Departure(name, path, digest, found)
        for path, digest in frozen.code_files.items():
            if (found := digest_at(self.root, path)) != digest:
                yield Departure(None, path, digest, found)

    def changed(self, record: Declaration, fix: str) -> Iterator[Finding]:
        """For a study that has yet to read its data."""
        for one in self.departures(record):
            if self._is_present(record, one):  # An auditor may have no data.
                why = f"{record.name} signed the earlier content."
                yield Finding("source-changed", "error", one.path, 1, one.words, why, fix)

    def lost(self, ledger: Ledger, contents: Contents) -> Iterator[Finding]:
        """For a finished study: what it ran on is neither at hand nor in git's history."""
        record, latest = ledger.check_frozen(), ledger.declarations[-1].body.frozen
        for one in self.departures(record):
            is_listed = one.source in contents.registry.sources and _has_same_files(
                one, record, contents.lock.sources
            )
            # An auditor may have no data, and then nothing has moved.
            if (is_listed and not self._is_present(record, one)) or self.archive.holds(one.path, one.digest):
                continue
            if reason := self.archive.out_of_sight(one.path, one.digest):
                self.unseen[one.path] = reason
                continue
            # A post hoc amendment has disclosed the change, and every report shows it.
            is_disclosed = (
                not _has_same_files(one, record, latest.facts)
                if one.source
                else latest.code_files.get(one.path) != one.digest
            )
            severity: Severity = "warning" if is_disclosed else "error"
            message = f"{one.words}, and git's history does not hold the signed content"
            why = f"{record.name} signed it, and without it nobody can replay {ledger.study}."
            fix = (
                "Commit the signed content once, under any name with the same ending, or push a tag of a "
                f"commit that has it. If it is lost: govern withdraw {ledger.study} --reason ..."
            )
            yield Finding("source-changed", severity, one.path, 1, message, why, fix)

    def gaps(self) -> Iterator[Finding]:
        for path, reason in sorted(self.unseen.items()):
            message = f"a finished study signed an earlier content, which was not found: {reason}"
            fix = "Verify a full clone. If the file is in Git LFS, run `git lfs fetch --all` in it."
            yield Finding("source-unchecked", "warning", path, 1, message, fix=fix)

    def _is_present(self, record: Declaration, departure: Departure) -> bool:
        return (
            not departure.source
            or (self.root / (record.body.frozen.sources[departure.source].path or departure.path)).exists()
        )

    def _digest(self, path: str) -> str | None:
        if path not in self._digests:
            data = WorkingTree(self.root).read(path)
            self._digests[path] = None if data is None else digest_data(data, path)
        return self._digests[path]


def _has_same_files(departure: Departure, record: Declaration, facts: Mapping[str, SourceFacts]) -> bool:
    name = str(departure.source)
    return name in facts and facts[name].files == record.body.frozen.facts[name].files
