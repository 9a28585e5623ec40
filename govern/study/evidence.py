"""What a ledger's own files prove: no git, no registry, no data. A published site is checked the same way."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from govern.analysis.analyse import Standing, analyse, standing_before
from govern.ledger.breach import BreachError, ledger_finding
from govern.ledger.chain import Record, digest_of_others, read_chain, read_record
from govern.ledger.course import Course
from govern.ledger.frozen import Frozen
from govern.ledger.layout import RECORD_NAME, rows_name
from govern.ledger.records import Amendment, Body, Freeze, Outcome, Pilot, Result, Withdrawal
from govern.ledger.rows import Rows, parse_rows
from govern.ledger.signers import Signers
from govern.study.soundness import check_sound
from govern.support.digests import digest_bytes
from govern.support.findings import Finding, errors_in
from govern.support.memory import without_collection

_TOLERANCE = 1e-9  # Another platform's libm may differ in the last bits.


@dataclass(frozen=True)
class Trust:
    """Whose word counts."""

    signers: Signers
    timestamp_root: str | None = None  # An auditor's own, in PEM.


@dataclass
class Evidence:
    """One study's ledger, examined. `course` holds its records up to the first that does not verify."""

    study: str
    files: Mapping[str, bytes]
    course: Course
    acknowledgement: Record[Body] | None = None  # A withdrawal that owns up to a broken ledger.
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_broken(self) -> bool:
        return bool(self.acknowledgement or errors_in(self.findings))

    @property
    def head(self) -> str | None:
        last = self.acknowledgement or (self.course.records[-1] if self.course.records else None)
        return last.digest if last else None

    def rows(self, record: Record[Body]) -> Rows:
        return parse_rows(self.files[rows_name(record.name)])

    def add(self, findings: list[Finding]) -> None:
        """An acknowledged error stays in view, as a warning."""
        if self.acknowledgement:
            findings = [replace(finding, severity="warning", fix="") for finding in findings]
        self.findings += findings


def examine(study: str, files: Mapping[str, bytes], trust: Trust) -> Evidence:
    course = Course(study, datetime.now(UTC), trust.timestamp_root)
    evidence = Evidence(study, files, course, _acknowledgement(study, files, trust.signers))
    with without_collection():
        records, problems = read_chain(study, files, trust.signers)
        for record in records:
            if finding := _admit(evidence, record):
                problems = [finding]
                break
    evidence.add([*problems, *disclosures(evidence)])
    return evidence


def _admit(evidence: Evidence, record: Record[Body]) -> Finding | None:
    course, body, file = evidence.course, record.body, record.name
    try:
        if isinstance(body, Pilot | Freeze | Amendment):
            check_sound(body.frozen)
        if isinstance(body, Pilot):
            file = rows_name(record.name)
            _check_outcome(evidence, record, body.outcome, body.frozen, Standing())
        elif isinstance(body, Result) and (run := course.open_run):
            file, frozen = rows_name(record.name), course.check_drawn()
            _check_outcome(
                evidence, record, body.outcome, frozen, standing_before(run.attempt.body, frozen, course.runs)
            )
        file = record.name
        course.admit(record)
    except BreachError as breach:
        return breach.finding(evidence.study, record.name if breach.rule == "wrong-figures" else file)
    return None


def _check_outcome(
    evidence: Evidence, record: Record[Body], outcome: Outcome, frozen: Frozen, standing: Standing
) -> None:
    data = evidence.files.get(rows_name(record.name))
    if data is None or digest_bytes(data) != outcome.rows:
        state = "are missing" if data is None else "have been changed"
        raise BreachError("rows-changed", f"the rows that {record.name} signed {state}")
    if frozen.plan.seed == "witness":
        raise BreachError("unsound-plan", "its items were never drawn")
    recomputed = analyse(frozen, parse_rows(data), standing).model_dump(mode="json")
    for path, signed, found in _differences("", outcome.figures.model_dump(mode="json"), recomputed):
        raise BreachError("wrong-figures", f"it gives {path[1:]} as {signed}, but its rows give {found}")


def _differences(path: str, signed: Any, found: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(signed, dict) and isinstance(found, dict):
        for key in signed | found:
            yield from _differences(f"{path}.{key}", signed.get(key), found.get(key))
    elif isinstance(signed, list) and isinstance(found, list):
        if len(signed) != len(found):
            yield path, f"{len(signed)} entries", len(found)
        for index, pair in enumerate(zip(signed, found, strict=False)):
            yield from _differences(f"{path}[{index}]", *pair)
    elif isinstance(signed, float) and isinstance(found, float):
        if not math.isclose(signed, found, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            yield path, signed, found
    elif signed != found:
        yield path, signed, found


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

    course = evidence.course
    if evidence.acknowledgement:
        message = "the study's evidence does not verify, and this withdrawal acknowledges that"
        yield warning("acknowledged", evidence.acknowledgement, message)
    if course.binding is None:
        return
    known = set(course.declarations[0].body.frozen.signers)
    for record in course.records[course.declarations[0].header.sequence :]:
        if record.header.key not in known:
            known.add(record.header.key)
            message = f"the signer {record.signer} ({record.header.key}) was enrolled after the freeze"
            yield warning("new-signer", record, message)
    frozen = course.binding.body.frozen
    if frozen.checked == "offline" and any(source.hub for source in frozen.sources.values()):
        yield warning("offline-freeze", course.binding, "the lock was trusted without asking the Hub again")
    for record in course.declarations[course.declarations.index(course.binding) + 1 :]:
        yield warning("post-hoc", record, "the plan was amended after an attempt, which changes no verdict")
