"""What git knows of a standing gate's runs, beyond the ledgers that are in this checkout."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from govern.audit.history import against_history, put_back
from govern.core.errors import ledger_finding
from govern.core.evidence import Evidence, Family
from govern.core.findings import Finding, Severity, errors_in
from govern.core.format.frozen import GateRun
from govern.core.gates.family import FIRST_RECORD, claimed_run
from govern.ledger.files import read_files
from govern.ledger.history import History, Version


@dataclass(frozen=True)
class Absent:
    """A run whose first record git has, and this checkout lacks."""

    version: Version
    claim: GateRun
    is_unmerged: bool  # Otherwise it was removed, or no branch holds it any more.

    @property
    def study(self) -> str:
        return self.version.study


@dataclass
class GateHistory:
    root: Path
    history: History
    _errors: dict[str, list[Finding]] = field(default_factory=dict)

    @cached_property
    def all_absent(self) -> list[Absent]:
        return list(self._find_absent())

    def absent(self, gate: str) -> list[Absent]:
        return [one for one in self.all_absent if one.claim.gate == gate]

    def claim_of_absent(self, study: str) -> GateRun | None:
        return next((one.claim for one in self.all_absent if one.study == study), None)

    def later_unmerged(self, family: Family) -> list[Absent]:
        """The runs on other branches that began after this checkout's latest, as those made by CI do."""
        unmerged = [one for one in self.absent(family.gate.study) if one.is_unmerged]
        latest = family.latest
        if latest is None or (run := latest.ledger.gate_run) is None:
            return unmerged
        began = latest.ledger.records[0].time
        return [
            one
            for one in unmerged
            if one.study not in run.after and (latest.study in one.claim.after or one.version.time >= began)
        ]

    def findings(self, evidence: Evidence) -> Iterator[Finding]:
        """Hidden candidate: dropping a failed run would give the next one a larger share of the budget."""
        if (family := evidence.family) is None:
            return
        acknowledged = {study for study, other in family.runs.items() if other.acknowledgement}
        run = evidence.ledger.gate_run
        if run:
            yield from self._inherited(evidence.study, run, family)
        for one in self.absent(family.gate.study):
            is_counted = run and (one.study in run.after or evidence.study in one.claim.after)
            if one.study != evidence.study and not is_counted and (run or one.study not in acknowledged):
                yield self._uncounted(evidence, one, is_acknowledged=one.study in acknowledged)

    def unmerged(self, one: Absent) -> Finding:
        """It is the same for the gate and each of its runs, so that it is printed once."""
        branch = self.history.branch_with(one.version)
        fix = f"Merge {branch}, even if its candidate failed, so that later runs count it."
        message = f"another branch holds the run {one.study}, which is not counted here"
        return ledger_finding("hidden-candidate", one.claim.gate, "", message, severity="warning", fix=fix)

    def _inherited(self, study: str, run: GateRun, family: Family) -> Iterator[Finding]:
        """A run rests on its gate and on the runs before it, so it falls if their records are rewritten."""
        for other in (family.gate, *(family.runs[name] for name in run.after)):
            if other.study not in self._errors:
                found = errors_in(list(against_history(self.history, other)))
                self._errors[other.study] = [one for one in found if one.rule == "history-rewritten"]
            if not other.acknowledgement:
                for one in self._errors[other.study][:1]:
                    yield replace(one, message=f"{one.message}, and {study} rests on it")

    def _uncounted(self, evidence: Evidence, one: Absent, *, is_acknowledged: bool) -> Finding:
        if one.is_unmerged:
            return self.unmerged(one)
        run, records = evidence.ledger.gate_run, evidence.ledger.records
        # It is only a warning for a run that ended before the absent one, or that did not pass.
        is_fatal = run is None or (evidence.verdict == "pass" and one.version.time <= records[-1].time)
        severity: Severity = "error" if is_fatal and not is_acknowledged else "warning"
        versions = (*self.history.own_of(one.study), *self.history.elsewhere_of(one.study))
        fix = put_back(self.history, max(versions, key=lambda version: version.name), with_plan=False)
        message = f"git remembers the run {one.study}, which is not counted here"
        return ledger_finding("hidden-candidate", evidence.study, "", message, severity=severity, fix=fix)

    def _find_absent(self) -> Iterator[Absent]:
        history, found = self.history, set()
        for is_own, versions in ((True, history.own), (False, history.elsewhere)):
            for version in versions:
                if version.name != FIRST_RECORD or not version.signed or version.blob in found:
                    continue
                found.add(version.blob)
                files = read_files(self.root, version.study)
                if history.is_held(version, files) or history.is_reformatted(version, files):
                    continue
                if claim := claimed_run(history.content(version)):
                    yield Absent(version, claim, is_unmerged=not (is_own or version.lost))
