"""Appending to a ledger, so that after a crash at any point the same command finishes the job."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from govern.audit.workspace import Audit, verified
from govern.core.chain import read_record, strays
from govern.core.changes import changes_since
from govern.core.errors import BreachError, GovernError
from govern.core.evidence import Evidence
from govern.core.features import features_of
from govern.core.format.names import (
    LARGEST_FILE,
    RECORD_NAME,
    ROWS_NAME,
    ledger_folder,
    record_name,
    rows_name,
    signature_name,
)
from govern.core.format.records import TIME_FORMAT, Body, Predicate, Record, encode
from govern.core.state import CLOCK_SKEW, Ledger
from govern.core.verify import admit
from govern.ledger.clone import Clone, CommittedTree
from govern.ledger.files import read_files
from govern.ledger.keys import SigningKey
from govern.support.files import PARTIAL_SUFFIX, write_atomically
from govern.support.locks import exclusively
from govern.version import __version__
from govern.workspace.git import Repository
from govern.workspace.layout import ALLOWED_SIGNERS, REGISTRY, SCRATCH, Workspace, plan_file
from govern.workspace.loader import load
from govern.workspace.tree import WorkingTree


@dataclass(frozen=True)
class Appended:
    """A signed and committed record."""

    file: str  # Relative to the workspace.
    digest: str


def scratch_folder(workspace: Workspace, study: str) -> Path:
    """Where a study's prompts, responses and checkpoints are kept, out of git's sight."""
    return workspace.root / SCRATCH / "studies" / ledger_folder(study).rpartition("/")[2]


@dataclass
class Writer:
    """The one process that may append to a study's ledger."""

    audit: Audit
    evidence: Evidence
    key_file: str | Path | None
    recovered: bool = False  # Whether the last record had been left uncommitted.

    @property
    def workspace(self) -> Workspace:
        return self.audit.workspace

    @property
    def study(self) -> str:
        return self.evidence.study

    @property
    def ledger(self) -> Ledger:
        return self.evidence.ledger

    @cached_property
    def repository(self) -> Clone:
        return Clone(self.workspace.root)

    @cached_property
    def key(self) -> SigningKey:
        key = SigningKey.find(self.workspace.root, self.key_file)
        if key.fingerprint not in self.audit.trust.signers.fingerprints:
            raise GovernError(
                f"your key, {key.fingerprint}, is not in {ALLOWED_SIGNERS}",
                fix="Enrol it with `govern init --key FILE`, and commit that.",
            )
        return key

    def append(self, body: Body, rows: Sequence[bytes] = ()) -> Appended:
        """Sign, write and commit a record, if the ledger's state allows it."""
        records = self.ledger.records
        record, signature = self.sign(body, len(records) + 1, records[-1].digest if records else None)
        self.ledger.now = datetime.now(UTC)
        files = {rows_name(record.name, part): data for part, data in enumerate(rows, 1)}
        admit(self.ledger, record, files)  # What no verifier would accept is never written.
        return self.store(record, signature, files)

    def sign(self, body: Body, sequence: int, previous: str | None) -> tuple[Record[Body], bytes]:
        now = datetime.now(UTC)
        # Two signers' clocks may disagree a little.
        time = max(
            [now, *(record.time for record in self.ledger.records[-1:] if record.time < now + CLOCK_SKEW)]
        )
        requires = features_of(body)
        # A ledger of format 1 stays in it for as long as it can, so that release 0.1 still reads it.
        is_original = self.ledger.records and self.ledger.records[-1].header.format == 1 and not requires
        header = Predicate(
            format=1 if is_original else 2,
            requires=requires,
            study=self.study,
            sequence=sequence,
            previous=previous,
            time=time.strftime(TIME_FORMAT),
            key=self.key.fingerprint,
            govern=__version__,
            body=body,
        )
        name, data = record_name(sequence, body.kind), encode(header)
        if len(data) > LARGEST_FILE:
            raise GovernError(
                f"{name} would have {len(data):,} bytes, and a ledger's file may have {LARGEST_FILE:,}",
                fix="Draw fewer items, or divide the endpoints among several studies.",
            )
        signature = self.key.sign(data)
        try:
            files = {name: data, signature_name(name): signature}
            return read_record(self.study, name, files, self.audit.trust.signers), signature
        except BreachError as breach:
            message = f"the record would not verify: {breach.message}"
            raise GovernError(message, fix=f"Sign with a key that {ALLOWED_SIGNERS} allows today.") from None

    def store(
        self, record: Record[Body], signature: bytes, rows: Mapping[str, bytes] | None = None
    ) -> Appended:
        folder = self.workspace.root / ledger_folder(self.study)
        for name, data in (rows or {}).items():
            write_atomically(folder / name, data)
        write_atomically(folder / signature_name(record.name), signature)
        write_atomically(folder / record.name, record.data)  # Last: from here on the record exists.
        self.evidence.files = read_files(self.workspace.root, self.study)
        self.commit(record.name)
        return self.appended(record)

    def appended(self, record: Record[Body]) -> Appended:
        return Appended(f"{ledger_folder(self.study)}/{record.name}", record.digest)

    def commit(self, last: str) -> bool:
        """Commit whatever of the ledger is not yet committed. False if there was nothing."""
        folder = ledger_folder(self.study)
        files = {f"{folder}/{name}" for name in self.evidence.files}
        if last.endswith("-withdrawal.json"):  # A clone must lack the files that it acknowledges as lost.
            files |= set(CommittedTree(self.repository).list(folder))
        paths = self.repository.uncommitted(sorted(files))
        if paths:
            kind = last[5:-5]
            declared = self._declared_files() if kind in ("freeze", "amendment") else []
            self.repository.commit([*paths, *declared], f"Record the {kind} of {self.study} ({last[:4]})")
            self.evidence.findings = [one for one in self.evidence.findings if one.rule != "uncommitted"]
        return bool(paths)

    def _declared_files(self) -> Sequence[str]:
        """The files that a declaration signs, where a clone of HEAD would not have them as signed."""
        frozen = self.ledger.declarations[-1].body.frozen
        head = load(CommittedTree(self.repository), studies=[])
        paths = [plan_file(self.study)]
        if changes_since(frozen, frozen.plan, head.registry, head.lock):
            sources = (frozen.sources[name] for name in sorted(frozen.used_sources))
            local = [s.path for s in sources if s.path and s.kind == "dataset" and not s.private]
            paths += [*WorkingTree(self.workspace.root).list(REGISTRY), *local]
        return self.repository.uncommitted(paths, ignored=False)


