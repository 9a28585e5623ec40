"""Which record may follow which. Writers and verifiers obey the same rules."""

from datetime import timedelta
from typing import cast

from govern.core import invariants
from govern.core.changes import changes_between
from govern.core.draw import drawn_ids
from govern.core.errors import BreachError, EarlyError
from govern.core.format.frozen import Frozen
from govern.core.format.records import (
    Amendment,
    Attempt,
    Body,
    Freeze,
    Pilot,
    PilotStart,
    Record,
    Result,
    Void,
    Withdrawal,
    Witness,
)
from govern.core.format.registry import INDEPENDENT_RUN
from govern.core.state import Declaration, Ledger, Run, Voided
from govern.core.timestamp import check_token

CLOCK_SKEW = timedelta(minutes=10)


def take_in(ledger: Ledger, record: Record[Body]) -> None:
    """Add the next record to the ledger, or raise BreachError."""
    _check_time(ledger, record)
    if not isinstance(record.body, Witness):
        ledger.check_not_withdrawn()
    match record.body:
        case PilotStart():
            _begin_pilot(ledger, cast(Record[PilotStart], record))
        case Pilot():
            _admit_pilot(ledger, cast(Record[Pilot], record))
        case Freeze() | Amendment():
            _admit_declaration(ledger, cast(Declaration, record))
        case Attempt():
            _admit_attempt(ledger, cast(Record[Attempt], record))
        case Result():
            _admit_result(ledger, cast(Record[Result], record))
        case Void():
            _admit_void(ledger, cast(Record[Void], record))
        case Witness():
            _admit_witness(ledger, cast(Record[Witness], record))
        case Withdrawal():
            ledger.withdrawal = cast(Record[Withdrawal], record)
    ledger.records.append(record)


def as_of(ledger: Ledger, head: str) -> Ledger | None:
    """The ledger when that was its last record. None if it has no such record."""
    known, chain = {record.digest: record for record in (*ledger.records, *ledger.crossed)}, []
    while record := known.get(head):
        chain.append(record)
        head = record.header.previous or ""
    if head or not chain:
        return None
    then = Ledger(ledger.study, ledger.now, ledger.timestamp_root)
    for record in reversed(chain):
        take_in(then, record)
    return then


def _check_time(ledger: Ledger, record: Record[Body]) -> None:
    stamped = (stamp.time - CLOCK_SKEW for stamp in ledger.stamps.values())
    if ledger.records and record.time < max([ledger.records[-1].time, *stamped]):
        message = f"it is dated {record.header.time}, before a record or timestamp that it follows"
        raise BreachError("backdated", message, fix="Set this machine's clock.")
    if record.time > ledger.now + timedelta(days=1):
        message = f"it is dated {record.header.time}, which is over a day in the future"
        wait = f"wait until {record.time - timedelta(days=1):%F %T} UTC"
        raise EarlyError(
            "backdated",
            f"{message}: {record.signer}'s clock is fast, or this one is slow",
            fix=f"If this clock is right, set theirs, and {wait}.",
        )


def _begin_pilot(ledger: Ledger, record: Record[PilotStart] | Record[Pilot]) -> None:
    ledger.check_unfrozen()
    ledger.check_floors(record.body.frozen)
    ledger.pilots_begun.append(record)


def _admit_pilot(ledger: Ledger, record: Record[Pilot]) -> None:
    start, body = ledger.open_pilot, record.body
    if ledger.is_format_1 and record.header.format == 1:
        _begin_pilot(ledger, record)
    elif start is None or (start.frozen, start.artifacts) != (body.frozen, body.artifacts):
        raise BreachError("out-of-order", "it does not end the pilot that was begun before it")
    ledger.pilots.append(record)


def _admit_declaration(ledger: Ledger, record: Declaration) -> None:
    body = record.body
    if isinstance(body, Freeze):
        ledger.check_unfrozen()
    else:
        ledger.check_frozen()
        before = ledger.declarations[-1].body.frozen
        if body.seen != ledger.seen or body.changes != changes_between(before, body.frozen):
            raise BreachError("false-amendment", "it misstates what was changed, or what had been seen")
        if body.frozen.analysis != before.analysis:
            raise BreachError("false-amendment", "it names another analysis than the freeze")
    _check_standing(ledger, body)
    ledger.check_floors(body.frozen)
    if ledger.has_begun:
        ledger.post_hoc.add(record.name)
        _take_new_address(ledger, record)
    else:
        invariants.check_unpiloted(body.frozen, ledger.piloted_prompts)
        if ledger.in_force and ledger.nonce:
            _check_draw(ledger, ledger.in_force.body.frozen, body)
        ledger.in_force, ledger.frozen = record, ledger.drawn(body.frozen)
    ledger.declarations.append(record)


