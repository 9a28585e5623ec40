"""The state of a ledger: what its records so far have established, and what may be done next."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from govern.core import invariants
from govern.core.draw import TooFewItemsError, draw_tasks, seed_from
from govern.core.errors import BreachError
from govern.core.format.frozen import Frozen, GateRun
from govern.core.format.records import (
    Amendment,
    Attempt,
    Body,
    Freeze,
    Pilot,
    PilotStart,
    Record,
    Result,
    Seen,
    Void,
    Withdrawal,
    Witness,
)
from govern.core.format.registry import INDEPENDENT_RUN
from govern.core.format.rows import ItemRow
from govern.core.timestamp import Stamp

Declaration = Record[Freeze] | Record[Amendment]


@dataclass
class Run:
    """An attempt, and its result once it has one."""

    attempt: Record[Attempt]
    result: Record[Result] | None = None


class Voided(NamedTuple):
    """An attempt that was taken back, and the record that did so."""

    attempt: Record[Attempt]
    void: Record[Void]


@dataclass
class Ledger:
    """A study's records so far, each of which was allowed where it stands."""

    study: str
    now: datetime
    timestamp_root: str | None = None  # An auditor's own, in place of the team's.
    records: list[Record[Body]] = field(default_factory=list)
    # The first record of each pilot, finished or not. Release 0.1 wrote only one, at the end.
    pilots_begun: list[Record[PilotStart] | Record[Pilot]] = field(default_factory=list)
    pilots: list[Record[Pilot]] = field(default_factory=list)  # The finished ones.
    declarations: list[Declaration] = field(default_factory=list)
    in_force: Declaration | None = None  # The last declaration that is not post hoc.
    post_hoc: set[str] = field(default_factory=set)  # The names of the amendments that change no verdict.
    frozen: Frozen | None = None  # Its study with the items drawn. None until a witnessed seed is given.
    runs: list[Run] = field(default_factory=list)
    voided: list[Voided] = field(default_factory=list)  # These attempts are not among the runs.
    witnesses: list[Record[Witness]] = field(default_factory=list)
    stamps: dict[str, Stamp] = field(default_factory=dict)  # By the witness record's name.
    withdrawal: Record[Withdrawal] | None = None
    nonce: str | None = None
    crossed: list[Record[Body]] = field(default_factory=list)  # Witnesses that an amendment has overtaken.
    gate: "Ledger | None" = None  # For a run of a standing gate: that gate, as it was when the run began.
    reused: list[ItemRow] = field(default_factory=list)  # The rows that such a run takes from earlier ones.

    @property
    def gate_run(self) -> GateRun | None:
        return self.frozen.run if self.frozen else None

    @property
    def is_gate(self) -> bool:
        return self.in_force is not None and self.in_force.body.frozen.is_gate

    @property
    def named_runs(self) -> dict[str, str]:
        """The runs that a gate's amendments list, each with a record that it had."""
        amendments = (record.body for record in self.declarations if isinstance(record.body, Amendment))
        return {study: head for amendment in amendments for study, head in amendment.runs.items()}

    @property
    def open_run(self) -> Run | None:
        return self.runs[-1] if self.runs and self.runs[-1].result is None else None

    @property
    def signers(self) -> dict[str, str]:
        return {key: name for record in self.records for key, name in record.signers.items()}

    @property
    def open_pilot(self) -> PilotStart | None:
        """The pilot that can be resumed. Any later record leaves it unfinished for good."""
        last = self.records[-1].body if self.records else None
        return last if isinstance(last, PilotStart) else None

    @property
    def seen(self) -> Seen:
        verdicts = [str(run.result.body.outcome.figures.verdict) for run in self.runs if run.result]
        pilots, voided = len(self.pilots_begun), len(self.voided)
        return Seen(pilots=pilots, attempts=len(self.runs), verdicts=verdicts, voided=voided)

    @property
    def has_begun(self) -> bool:
        """Whether any attempt has been signed, even one that was voided."""
        return bool(self.runs or self.voided)

    @property
    def is_after_void(self) -> bool:
        """Whether the latest attempt was voided."""
        last_run = self.runs[-1].attempt.header.sequence if self.runs else 0
        return bool(self.voided) and self.voided[-1].attempt.header.sequence > last_run

    @property
    def required(self) -> set[str]:
        """The witnesses that a run needs. No amendment takes one away."""
        declared = (record.body.frozen for record in self.declarations if record.name not in self.post_hoc)
        own: set[str] = {method for frozen in declared for method in frozen.policy.require}
        return own | self.gate.required if self.gate else own

    @property
    def piloted_prompts(self) -> set[str]:
        return prompts_of(self.pilots_begun)

    @property
    def is_format_1(self) -> bool:
        """Whether release 0.1 could have written it. Such a ledger is warned where a later one is refused."""
        return all(record.header.format == 1 for record in self.records)

    def is_author(self, names: Collection[str], before: int) -> bool:
        """Whether any of these names signed the plan before that record. A name may be a pattern."""
        earlier = [record for record in self.declarations if record.header.sequence < before]
        earlier += self.gate.declarations if self.gate else []
        authors = {name for record in earlier for name in record.names}
        return any(a == b or fnmatchcase(a, b) or fnmatchcase(b, a) for a in names for b in authors)

    def is_of_team(self, names: frozenset[str]) -> bool:
        """Whether any of these names has signed the plan or an attempt."""
        attempts = (record for record in self.records if isinstance(record.body, Attempt))
        is_author = self.is_author(names, self.records[-1].header.sequence + 1)
        return is_author or any(names & attempt.names for attempt in attempts)

    def is_own_witness(self, record: Record[Witness]) -> bool:
        """Whether an author gave this countersignature or seed with a second key."""
        is_personal = record.body.method in ("countersignature", "seed")
        return is_personal and self.is_author(record.names, record.header.sequence)

    def has_witness(self, method: str, *, lenient: bool = False) -> bool:
        """Whether the plan in force has this witness. For a push, whether the latest attempt has.

        `lenient` counts an author's second key, as release 0.1 did.
        """
        if self.gate and method != "push" and self.gate.has_witness(method):
            return True
        witnesses = [witness for witness in self.witnesses if lenient or not self.is_own_witness(witness)]
        if method == "seed":
            # A gate may be drawn anew, and then its earlier seeds vouch for nothing.
            seeds = [witness for witness in self.witnesses if witness.body.method == "seed"]
            return self.nonce is not None and seeds[-1] in witnesses
        covered = self.runs[-1].attempt if method == "push" and self.runs else self.in_force
        methods = (method, "seed") if method == "countersignature" else (method,)
        return covered is not None and any(
            witness.body.method in methods and witness.header.sequence > covered.header.sequence
            for witness in witnesses
        )

    def check_not_withdrawn(self) -> None:
        if self.withdrawal:
            raise self.out_of_order("has been withdrawn", "Start another study with `govern new`.")

    def check_unfrozen(self) -> None:
        self.check_not_withdrawn()
        if self.in_force:
            raise self.out_of_order(
                "is already frozen", f"To change it: govern amend {self.study} --reason ..."
            )

    def check_frozen(self) -> Declaration:
        if self.in_force is None:
            raise self.out_of_order("is not frozen", f"govern freeze {self.study}")
        return self.in_force

    def check_drawn(self) -> Frozen:
        self.check_frozen()
        if self.frozen is None:
            fix = f"Have a second signer run: govern witness {self.study} --seed"
            raise BreachError(
                "missing-witness", f"{self.study} has no items until its seed is witnessed", fix=fix
            )
        return self.frozen

    def check_may_attempt(self, required: set[str], *, lenient: bool = False) -> Frozen:
        self.check_not_withdrawn()
        frozen = self.check_drawn()
        if frozen.is_gate:
            bound = "".join(f" --bind {name}=CANDIDATE" for name in sorted(frozen.plan.pending))
            raise self.out_of_order(
                "is a standing gate, and each run of it needs a name",
                f"govern run {self.study} --as NAME{' --allow-code' * frozen.runs_code}{bound}",
            )
        if self.open_run:
            raise self.out_of_order("has an unfinished attempt", f"govern run {self.study}")
        # Best of many: every try is declared, and priced into the intervals.
        if len(self.runs) >= frozen.plan.attempts:
            raise BreachError(
                "too-many-attempts",
                f"{self.study} has used up its attempts: {len(self.runs)} of {frozen.plan.attempts}",
                fix=f"Read it with `govern report {self.study}`. Another run needs a new study.",
            )
        self.check_witnessed(required, lenient=lenient)
        return frozen

    def check_witnessed(self, required: set[str], *, lenient: bool = False) -> None:
        # A seed countersigns only the plan that it was given for, so an amended one needs that again.
        implied = ["countersignature"] if "seed" in required and not lenient else []
        for method in [*sorted(required - {"push", INDEPENDENT_RUN}), *implied]:
            if not self.has_witness(method, lenient=lenient):
                flag = "" if method == "countersignature" else f" --{method}"
                who = "Run" if method == "timestamp" else "Have a second signer run"
                fix = f"{who}: govern witness {self.study}{flag}"
                raise BreachError("missing-witness", f"the policy requires a {method} before a run", fix=fix)

    def check_floors(self, frozen: Frozen) -> None:
        measured = [pilot.body.frozen for pilot in self.pilots_begun]
        invariants.check_floors(frozen, [*measured, self.check_drawn()] if self.has_begun else measured)

    def drawn(self, frozen: Frozen, nonce: str | None = None) -> Frozen | None:
        """A declared study with its items drawn, if its seed is known."""
        nonce = nonce or self.nonce
        if frozen.plan.seed != "witness":
            return frozen
        try:
            return draw_tasks(frozen, seed_from(nonce)) if nonce else None
        except TooFewItemsError as error:
            raise BreachError("unsound-plan", str(error), fix="Amend the plan to ask for fewer.") from error

    def check_may_amend(self) -> None:
        if self.gate:
            fix = f"Amend its gate, which changes later runs: govern amend {self.gate.study} --reason ..."
            raise self.out_of_order("is a run of a standing gate, and has no plan of its own", fix)

    def out_of_order(self, state: str, fix: str) -> BreachError:
        return BreachError("out-of-order", f"{self.study} {state}", fix=fix)


def prompts_of(pilots: Collection[Record[PilotStart] | Record[Pilot]]) -> set[str]:
    tasks = (task for pilot in pilots for task in pilot.body.frozen.tasks.values())
    return {prompt for task in tasks for prompt in task.items.prompts}