@contextmanager
def writing(
    workspace: Workspace,
    study: str,
    key: str | Path | None,
    *,
    as_declared: bool = True,
    broken: bool = False,
) -> Iterator[Writer]:
    """Lock a study, finish what a crash left, and verify it.

    `as_declared` also demands that the plan and sources are unchanged. `broken` admits a broken ledger.
    """
    repository, scratch = (
        Clone(Repository.containing(workspace.root).folder),
        scratch_folder(workspace, study),
    )
    with exclusively(scratch / "lock", study):
        if not (ignore := workspace.root / SCRATCH / ".gitignore").exists():
            write_atomically(ignore, "*\n")
        _remove_leftovers(repository, study)
        audit = Audit.of(workspace)
        writer = Writer(audit, audit.study(study) if as_declared else audit.without_sources(study), key)
        if not broken:
            verified(writer.evidence)
        if acknowledgement := writer.evidence.acknowledgement:
            writer.recovered = writer.commit(acknowledgement.name)
            # The verified records stop where the ledger broke, so a writer would overwrite what follows.
            if not broken:
                raise GovernError(f"{study} has been withdrawn", fix="Start another study with `govern new`.")
        elif writer.ledger.records and not writer.evidence.is_broken:
            writer.recovered = writer.commit(writer.ledger.records[-1].name)
        yield writer


def _remove_leftovers(repository: Clone, study: str) -> None:
    """Remove the signature and rows of a record that was never written. They can be made again."""
    folder = ledger_folder(study)
    for partial in (repository.folder / folder).glob(f".*{PARTIAL_SUFFIX}"):
        partial.unlink()
    files = read_files(repository.folder, study)
    following = f"{1 + max((int(name[:4]) for name in files if RECORD_NAME.fullmatch(name)), default=0):04}-"
    for name in strays(files):
        is_part = ROWS_NAME.fullmatch(name) or RECORD_NAME.fullmatch(name.removesuffix(".sig"))
        if (
            name.startswith(following)
            and is_part
            and CommittedTree(repository).read(f"{folder}/{name}") is None
        ):
            (repository.folder / folder / name).unlink()
