"""Whether a run may begin. Its records must agree with its gate's ledger and with the earlier runs."""

from collections.abc import Mapping

from govern.core.errors import BreachError
from govern.core.evidence import Family
from govern.core.format.frozen import Frozen, GateRun
from govern.core.format.records import Artifact
from govern.core.format.registry import INDEPENDENT_RUN
from govern.core.gates.binding import is_derived
from govern.core.gates.candidates import (
    Earlier,
    candidate_number,
    candidates_in,
    earlier_runs,
    is_same_candidate,
)
from govern.core.gates.editions import loosenings
from govern.core.gates.reuse import reusable
from govern.core.order import as_of
from govern.core.state import Ledger


def adopt(ledger: Ledger, frozen: Frozen, family: Family | None) -> None:
    """Give a run's empty ledger its gate and its reused rows, or raise BreachError."""
    if (run := frozen.run) is None:
        return
    gate = as_of(family.gate.ledger, run.head) if family and family.gate.study == run.gate else None
    if family is None or gate is None or gate.frozen is None or not gate.frozen.is_gate:
        raise BreachError(
            "gate-mismatch", f"it names a record of the gate {run.gate} that is missing or broken"
        )
    gate.check_not_withdrawn()
    gate.check_witnessed(gate.required)
    # Moved goalposts: a run that wrote its own rules could pass anything.
    if ledger.records or run.plan != gate.check_frozen().digest or not is_derived(frozen, run, gate.frozen):
        raise BreachError("gate-mismatch", f"it differs from the gate {run.gate} in more than what was bound")
    earlier = earlier_runs(family, run.after)
    _check_earlier(run, gate, earlier)
    # Best of many: each candidate since the last pass makes the next one's share smaller.
    if run.candidate != (number := candidate_number(frozen, earlier)):
        message = f"it says that it is try {run.candidate}, and the runs before it make it try {number}"
        raise BreachError("wrong-candidate-number", message)
    ledger.gate = gate
    ledger.reused = reusable(frozen, earlier, family, independent=INDEPENDENT_RUN in gate.required)


def _check_earlier(run: GateRun, gate: Ledger, earlier: list[Earlier]) -> None:
    """Hidden candidate: each run that this one, an earlier one or the gate names is there, and counted."""
    editions = {record.digest for record in gate.declarations}
    for one in earlier:
        theirs = one.evidence.ledger.gate_run
        if not one.records and not one.evidence.acknowledgement:
            raise BreachError(
                "hidden-candidate", f"the earlier run {one.study} has lost records, or is broken"
            )
        if theirs and theirs.plan not in editions:
            raise BreachError("old-edition", f"it runs an older edition of {run.gate} than {one.study} did")
    named = {*run.after, *gate.named_runs, *(study for one in earlier for study in one.after)}
    if hidden := named - {one.study for one in earlier}:
        fate = "is missing" if min(hidden) in run.after else "is not counted"
        raise BreachError("hidden-candidate", f"the earlier run {min(hidden)} {fate}")


def check_first_run(frozen: Frozen, artifacts: Mapping[str, Artifact], family: Family | None) -> None:
    """Run until it passes: one artifact gets one run. After a void it gets another, under rules as strict."""
    if frozen.run is None or family is None:
        return
    for one in earlier_runs(family, frozen.run.after):
        tested = (candidates_in(one.frozen, attempt) for attempt in one.attempts)
        if one.frozen is None or not any(is_same_candidate(frozen.run.bound, artifacts, it) for it in tested):
            continue
        if not one.is_void:
            raise repeated(one.study)
        if loosened := next(loosenings(one.frozen, frozen, may_move=True), None):
            raise BreachError(
                "repeated-candidate",
                f"this candidate was voided in {one.study}, and the gate has since changed {loosened}",
                fix=f"That would be post hoc. Amend {frozen.run.gate} back, or bind another candidate.",
            )


def repeated(study: str) -> BreachError:
    return BreachError(
        "repeated-candidate",
        f"this candidate was already run as {study}, and one artifact gets one run",
        fix=f"Read `govern report {study}`. A new served model needs a new name at its server.",
    )


def is_overtaken(study: str, frozen: Frozen, family: Family) -> bool:
    """Whether the gate has been run, amended or withdrawn since this run was signed."""
    gate, run = family.gate.ledger, frozen.run
    if run is None:
        return False
    return bool(
        family.runs.keys() - {study, *run.after} or gate.withdrawal or gate.check_frozen().digest != run.plan
    )
