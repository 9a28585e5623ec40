"""What a ledger may hold, and an auditor would still want to be told."""

from collections.abc import Iterator

from govern.core.errors import ledger_finding
from govern.core.evidence import Evidence
from govern.core.findings import Finding
from govern.core.format.records import Body, Record, Witness


def disclosures(evidence: Evidence) -> Iterator[Finding]:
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
    for record in ledger.crossed:
        if isinstance(record.body, Witness) and not ledger.has_witness(method := record.body.method):
            message = f"the {method} by {record.signer} crossed with an amendment, so it must be given again"
            yield warning("crossed-witness", record, message)
    if frozen.checked == "offline" and any(source.hub for source in frozen.sources.values()):
        yield warning("offline-freeze", ledger.in_force, "the lock was trusted without asking the Hub again")
    for record in ledger.declarations[ledger.declarations.index(ledger.in_force) + 1 :]:
        yield warning("post-hoc", record, "the plan was amended after an attempt, which changes no verdict")
