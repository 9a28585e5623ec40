"""A ledger against its surroundings: git's history, today's plan, and the sources that are at hand."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

from govern.audit.exposure import Footprint
from govern.audit.gates import GateHistory
from govern.audit.history import against_history, footprint_of, history_gaps, with_formatter_advice
from govern.audit.signed_data import SignedData
from govern.checks.validate import plan_changes
from govern.core.changes import changes_since
from govern.core.errors import GovernError
from govern.core.evidence import Evidence, Family
from govern.core.findings import PLANS, Finding, errors_in
from govern.core.format.names import ledger_folder
from govern.core.state import Ledger
from govern.core.trust import Trust
from govern.ledger.files import read_files, studies_in
from govern.ledger.history import History
from govern.ledger.signers import read_signers
from govern.ledger.verify import Verifier
from govern.support.errors import EvidenceError
from govern.support.wording import listed
from govern.workspace.contents import Contents
from govern.workspace.git import Repository
from govern.workspace.layout import Workspace
from govern.workspace.loader import load
from govern.workspace.tree import WorkingTree

_SECTIONS: dict[str | int, str] = {
    "endpoints": "The endpoint",
    "sources": "The source",
    "lock": "The lock's entry for",
}


@dataclass(frozen=True)
class Audit:
    """Examines a workspace's studies. Git's history, the registry, the plans and the data are read once."""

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
    def verifier(self) -> Verifier:
        return Verifier.under(self.workspace.root, self.trust)

    @cached_property
    def gates(self) -> GateHistory | None:
        return GateHistory(self.workspace.root, self.history) if self.history else None

    @cached_property
    def contents(self) -> Contents:
        return load(WorkingTree(self.workspace.root))

    @cached_property
    def data(self) -> SignedData:
        return SignedData(self.workspace.root)

    @cached_property
    def studies(self) -> list[str]:
        """Every study that the workspace has, or ever had a record of."""
        remembered = {version.study for version in self.history.own} if self.history else set()
        return sorted({*studies_in(self.workspace.root), *remembered})

    def without_sources(self, study: str) -> Evidence:
        """The study's records, checked against each other and against git's history."""
        ledger_folder(study)  # Refuses what cannot be a name.
        if study not in self.studies:
            known = (
                f"Its studies: {', '.join(self.studies)}." if self.studies else "Start one with `govern new`."
            )
            raise GovernError(f"this workspace has no study '{study}'", fix=known)
        return self._with_history(self.verifier.evidence(study))

    def _with_history(self, evidence: Evidence) -> Evidence:
        if self.history:
            evidence.findings = with_formatter_advice(self.history, evidence)
            evidence.add(list(against_history(self.history, evidence)))
        if evidence.family and self.gates:
            evidence.add(list(self.gates.findings(evidence)))
        return evidence

    def whole_family(self, gate: Evidence) -> Family:
        """A gate with every run that it has had, or EvidenceError if one of them does not verify."""
        family = gate.family or Family(gate)
        runs = {study: verified(self.without_sources(study)) for study in family.runs}
        return replace(family, gate=gate, runs=runs)

    def unmerged_latest(self, family: Family) -> tuple[str, str] | None:
        """A gate's latest run and its branch, if this checkout lacks that run."""
        later = self.gates.later_unmerged(family) if self.gates else []
        last = max(later, key=lambda one: (len(one.claim.after), one.version.time), default=None)
        return (last.study, self.history.branch_with(last.version)) if last and self.history else None

    def study(self, study: str) -> Evidence:
        """The ledger, and whether the plan and sources are still the ones that it signed.

        A finished study's sources may have moved on, as long as git's history holds what it signed.
        """
        return self._with_sources(self.without_sources(study))

    def every_study(self) -> list[Evidence]:
        """What `study` gives, for each study. The ledgers are verified while git reads the history."""
        with ThreadPoolExecutor(1) as thread:
            studies = thread.submit(lambda: self.studies)
            present = {study: self.verifier.evidence(study) for study in studies_in(self.workspace.root)}
        evidences = (present.get(study) or self.verifier.evidence(study) for study in studies.result())
        return [self._with_sources(self._with_history(evidence)) for evidence in evidences]

    def _with_sources(self, evidence: Evidence) -> Evidence:
        study, ledger = evidence.study, evidence.ledger
        if ledger.declarations and not ledger.withdrawal and not evidence.is_broken:
            latest = ledger.declarations[-1]
            self.contents.ledgers.parsed[study, latest.name] = latest.body.frozen
            evidence.add(plan_changes(self.workspace, self.contents, study))
            if evidence.state == "finished" or ledger.gate:  # A gate moves on without its unfinished runs.
                evidence.add(list(self.data.lost(ledger, self.contents)))
            elif not evidence.is_broken:
                evidence.add(list(self.data.changed(latest, _how_to_restore(ledger))))
        return evidence

    def check_may_run(self, ledger: Ledger) -> None:
        """Raise EvidenceError unless the workspace has what was signed. Every attempt needs that."""
        changes = plan_changes(self.workspace, self.contents, ledger.study, will_run=True)
        lacking = errors_in(changes) or list(
            self.data.changed(ledger.check_frozen(), _how_to_restore(ledger))
        )
        if lacking:
            raise EvidenceError(f"an attempt of {ledger.study} needs what was signed", lacking)

    def moved_on(self, evidence: Evidence) -> list[str]:
        """What is no longer as a finished study signed it, in words."""
        if evidence.state != "finished":
            return []
        record, contents = evidence.ledger.check_frozen(), self.contents
        frozen, departures = record.body.frozen, list(self.data.departures(record))
        said = []
        for one in departures:
            fate = "has changed" if one.found else "is not here"
            if self.data.archive.holds(one.path, one.digest):
                said.append(f"{one.path} {fate}. Git's history holds the signed content.")
            else:
                reason = self.data.archive.out_of_sight(one.path, one.digest) or "git's history lacks it"
                said.append(f"{one.path} {fate}. The signed content was not found: {reason}.")
        keys: dict[tuple[str | int, str | int], list[str]] = {}
        for change in changes_since(frozen, frozen.plan, contents.registry, contents.lock):
            keys.setdefault((change.path[0], change.path[1]), []).extend(map(str, change.path[2:3]))
        for (section, name), changed in keys.items():
            if section != "endpoints" and name in frozen.bound_sources:
                continue
            if section != "lock" or name not in {one.source for one in departures}:
                fate = f"differs in {listed(sorted(set(changed)))}" if changed else "is gone"
                said.append(f"{_SECTIONS[section]} {name} {fate}.")
        return said

    def footprints(self, but: str) -> Iterator[Footprint]:
        """What every other study has run, those that are only on an unmerged branch included."""
        unmerged = {version.study for version in self.history.elsewhere} if self.history else set()
        for study in sorted({*self.studies, *unmerged} - {but}):
            yield footprint_of(study, read_files(self.workspace.root, study), self.history)

    def gaps(self) -> Iterator[Finding]:
        """What this copy of the workspace does not let anyone check."""
        if self.history is None or self.gates is None:
            message = "this is not a git repository, so removed or rewritten records cannot be looked for"
            yield Finding("no-history", "warning", PLANS, 1, message, fix="Verify a clone.")
        else:
            runs = [
                one for one in self.gates.all_absent if one.is_unmerged and one.claim.gate in self.studies
            ]
            yield from map(self.gates.unmerged, runs)
            yield from history_gaps(self.history, [*self.studies, *(one.study for one in runs)])
        yield from self.data.gaps()


def _how_to_restore(ledger: Ledger) -> str:
    study = ledger.study
    if ledger.gate:
        return f"Restore it until this run has finished, or end the run: govern withdraw {study} --reason ..."
    if not ledger.has_begun:
        return f"Restore it. If the change is meant: govern pin, then govern amend {study} --reason ..."
    # An amendment is post hoc by now, and changes nothing that is run.
    restore = "Restore it: every attempt runs on the data of the first."
    if ledger.declarations[-1].body.frozen.facts != ledger.check_frozen().body.frozen.facts:
        restore += " A post hoc amendment signed other data, so then `govern pin` and `govern amend` again."
    ending = f" End this study first, with: govern withdraw {study} --reason ..." if ledger.open_run else ""
    return f"{restore} To test the new data instead, copy the plan under a new name and freeze that.{ending}"


def verified(evidence: Evidence) -> Evidence:
    """The evidence, or EvidenceError."""
    if errors := errors_in(evidence.findings):
        raise EvidenceError(f"the evidence of {evidence.study} does not verify", errors)
    return evidence
