"""A verified ledger: its records, what is wrong with it, its state and its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from govern.core.findings import Finding, errors_in
from govern.core.format.figures import Verdict
from govern.core.format.frozen import GateRun
from govern.core.format.records import Body, Pilot, Record, Result
from govern.core.format.rows import ItemRow, Rows, parse_rows
from govern.core.recompute import signed_rows
from govern.core.state import Ledger

State = Literal["draft", "piloted", "frozen", "unfinished", "finished", "withdrawn", "broken"]
FirstHand = Mapping[tuple[str, str], Mapping[tuple[str, str], list[ItemRow]]]  # Arm and task; id and digest.


@dataclass
class Evidence:
    """One study's ledger, checked. `ledger` holds its records up to the first that does not verify."""

    study: str
    files: Mapping[str, bytes]
    ledger: Ledger
    acknowledgement: Record[Body] | None = None  # A withdrawal that admits that the ledger is broken.
    findings: list[Finding] = field(default_factory=list)
    family: "Family | None" = field(default=None, repr=False, compare=False)  # Of a gate, and of its runs.

    @property
    def is_broken(self) -> bool:
        return bool(self.acknowledgement or errors_in(self.findings))

    @property
    def state(self) -> State:
        ledger = self.ledger
        if self.is_broken:
            return "broken"
        if ledger.withdrawal:
            return "withdrawn"
        if ledger.runs:
            return "unfinished" if ledger.open_run else "finished"
        return "frozen" if ledger.in_force else "piloted" if ledger.pilots_begun else "draft"

    @property
    def verdict(self) -> Verdict:
        """The verdict of the latest attempt. Withdrawing takes away a pass, and never a fail."""
        if self.failed_attempt and self.state != "finished" and not self.ledger.is_format_1:
            return "fail"
        result = self.ledger.runs[-1].result if self.ledger.runs else None
        verdict = result.body.outcome.figures.verdict if result else "inconclusive"
        return verdict if self.state == "finished" or verdict == "fail" else "inconclusive"

    @property
    def failed_attempt(self) -> int | None:
        """The latest attempt that failed, unless a later one passed."""
        for run in reversed(self.ledger.runs):
            if run.result and (verdict := run.result.body.outcome.figures.verdict) in ("pass", "fail"):
                return run.attempt.body.number if verdict == "fail" else None
        return None

    @property
    def head(self) -> str | None:
        last = self.acknowledgement or (self.ledger.records[-1] if self.ledger.records else None)
        return last.digest if last else None

    def rows(self, record: Record[Pilot] | Record[Result]) -> Rows:
        return parse_rows(b"".join(signed_rows(record.name, record.body.outcome, self.files)))

    def add(self, findings: list[Finding]) -> None:
        """An acknowledged error stays in view, as a warning."""
        if self.acknowledgement:
            findings = [replace(finding, severity="warning", fix="") for finding in findings]
        self.findings += findings


@dataclass
class Family:
    """A standing gate and its runs, which can only be verified together."""

    gate: Evidence
    runs: dict[str, Evidence] = field(default_factory=dict)  # By name, the latest last.
    claims: dict[str, GateRun] = field(default_factory=dict)  # What each run says of itself, even if broken.
    # The rows that can be reused, kept so that each result is parsed once.
    rows: dict[str, FirstHand] = field(default_factory=dict)

    @property
    def latest(self) -> Evidence | None:
        return next(reversed(self.runs.values()), None)

    @property
    def heads(self) -> dict[str, str]:
        return {study: run.head for study, run in self.runs.items() if run.head}
