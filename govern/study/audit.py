"""A ledger against its surroundings: git's history, today's plan, and the sources that are at hand."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from govern.ledger.breach import ledger_finding
from govern.ledger.git import Repository
from govern.ledger.history import History
from govern.ledger.layout import read_files, studies_in
from govern.ledger.signers import Signers
from govern.sources.entries import local_changes
from govern.spec.contents import load
from govern.spec.tree import WorkingTree
from govern.spec.workspace import ALLOWED_SIGNERS, PLANS, Workspace, ledger_folder
from govern.study.evidence import Evidence, Trust, examine
from govern.study.validate import plan_changes
from govern.support.errors import EvidenceError, GovernError
from govern.support.findings import Finding, errors_in

_LATE_COMMIT = timedelta(days=1)


@dataclass(frozen=True)
class Audit:
    """Examines a workspace's studies. Git's history is read once."""

    workspace: Workspace
    trust: Trust

    @classmethod
    def of(cls, workspace: Workspace) -> "Audit":
        """With the workspace's own signers."""
        return cls(workspace, Trust(Signers.of(workspace.root)))

    @cached_property
    def history(self) -> History | None:
        repository = Repository.find(self.workspace.root)
        return History.of(repository) if repository else None

    @cached_property
    def studies(self) -> list[str]:
        """Every study that the workspace has, or ever had a record of."""
        remembered = {version.study for version in self.history.own} if self.history else set()
        return sorted({*studies_in(self.workspace.root), *remembered})

    def ledger(self, study: str) -> Evidence:
        """The study's records, checked against each other and against git's history."""
        files = read_files(self.workspace.root, study)
        if study not in self.studies:
            known = (
                f"Its studies: {', '.join(self.studies)}." if self.studies else "Start one with `govern new`."
            )
            raise GovernError(f"this workspace has no study '{study}'", fix=known)
        evidence = examine(study, files, self.trust)
        if self.history:
            evidence.add(list(_against_history(self.history, evidence)))
        return evidence

    def study(self, study: str) -> Evidence:
        """The ledger, and whether the plan and sources are still the ones that it signed."""
        evidence = self.ledger(study)
        course = evidence.course
        if course.declarations and not course.withdrawal and not evidence.is_broken:
            contents = load(WorkingTree(self.workspace.root), studies=[study])
            evidence.add(
                plan_changes(self.workspace, contents, study) or list(self._changed_sources(evidence))
            )
        return evidence

    def gaps(self) -> Iterator[Finding]:
        """What this copy of the workspace does not let anyone check."""
        if self.history is None:
            message = "this is not a git repository, so removed or rewritten records cannot be looked for"
            yield Finding("no-history", "warning", PLANS, 1, message, fix="Verify a clone.")
            return
        if self.history.shallow:
            message = "this is a shallow clone, so removed or rewritten records may be out of sight"
            yield Finding("shallow-clone", "warning", PLANS, 1, message, fix="git fetch --unshallow")
        for home, study in sorted({(version.home, version.study) for version in self.history.vanished}):
            message = f"a workspace that has been removed, ./{home}, held records of a study '{study}'"
            yield Finding("removed-workspace", "warning", PLANS, 1, message)
        for path in self.history.repository.uncommitted([ALLOWED_SIGNERS]):
            yield Finding(
                "uncommitted", "warning", path, 1, "a clone would not have these signers", fix="Commit it."
            )

    def _changed_sources(self, evidence: Evidence) -> Iterator[Finding]:
        record, tree = evidence.course.declarations[-1], WorkingTree(self.workspace.root)
        frozen = record.body.frozen
        for name in sorted(frozen.used_sources):
            source = frozen.sources[name]
            if source.path and (self.workspace.root / source.path).exists():  # An auditor may have no data.
                for change in local_changes(source, frozen.facts[name], tree.read):
                    fix = f"Restore it. A new version belongs in a new file, or in `govern amend {evidence.study}`."
                    why = f"{record.name} signed the earlier content."
                    yield Finding("source-changed", "error", source.path, 1, change, why, fix)


def verified(evidence: Evidence) -> Evidence:
    """The evidence, or EvidenceError."""
    if errors := errors_in(evidence.findings):
        raise EvidenceError(f"the evidence of {evidence.study} does not verify", errors)
    return evidence


def _against_history(history: History, evidence: Evidence) -> Iterator[Finding]:
    study, files = evidence.study, evidence.files

    def warning(rule: str, file: str, message: str, fix: str = "") -> Finding:
        return ledger_finding(rule, study, file, message, severity="warning", fix=fix)

    times = {record.name: record.time for record in evidence.course.records}
    reported = {finding.file.rpartition("/")[2] for finding in errors_in(evidence.findings)}
    for version in (version for version in history.own if version.study == study):
        commit = f"commit {version.commit[:12]}"
        if history.is_held(version, files):
            if (time := times.pop(version.name, None)) and version.time - time > _LATE_COMMIT:
                message = f"it is dated {time:%F}, but git first has it on {version.time:%F}: backdated, or squashed"
                yield warning("backdated", version.name, message)
        elif not version.signed:
            yield warning(
                "history-rewritten", version.name, f"{commit} edited this record without signing it"
            )
        elif version.name not in reported:
            reported.add(version.name)
            fate = "replaced" if version.name in files else "removed"
            message = f"{commit} holds a record that has since been {fate}"
            yield ledger_finding("history-rewritten", study, version.name, message)
    for version in history.elsewhere:
        if version.study == study and not history.is_held(version, files):
            message = (
                f"commit {version.commit[:12]}, on another branch, holds a record that this ledger lacks"
            )
            yield warning("other-branch", version.name, message, "Merge that branch.")
    folder = ledger_folder(study)
    for path in history.repository.uncommitted([f"{folder}/{name}" for name in files])[:1]:
        if not evidence.is_broken:
            fix = "Run the command that wrote it again, which commits it."
            yield warning("uncommitted", path.removeprefix(f"{folder}/"), "this file is not committed", fix)
