"""What a ledger's witnesses show, and what they do not."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from govern.core.format.base import Model
from govern.core.format.registry import WitnessKind
from govern.core.state import Ledger
from govern.support.wording import listed

_WITNESSES = {
    "countersignature": "a second key's countersignature",
    "seed": "a second key's seed",
    "timestamp": "a timestamp",
    "push": "a push to a remote",
}


class WitnessReport(Model):
    """Evidence from outside the author's key that the plan existed, such as a timestamp."""

    record: str = Field(description="Its file in the ledger.")
    method: WitnessKind = Field(description="The kind of witness.")
    in_advance: bool = Field(description="Whether it covers the binding plan, and came before any result.")
    description: str = Field(description="Who the witness is, in words.")


def witnesses_of(ledger: Ledger) -> Iterator[WitnessReport]:
    if ledger.gate:  # They vouch for the plan of each run that follows them.
        for one in witnesses_of(ledger.gate):
            yield one.model_copy(update={"record": f"../{ledger.gate.study}/{one.record}"})
    first_attempt = ledger.runs[0].attempt.header.sequence if ledger.runs else float("inf")
    binding = ledger.in_force.header.sequence if ledger.in_force else 0
    for record in ledger.witnesses:
        body, sequence = record.body, record.header.sequence
        in_advance = binding < sequence < first_attempt and not ledger.is_own_witness(record)
        if stamp := ledger.stamps.get(record.name):
            description = f"{stamp.authority}, at {stamp.time:%F %T} UTC"
        elif body.method == "push":
            description = f"remote {body.remote}; govern cannot check this, so look in that remote's own log"
            # Whether it falls between an attempt and its result.
            in_advance |= any(
                run.attempt.header.sequence < sequence
                and (not run.result or sequence < run.result.header.sequence)
                for run in ledger.runs
            )
        else:
            description = f"{record.signer} ({record.header.key})"
        yield WitnessReport(
            record=record.name, method=body.method, in_advance=in_advance, description=description
        )


def assurance_of(witnesses: Sequence[WitnessReport]) -> str:
    early = [
        words
        for method, words in _WITNESSES.items()
        if any(w.method == method and w.in_advance for w in witnesses)
    ]
    late = (
        " Its other witnesses came afterwards, cover an earlier plan, or are its authors' own."
        if len(witnesses) > sum(w.in_advance for w in witnesses)
        else ""
    )
    if not early:
        return (
            "No witness in advance: the signatures show who signed what in which order, but not that nobody "
            f"ran the test privately or rewrote the whole history.{late}"
        )
    return (
        f"Witnessed in advance by {listed(early)}, each only as independent as its source. "
        f"That does not show that nobody ran these items privately first.{late}"
    )