def _check_standing(ledger: Ledger, body: Freeze | Amendment) -> None:
    if body.frozen.run and not ledger.gate:
        raise BreachError("gate-mismatch", "it says that it is a run, and its gate has not been checked")
    if isinstance(body, Amendment):
        ledger.check_may_amend()
        # Best of many: as an ordinary study, a gate would get the whole budget back.
        if (ledger.is_gate or body.runs) and not body.frozen.is_gate:
            raise ledger.out_of_order("is a standing gate, and stays one", "Put `standing: true` back.")


def _check_draw(ledger: Ledger, before: Frozen, body: Freeze | Amendment) -> None:
    """A gate that has been run since its seed was given may draw anew, with another witnessed seed."""
    try:
        invariants.check_same_draw(before, body.frozen)
    except BreachError:
        if not (isinstance(body, Amendment) and body.runs.keys() - ledger.named_runs.keys()):
            raise
        ledger.nonce = None


def _take_new_address(ledger: Ledger, record: Declaration) -> None:
    """Moved goalposts: after a void, a plan binds only if all that changed is how an arm is reached."""
    before, after = ledger.check_frozen().body.frozen, record.body.frozen
    if ledger.is_after_void and invariants.differs_only_in_reach(before, after):
        ledger.post_hoc.discard(record.name)
        ledger.in_force, ledger.frozen = record, ledger.drawn(after)


def _admit_void(ledger: Ledger, record: Record[Void]) -> None:
    run = ledger.open_run
    if run is None or record.body.attempt != run.attempt.digest:
        raise BreachError("out-of-order", "it voids no unfinished attempt")
    # Run until it passes: the team could otherwise drop every independent run that it did not like.
    if INDEPENDENT_RUN in ledger.required and ledger.is_of_team(record.names):
        raise BreachError(
            "bad-independent-run",
            "the policy requires an independent run, so only a second signer can void an attempt",
            fix="Have the signer who was to run it give this command.",
        )
    ledger.voided.append(Voided(ledger.runs.pop().attempt, record))
    _take_new_address(ledger, ledger.declarations[-1])  # The plan may have been mended first.


def _admit_attempt(ledger: Ledger, record: Record[Attempt]) -> None:
    frozen = ledger.check_may_attempt(
        ledger.required, lenient=ledger.is_format_1 and record.header.format == 1
    )
    if (record.body.number, record.body.plan) != (len(ledger.runs) + 1, ledger.check_frozen().digest):
        raise BreachError("out-of-order", "it is not the next attempt at the plan that binds")
    if record.body.candidate != (frozen.run.candidate if frozen.run else None):
        raise BreachError(
            "wrong-candidate-number", "it gives the candidate another number than its freeze does"
        )
    invariants.check_artifacts(frozen, record.body)
    ledger.runs.append(Run(record))


def _admit_result(ledger: Ledger, record: Record[Result]) -> None:
    run = ledger.open_run
    if run is None or record.body.attempt != run.attempt.digest:
        raise BreachError("out-of-order", "it ends no unfinished attempt")
    if "push" in ledger.required and not ledger.has_witness("push"):
        raise BreachError("missing-witness", "the policy requires the attempt to be pushed before it runs")
    frozen_scorers = {name: task.code for name, task in ledger.check_drawn().tasks.items()}
    if record.body.outcome.environment.scorers != frozen_scorers:
        raise BreachError("artifact-changed", "it was scored by other code than the frozen scorers")
    run.result = record


def _admit_witness(ledger: Ledger, record: Record[Witness]) -> None:
    in_force, body = ledger.check_frozen(), record.body
    authors = {earlier.header.key for earlier in ledger.declarations}
    if body.method in ("countersignature", "seed") and record.header.key in authors:
        message = f"a {body.method} needs a second key, and this one signed the plan"
        raise BreachError("bad-witness", message, fix="Have another enrolled signer run this command.")
    if body.method == "seed":
        _admit_seed(ledger, in_force.body.frozen, body)
    elif body.method == "timestamp":
        root = ledger.timestamp_root or in_force.body.frozen.timestamp_root or body.root
        stamp = check_token(body.token or "", root or "", ledger.records[-1].data)
        # A record is never dated before the one that it follows, whose signer's clock may be fast.
        latest = max(stamp.time + CLOCK_SKEW, ledger.records[-1].time)
        if not stamp.time - CLOCK_SKEW <= record.time <= latest:
            message = f"it is dated {record.header.time}, but its timestamp says {stamp.time:%F %T} UTC"
            raise BreachError("backdated", message, fix="Set this machine's clock.")
        ledger.stamps[record.name] = stamp
    elif body.method == "push" and not body.remote:
        raise BreachError("bad-witness", "a push names no remote")
    ledger.witnesses.append(record)


def _admit_seed(ledger: Ledger, pools: Frozen, body: Witness) -> None:
    if pools.plan.seed != "witness" or ledger.nonce:
        raise ledger.out_of_order("already has its seed", "Only a plan with `seed: witness` takes one, once.")
    frozen = ledger.drawn(pools, body.nonce)
    if frozen is None or body.draw != drawn_ids(frozen):
        raise BreachError("bad-witness", "the items that it lists are not those that its nonce draws")
    ledger.frozen, ledger.nonce = frozen, body.nonce
