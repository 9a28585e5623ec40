"""What a ledger may hold, and an auditor would still want to be told."""

from collections.abc import Iterator

from govern.core.errors import ledger_finding
from govern.core.evidence import Evidence
from govern.core.findings import Finding
from govern.core.format.records import Body, Record, Witness
from govern.core.state import Declaration, Ledger

_Disclosure = tuple[str, Record[Body], str]  # Its rule, its record and its message.


def disclosures(evidence: Evidence) -> Iterator[Finding]:
    for rule, record, message in _disclosed(evidence):
        yield ledger_finding(rule, evidence.study, record.name, message, severity="warning")


def _disclosed(evidence: Evidence) -> Iterator[_Disclosure]:
    ledger = evidence.ledger
    if evidence.acknowledgement:
        message = "the study's evidence does not verify, and this withdrawal acknowledges that"
        yield "acknowledged", evidence.acknowledgement, message
    if ledger.in_force is None:
        return
    known = set(ledger.declarations[0].body.frozen.signers)
    for record in ledger.records[ledger.declarations[0].header.sequence :]:
        if record.header.key not in known:
            known.add(record.header.key)
            message = f"the signer {record.signer} ({record.header.key}) was enrolled after the freeze"
            yield "new-signer", record, message
    yield from _of_witnesses(ledger, ledger.in_force)
    frozen = ledger.in_force.body.frozen
    if frozen.checked == "offline" and any(source.hub for source in frozen.sources.values()):
        yield "offline-freeze", ledger.in_force, "the lock was trusted without asking the Hub again"
    for record in ledger.declarations[ledger.declarations.index(ledger.in_force) + 1 :]:
        yield "post-hoc", record, "the plan was amended after an attempt, which changes no verdict"


def _of_witnesses(ledger: Ledger, in_force: Declaration) -> Iterator[_Disclosure]:
    for witness in ledger.witnesses:
        if ledger.is_own_witness(witness):
            message = (
                f"the {witness.body.method} is by {witness.signer}, whose key shares a name with an author's"
            )
            yield "same-signer", witness, message
    if ledger.nonce and not ledger.has_witness("countersignature", lenient=True):
        message = "the plan was amended after its seed was witnessed, and nobody has countersigned it since"
        yield "amended-after-seed", in_force, message
    for record in ledger.crossed:
        if isinstance(record.body, Witness) and not ledger.has_witness(method := record.body.method):
            message = f"the {method} by {record.signer} crossed with an amendment, so it must be given again"
            yield "crossed-witness", record, message
