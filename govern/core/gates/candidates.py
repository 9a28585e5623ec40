"""A gate's earlier runs as a later run saw them, and the try, k, that they make it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from govern.core.evidence import Evidence, Family
from govern.core.format.frozen import Frozen, ItemList, digests_in
from govern.core.format.plan import Arm
from govern.core.format.records import Artifact, Attempt, Body, Record, Result, Void, Withdrawal

_ADDRESS = {"url", "key_env", "reuse"}  # These keys of an arm do not change what answers.


@dataclass(frozen=True)
class Earlier:
    """A run, with the records that it had when a later run began."""

    evidence: Evidence
    records: Sequence[Record[Body]]

    @classmethod
    def at(cls, evidence: Evidence, head: str | None) -> "Earlier":
        """If `head` is no verified record, it has none: the run is counted, and nothing is known of it."""
        digests = [record.digest for record in evidence.ledger.records if evidence.ledger.gate_run]
        return cls(evidence, evidence.ledger.records[: digests.index(head) + 1] if head in digests else [])

    @property
    def study(self) -> str:
        return self.evidence.study

    @property
    def frozen(self) -> Frozen | None:
        return self.evidence.ledger.frozen

    @property
    def after(self) -> Mapping[str, str]:
        run = self.evidence.ledger.gate_run
        return run.after if run else {}

    @property
    def attempts(self) -> list[Attempt]:
        return [record.body for record in self.records if isinstance(record.body, Attempt)]

    @property
    def is_void(self) -> bool:
        """Whether each attempt that it had was voided."""
        return sum(isinstance(record.body, Void) for record in self.records) == len(self.attempts)

    @property
    def result(self) -> Record[Result] | None:
        results = (run.result for run in self.evidence.ledger.runs if run.result)
        return next((one for one in results if one.header.sequence <= len(self.records)), None)

    @property
    def has_passed(self) -> bool:
        is_withdrawn = any(isinstance(record.body, Withdrawal) for record in self.records)
        return (
            not is_withdrawn
            and self.result is not None
            and self.result.body.outcome.figures.verdict == "pass"
        )

    @property
    def starts_anew(self) -> bool:
        """Whether it resets the count. A pass by the gate's own baseline does not: that costs nothing."""
        return self.has_passed and not own_arms_bound(self.frozen, self.attempts[-1])


def earlier_runs(family: Family, after: Mapping[str, str]) -> list[Earlier]:
    """The runs that `after` names, earliest first, in an order that no later run can change."""
    runs = [Earlier.at(family.runs[study], head) for study, head in after.items() if study in family.runs]
    return sorted(
        runs, key=lambda one: (len(one.after), one.records[0].header.time if one.records else "", one.study)
    )


def since_a_pass(earlier: Sequence[Earlier]) -> list[Earlier]:
    """The runs that no pass has followed. A pass ends the count only for the runs that it knew of."""
    closed = {study for one in earlier if one.starts_anew for study in (one.study, *one.after)}
    return [one for one in earlier if one.study not in closed]


def candidate_number(frozen: Frozen, earlier: Sequence[Earlier]) -> int:
    """k: one more than the runs since a pass, voided ones included, that shared items link to this one.

    The link may go through other runs. Otherwise a test set that is replaced bit by bit would keep k small.
    """
    marks, left, number = item_marks(frozen), {one.study: one for one in since_a_pass(earlier)}, 1
    while linked := [left.pop(study) for study in list(left) if has_seen(left[study], marks)]:
        number += len(linked)
        marks = {mark for one in linked if left and one.frozen for mark in item_marks(one.frozen)}
    return number


def item_marks(frozen: Frozen) -> set[str]:
    return {mark for name in frozen.endpoints for mark in marks_of(frozen.tasks[name].items)}


def marks_of(items: ItemList) -> set[str]:
    """The digests by which items are known, under another id or in another wording too."""
    return {*items.digests, *items.prompts, *digests_in(items.fuzzy_digests)}


def has_seen(run: Earlier, marks: set[str]) -> bool:
    if (frozen := run.frozen) is None:
        return True
    lists = [frozen.tasks[name].items for name in frozen.endpoints]
    # Most runs share their first item, and then the rest need not be read for each pair of runs.
    return any(not marks.isdisjoint(items.digests) or marks & marks_of(items) for items in lists)


def is_same_candidate(
    bound: Iterable[str], ours: Mapping[str, Artifact], theirs: Mapping[str, Artifact]
) -> bool:
    """Whether another run tested what is bound here, under any name or path."""
    return all(any(is_same_artifact(ours[name], other) for other in theirs.values()) for name in bound)


def candidates_in(frozen: Frozen | None, attempt: Attempt) -> dict[str, Artifact]:
    """The artifacts that a run bound. The gate's own arms are no candidates."""
    return {name: attempt.artifacts[name] for name in frozen.run.bound} if frozen and frozen.run else {}


def under_test(frozen: Frozen | None) -> list[str]:
    """The arms that a gate, or its run, is about. A gate may also leave a baseline to be bound."""
    if frozen is None:
        return []
    bound, plan = list(frozen.run.bound if frozen.run else frozen.plan.pending), frozen.plan
    others = [name for name in bound if name != plan.baseline]
    judged = {rule.arm for rule in plan.rules if rule.blocking}
    return [name for name in others if name in judged] or others or bound


def own_arms_bound(frozen: Frozen | None, attempt: Attempt) -> list[str]:
    """The gate's other arms that a run tested as its candidates, if it tested nothing else."""
    bound = {name: attempt.artifacts[name] for name in under_test(frozen)}
    own = {name: one for name, one in attempt.artifacts.items() if name not in bound}
    if not is_same_candidate(bound, bound, own):
        return []
    return [name for name, one in own.items() if any(is_same_artifact(one, it) for it in bound.values())]


def is_same_artifact(one: Artifact, other: Artifact) -> bool:
    """Whether both have the same weights or recording, served in the same way."""
    return serving_of(one.arm) == serving_of(other.arm) and has_same_files(one, other)


def has_same_files(one: Artifact, other: Artifact) -> bool:
    if one.arm.kind != other.arm.kind:
        return False
    if one.arm.recorded:
        ours, theirs = set(one.files.values()), set(other.files.values())
        return ours <= theirs or theirs <= ours
    return one.adapter_files == other.adapter_files and one.shares_weights(other)


def serving_of(arm: Arm) -> dict[str, object]:
    names = {"model", "adapter", "recorded"}
    return {key: value for key, value in arm.as_json().items() if key not in _ADDRESS | names}
