"""A ledger against its surroundings: git's history, today's plan, and the sources that are at hand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from govern.audit.exposure import Footprint
from govern.audit.history import against_history, footprint_of, history_gaps
from govern.checks.validate import plan_changes
from govern.core.errors import GovernError
from govern.core.evidence import Evidence
from govern.core.findings import PLANS, Finding, errors_in
from govern.core.trust import Trust
from govern.ledger.files import read_files, studies_in
from govern.ledger.history import History
from govern.ledger.signers import read_signers
from govern.ledger.verify import verify_now
from govern.sources.entries import local_changes
from govern.support.errors import EvidenceError
from govern.workspace.git import Repository
from govern.workspace.layout import Workspace
from govern.workspace.loader import load
from govern.workspace.tree import WorkingTree


@dataclass(frozen=True)
class Audit:
    """Examines a workspace's studies. Git's history is read once."""

    workspace: Workspace
    trust: Trust

    @classmethod
    def of(cls, workspace: Workspace) -> "Audit":
        """With the workspace's own signers."""
        return cls(workspace, Trust(read_signers(workspace.root)))

    @cached_property
    def history(self) -> History | None:
        repository = Repository.find(self.workspace.root)
        return History.of(repository) if repository else None

    @cached_property
    def studies(self) -> list[str]:
        """Every study that the workspace has, or ever had a record of."""
        remembered = {version.study for version in self.history.own} if self.history else set()
        return sorted({*studies_in(self.workspace.root), *remembered})

    def without_sources(self, study: str) -> Evidence:
        """The study's records, checked against each other and against git's history."""
        files = read_files(self.workspace.root, study)
        if study not in self.studies:
            known = (
                f"Its studies: {', '.join(self.studies)}." if self.studies else "Start one with `govern new`."
            )
            raise GovernError(f"this workspace has no study '{study}'", fix=known)
        evidence = verify_now(study, files, self.trust)
        if self.history:
            evidence.add(list(against_history(self.history, evidence)))
        return evidence

    def study(self, study: str) -> Evidence:
        """The ledger, and whether the plan and sources are still the ones that it signed."""
        evidence = self.without_sources(study)
        ledger = evidence.ledger
        if ledger.declarations and not ledger.withdrawal and not evidence.is_broken:
            contents = load(WorkingTree(self.workspace.root), studies=[study])
            changes = plan_changes(self.workspace, contents, study)
            evidence.add(changes if errors_in(changes) else [*changes, *self._changed_sources(evidence)])
        return evidence

    def footprints(self, but: str) -> Iterator[Footprint]:
        """What every other study has run, those that are only on an unmerged branch included."""
        unmerged = {version.study for version in self.history.elsewhere} if self.history else set()
        for study in sorted({*self.studies, *unmerged} - {but}):
            yield footprint_of(study, read_files(self.workspace.root, study), self.history)

    def gaps(self) -> Iterator[Finding]:
        """What this copy of the workspace does not let anyone check."""
        if self.history is None:
            message = "this is not a git repository, so removed or rewritten records cannot be looked for"
            yield Finding("no-history", "warning", PLANS, 1, message, fix="Verify a clone.")
        else:
            yield from history_gaps(self.history, self.studies)

    def _changed_sources(self, evidence: Evidence) -> Iterator[Finding]:
        record, tree = evidence.ledger.declarations[-1], WorkingTree(self.workspace.root)
        frozen = record.body.frozen
        for name in sorted(frozen.used_sources):
            source = frozen.sources[name]
            if source.path and (self.workspace.root / source.path).exists():  # An auditor may have no data.
                for change in local_changes(source, frozen.facts[name], tree.read):
                    fix = f"Restore it. Put a new version in a new file, or: govern amend {evidence.study}"
                    why = f"{record.name} signed the earlier content."
                    yield Finding("source-changed", "error", source.path, 1, change, why, fix)


def verified(evidence: Evidence) -> Evidence:
    """The evidence, or EvidenceError."""
    if errors := errors_in(evidence.findings):
        raise EvidenceError(f"the evidence of {evidence.study} does not verify", errors)
    return evidence
