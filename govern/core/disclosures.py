"""The warnings about things that a ledger may contain, but that an auditor should know of."""

from collections.abc import Iterator

from govern.core.errors import ledger_finding
from govern.core.evidence import Evidence
from govern.core.findings import Finding
from govern.core.format.records import Body, Record, Witness
from govern.core.format.registry import INDEPENDENT_RUN
from govern.core.gates.cautions import run_cautions
from govern.core.state import Declaration, Ledger, Run
from govern.core.thinning import thinnings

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
    yield from ((rule, ledger.in_force, message) for rule, message in run_cautions(evidence))
    known = _known_signers(ledger.gate or ledger)
    for record in ledger.records[0 if ledger.gate else ledger.declarations[0].header.sequence :]:
        for key, name in record.signers.items():
            if key not in known:
                known.add(key)
                words = f"the signer {name} ({key}) was enrolled after the freeze"
                if gate := ledger.gate:
                    words += f". An earlier signer can vouch for it in later runs: govern amend {gate.study}"
                yield "new-signer", record, words
    for run in ledger.runs:
        for rule, words in _second_tries(ledger, run):
            yield rule, run.result or run.attempt, f"attempt {run.attempt.body.number} {words}"
    yield from _of_witnesses(ledger, ledger.in_force)
    yield from _of_plan(ledger, ledger.in_force)
    for record in ledger.declarations:
        if record.name in ledger.post_hoc:
            yield "post-hoc", record, "the plan was amended after an attempt, which changes no verdict"
    for _, void in ledger.voided:
        elsewhere = ", who did not have its work at hand" if void.body.unchecked else ""
        voided = f'an attempt was voided ("{void.body.reason}") by {void.signer}{elsewhere}'
        yield "voided", void, f"{voided}. govern cannot check that nobody saw a response"


def _known_signers(ledger: Ledger) -> set[str]:
    """The keys enrolled at the freeze. For a gate, also those that a known signer's amendment lists."""
    known = set(ledger.declarations[0].body.frozen.signers)
    for record in ledger.declarations[1:] if ledger.is_gate else ():
        if record.header.key in known:
            known.update(record.body.frozen.signers)
    return known


def _of_plan(ledger: Ledger, in_force: Declaration) -> Iterator[_Disclosure]:
    if gate := ledger.gate:  # What is said of a gate holds for each run of it.
        yield from ((rule, in_force, words) for rule, _, words in _disclosed(Evidence(gate.study, {}, gate)))
        return
    frozen = in_force.body.frozen
    yield from (("thinned-pool", in_force, message) for message in thinnings(ledger, frozen))
    if frozen.checked == "offline" and any(facts.gating != "local" for facts in frozen.facts.values()):
        yield "offline-freeze", in_force, "the lock was trusted without asking the Hub again"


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
            yield "stale-witness", record, message


def _second_tries(ledger: Ledger, run: Run) -> Iterator[tuple[str, str]]:
    """Run until it passes: each way in which responses of this attempt may have been seen and dropped."""
    begun, ended = run.attempt.header.sequence, run.result.header.sequence if run.result else float("inf")
    pushed = sum(one.body.restart for one in ledger.witnesses if begun < one.header.sequence < ended)
    signed = run.result.body.outcome.environment if run.result else None
    if restarts := max(pushed, signed.restarts if signed else 0):
        times = "once" if restarts == 1 else f"{restarts} times"
        yield "restarted", f"was restarted from nothing at least {times}, and any earlier responses are gone"
    if signed and signed.lost_responses:
        yield (
            "lost-responses",
            f"had at least {signed.lost_responses} of its stored answers deleted or changed",
        )
    if signed and signed.uncollected_jobs:
        yield (
            "lost-responses",
            f"left {signed.uncollected_jobs} of its packed copies uncollected, and perhaps run",
        )
    if run.result and not run.result.runner and INDEPENDENT_RUN in ledger.required:
        yield "missing-independent-run", "was closed without its independent run, whose outcome is not known"
