"""Runs the core's verification with this machine's clock."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from govern.core.errors import ledger_finding
from govern.core.evidence import Evidence, Family
from govern.core.findings import PLANS, errors_in
from govern.core.gates.family import (
    FIRST_RECORD,
    Files,
    claim_in,
    claimed_run,
    listed_runs,
    may_be_gate,
    verify_family,
)
from govern.core.trust import Trust
from govern.core.verify import verify_ledger
from govern.ledger.files import lfs_digest, read_files, studies_in
from govern.support.memory import without_collection


def verify_now(study: str, files: Mapping[str, bytes], trust: Trust) -> Evidence:
    with without_collection():
        return _with_lfs_advice(verify_ledger(study, files, trust, datetime.now(UTC)))


@dataclass
class Verifier:
    """Verifies studies that lie side by side. A gate and its runs are verified together, and once."""

    studies: Callable[[], Iterable[str]]
    read: Callable[[str], Files]
    trust: Trust
    _families: dict[str, Family] = field(default_factory=dict)

    @classmethod
    def under(cls, root: Path, trust: Trust) -> "Verifier":
        return cls(partial(studies_in, root), partial(read_files, root), trust)

    def evidence(self, study: str) -> Evidence:
        files = self.read(study)
        claim = claimed_run(files.get(FIRST_RECORD))
        if claim or may_be_gate(files):
            family = self.family(claim.gate if claim else study)
            if found := family.gate if family.gate.study == study else family.runs.get(study):
                return replace(found, findings=list(found.findings))  # Callers add findings of their own.
        return verify_now(study, files, self.trust)

    def family(self, gate: str) -> Family:
        if gate not in self._families:
            runs = {study: self.read(study) for study, its in self._gates.items() if its == gate}
            files, claims = self.read(gate), (claimed_run(run.get(FIRST_RECORD)) for run in runs.values())
            # A run whose first record is lost is known only by the records that name it.
            named = {study for claim in claims if claim for study in claim.after} | listed_runs(files)
            others = {
                study: runs.get(study) or self.read(study) for study in sorted({*runs, *named} - {gate})
            }
            with without_collection():
                family = verify_family(gate, files, others, self.trust, datetime.now(UTC))
            for evidence in (family.gate, *family.runs.values()):
                _with_lfs_advice(evidence)
            self._families[gate] = family
        return self._families[gate]

    @cached_property
    def _gates(self) -> dict[str, str]:
        return {study: claim.gate for study in self.studies() if (claim := claim_in(self.read(study)))}


def _with_lfs_advice(evidence: Evidence) -> Evidence:
    study, files = evidence.study, evidence.files
    # The core says that the file was changed, which is true and does not help.
    if errors_in(evidence.findings) and (pointers := [name for name in files if lfs_digest(files[name])]):
        message = "this is a Git LFS pointer, and not the file that was signed"
        fix = (
            "Install Git LFS and run `git lfs pull`. To keep ledgers in git itself, then run `govern init` "
            f"and `git add --renormalize {PLANS}`, and commit."
        )
        others = [finding for finding in evidence.findings if finding.severity != "error"]
        evidence.findings = [ledger_finding("lfs-pointer", study, pointers[0], message, fix=fix), *others]
    return evidence
