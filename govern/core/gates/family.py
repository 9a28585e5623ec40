"""Verifies a standing gate and its runs together, from their bytes."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from pydantic import AliasPath, BaseModel, Field, ValidationError

from govern.core.disclosures import disclosures
from govern.core.errors import ledger_finding
from govern.core.evidence import Evidence, Family
from govern.core.format.base import Name
from govern.core.format.frozen import GateRun
from govern.core.format.names import record_name
from govern.core.gates.candidates import Earlier
from govern.core.trust import Trust
from govern.core.verify import verify_records

Files = Mapping[str, bytes]
FIRST_RECORD = record_name(1, "freeze")


class _Claim(BaseModel, defer_build=True):
    run: GateRun = Field(validation_alias=AliasPath("predicate", "body", "frozen", "run"))


class _Listing(BaseModel, defer_build=True):
    runs: dict[Name, str] = Field(validation_alias=AliasPath("predicate", "body", "runs"))


class _Loss(BaseModel, defer_build=True):
    run: GateRun = Field(validation_alias=AliasPath("predicate", "body", "run"))


def claim_in(files: Files) -> GateRun | None:
    """A run's link to its gate, unverified. If its first record is lost, its withdrawal holds the link."""
    if claim := claimed_run(files.get(FIRST_RECORD)):
        return claim
    for name in (name for name in files if name.endswith("-withdrawal.json")):
        with suppress(ValidationError):
            return _Loss.model_validate_json(files[name]).run
    return None


def listed_runs(gate: Files) -> set[str]:
    """The runs that a gate's amendments list, unverified."""
    listed: set[str] = set()
    for name in (name for name in gate if name.endswith("-amendment.json")):
        with suppress(ValidationError):
            listed.update(_Listing.model_validate_json(gate[name]).runs)
    return listed


def claimed_run(freeze: bytes | None) -> GateRun | None:
    """What a first record says of its gate, unverified. A run that this misses does not verify alone."""
    if freeze and b'"Frozen.run"' in freeze:
        with suppress(ValidationError):
            return _Claim.model_validate_json(freeze).run
    return None


def may_be_gate(files: Files) -> bool:
    return any(name.endswith(".json") and b'"Plan.standing"' in data for name, data in files.items())


def verify_family(
    gate: str, files: Files, others: Mapping[str, Files], trust: Trust, now: datetime
) -> Family:
    """`others` are the ledgers that claim to be runs of the gate, and those that any of them names."""
    family = Family(verify_records(gate, files, trust, now))
    family.gate.family = family
    claims = {study: claimed_run(theirs.get(FIRST_RECORD)) for study, theirs in others.items()}
    # A run names all that its earlier runs name, so it comes after them in this order.
    counts = {study: len(claim.after) if claim else -1 for study, claim in claims.items()}
    for study in sorted(others, key=lambda study: (counts[study], study)):
        run = verify_records(study, others[study], trust, now, family)
        if run.ledger.gate_run or run.acknowledgement or (claims[study] and run.is_broken):
            family.runs[study] = run
            if claim := claims[study] or claim_in(others[study]):
                family.claims[study] = claim
    family.runs = _in_order_of_time(family.runs, now)
    # Hidden candidate: the latest runs are named by no other run, but an amendment may name them.
    for study, head in family.gate.ledger.named_runs.items():
        listed = family.runs.get(study)
        if not (listed and (listed.acknowledgement or Earlier.at(listed, head).records)):
            message = f"an amendment lists the run {study}, which is missing or broken"
            fix = "Restore that run from git."
            family.gate.add([ledger_finding("hidden-candidate", gate, "", message, fix=fix)])
    for evidence in (family.gate, *family.runs.values()):
        evidence.add(list(disclosures(evidence)))
    return family


def _in_order_of_time(runs: dict[str, Evidence], now: datetime) -> dict[str, Evidence]:
    """Whatever its signer's clock said, a run comes after those that it names."""
    times: dict[str, datetime] = {}
    for study, run in runs.items():
        first = run.ledger.records[0] if run.ledger.records else run.acknowledgement
        after = run.ledger.gate_run.after if run.ledger.gate_run else {}
        times[study] = max([first.time if first else now, *(times[one] for one in after)])
    # A lost run that no other names may be the latest, so no earlier pass is listed after it.
    last = {study for study, run in runs.items() if not run.ledger.records}
    last -= {one for run in runs.values() if run.ledger.gate_run for one in run.ledger.gate_run.after}
    return {study: runs[study] for study in sorted(runs, key=lambda study: (study in last, times[study]))}
