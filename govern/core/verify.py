"""What a ledger's own files prove: no git, no registry, no data. A published site is checked the same way."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

from govern.core.analysis.v1.analyse import Settled, settled_before
from govern.core.chain import Record, digest_of_others, read_chain, read_record
from govern.core.errors import BreachError, ledger_finding
from govern.core.findings import Finding, errors_in
from govern.core.format.figures import Verdict
from govern.core.format.names import RECORD_NAME, rows_name
from govern.core.format.records import Amendment, Body, Freeze, Pilot, Result, Withdrawal
from govern.core.format.rows import Rows, parse_rows
from govern.core.recompute import check_outcome
from govern.core.soundness import check_sound, unchecked_scorers
from govern.core.state import Ledger
from govern.ledger.signers import Signers
from govern.support.memory import without_collection

State = Literal["draft", "piloted", "frozen", "unfinished", "finished", "withdrawn", "broken"]


@dataclass(frozen=True)
class Trust:
    """Whose word counts."""

    signers: Signers
    timestamp_root: str | None = None  # An auditor's own, in PEM.


@dataclass
class Evidence:
    """One study's ledger, examined. `ledger` holds its records up to the first that does not verify."""

    study: str
    files: Mapping[str, bytes]
    ledger: Ledger
    acknowledgement: Record[Body] | None = None  # A withdrawal that owns up to a broken ledger.
    findings: list[Finding] = field(default_factory=list)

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
        return "frozen" if ledger.in_force else "piloted" if ledger.pilots else "draft"

    @property
    def verdict(self) -> Verdict:
        """The latest attempt decides. Withdrawing takes away a pass, and never a fail."""
        result = self.ledger.runs[-1].result if self.ledger.runs else None
        verdict = result.body.outcome.figures.verdict if result else "inconclusive"
        return verdict if self.state == "finished" or verdict == "fail" else "inconclusive"

    @property
    def head(self) -> str | None:
        last = self.acknowledgement or (self.ledger.records[-1] if self.ledger.records else None)
        return last.digest if last else None

    def rows(self, record: Record[Body]) -> Rows:
        return parse_rows(self.files[rows_name(record.name)])

    def add(self, findings: list[Finding]) -> None:
        """An acknowledged error stays in view, as a warning."""
        if self.acknowledgement:
            findings = [replace(finding, severity="warning", fix="") for finding in findings]
        self.findings += findings


def verify_ledger(study: str, files: Mapping[str, bytes], trust: Trust) -> Evidence:
    ledger = Ledger(study, datetime.now(UTC), trust.timestamp_root)
    evidence = Evidence(study, files, ledger, _acknowledgement(study, files, trust.signers))
    with without_collection():
        records, problems = read_chain(study, files, trust.signers)
        for record in records:
            if finding := _admit(evidence, record):
                problems = [finding]
                break
    evidence.add([*problems, *disclosures(evidence)])
    return evidence


def _admit(evidence: Evidence, record: Record[Body]) -> Finding | None:
    try:
        _recompute(evidence, record)
        evidence.ledger.admit(record)
    except BreachError as breach:
        is_in_rows = breach.rule in ("rows-changed", "wrong-items")
        return breach.finding(evidence.study, rows_name(record.name) if is_in_rows else record.name)
    except (ValueError, LookupError, ArithmeticError) as error:
        # A key holder can sign nonsense, which must not keep the other studies from being verified.
        message = f"it cannot be recomputed: {type(error).__name__}: {error}"
        return ledger_finding("unsound-plan", evidence.study, record.name, message)
    return None


def _recompute(evidence: Evidence, record: Record[Body]) -> None:
    ledger, body = evidence.ledger, record.body
    if isinstance(body, Pilot | Freeze | Amendment):
        check_sound(body.frozen)
    if isinstance(body, Pilot):
        check_outcome(record.name, body.outcome, evidence.files, body.frozen, Settled())
    elif isinstance(body, Result) and (run := ledger.open_run):
        frozen = ledger.check_drawn()
        settled = settled_before(run.attempt.body, frozen, ledger.runs)
        check_outcome(record.name, body.outcome, evidence.files, frozen, settled)


def _acknowledgement(study: str, files: Mapping[str, bytes], signers: Signers) -> Record[Body] | None:
    last = max(filter(RECORD_NAME.fullmatch, files), default="")
    if not last.endswith("-withdrawal.json"):
        return None
    try:
        record = read_record(study, last, files, signers)
    except BreachError:
        return None
    covers = isinstance(record.body, Withdrawal) and record.body.acknowledges == digest_of_others(files, last)
    return record if covers else None


def disclosures(evidence: Evidence) -> Iterator[Finding]:
    """What is allowed, and what an auditor would still want to be told."""

    def warning(rule: str, record: Record[Body], message: str) -> Finding:
        return ledger_finding(rule, evidence.study, record.name, message, severity="warning")

    ledger = evidence.ledger
    if evidence.acknowledgement:
        message = "the study's evidence does not verify, and this withdrawal acknowledges that"
        yield warning("acknowledged", evidence.acknowledgement, message)
    if ledger.in_force is None:
        return
    known = set(ledger.declarations[0].body.frozen.signers)
    for record in ledger.records[ledger.declarations[0].header.sequence :]:
        if record.header.key not in known:
            known.add(record.header.key)
            message = f"the signer {record.signer} ({record.header.key}) was enrolled after the freeze"
            yield warning("new-signer", record, message)
    authors = {record.signer for record in ledger.declarations}
    for witness in ledger.witnesses:
        if witness.body.method in ("countersignature", "seed") and witness.signer in authors:
            message = f"the {witness.body.method} is by another key of {witness.signer}, who signed the plan"
            yield warning("same-signer", witness, message)
    frozen = ledger.in_force.body.frozen
    for name in unchecked_scorers(frozen):
        message = f"{name} froze a scorer version that this release lacks, so its metrics are unchecked"
        yield warning("unchecked-scorer", ledger.in_force, message)
    if frozen.checked == "offline" and any(source.hub for source in frozen.sources.values()):
        yield warning("offline-freeze", ledger.in_force, "the lock was trusted without asking the Hub again")
    for record in ledger.declarations[ledger.declarations.index(ledger.in_force) + 1 :]:
        yield warning("post-hoc", record, "the plan was amended after an attempt, which changes no verdict")
