"""The warnings about things that a gate's runs may do, but that make a wrong pass more likely."""

from collections.abc import Iterator
from typing import NamedTuple

from govern.core.evidence import Evidence, Family
from govern.core.format.frozen import Frozen, GateRun
from govern.core.format.records import Amendment, Artifact, Attempt, Record, Result
from govern.core.format.registry import INDEPENDENT_RUN
from govern.core.gates.candidates import (
    Earlier,
    candidates_in,
    earlier_runs,
    has_same_files,
    is_same_artifact,
    is_same_candidate,
    item_marks,
    own_arms_bound,
    serving_of,
    since_a_pass,
    under_test,
)
from govern.core.gates.editions import free_to_change, loosenings, lost_items, other_draws
from govern.core.served_names import is_same_model
from govern.core.state import Run


def run_cautions(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """The id and the message of each caution about this run."""
    family, ledger, frozen = evidence.family, evidence.ledger, evidence.ledger.frozen
    if family is None or frozen is None or frozen.run is None:
        return
    yield from _beside_others(evidence, frozen, frozen.run, family)
    yield from _overtaken(evidence, frozen.run, family)
    earlier = earlier_runs(family, frozen.run.after)
    if ledger.runs:
        yield from _of_candidate(frozen, frozen.run, ledger.runs[-1].attempt.body, earlier)
        yield from _other_models(frozen.run, ledger.runs[-1])
        for name in under_test(frozen):
            if words := next(_earlier_tests(frozen, name, ledger.runs[-1], earlier), None):
                yield "repeated-candidate", words
    for name in frozen.run.bound if INDEPENDENT_RUN in ledger.required else ():
        if frozen.plan.arms[name].recorded:
            words = f"the policy requires an independent run, and {name} is the team's own recording"
            yield "missing-independent-run", f"{words}, which may be the best of many"
    if evidence.verdict == "pass":
        counted = since_a_pass(earlier)
        for one in (one for one in counted if not one.records):
            unknown = "govern cannot check that it tested another model, or that the gate is as strict now"
            yield "hidden-candidate", f"the earlier run {one.study} has lost records, so {unknown}"
        for one in counted:
            if changed := list(dict.fromkeys(_changes_since(one, evidence))):
                words = f"after {one.study} did not pass, the gate changed {', '.join(changed)}"
                yield "loosened-gate", f"{words}, which may have made this pass easier"
                break


def _of_candidate(
    frozen: Frozen, run: GateRun, attempt: Attempt, earlier: list[Earlier]
) -> Iterator[tuple[str, str]]:
    if arms := own_arms_bound(frozen, attempt):
        words = f"the candidate is the gate's own arm {', '.join(arms)}"
        yield "repeated-candidate", f"{words}, so nothing new was tested, and the count of tries goes on"
    # A new name for the run must not shed the caution of a void.
    for one in (one for one in earlier if one.is_void):
        tested = (candidates_in(one.frozen, theirs) for theirs in one.attempts)
        if any(is_same_candidate(run.bound, attempt.artifacts, it) for it in tested):
            unknown = "govern cannot check that nobody saw a response"
            yield "voided", f"an attempt on this candidate was voided in {one.study}. {unknown}"


class _Tested(NamedTuple):
    """An arm's artifact, and for a served arm the name that it answered under."""

    artifact: Artifact
    answered_as: str

    @classmethod
    def of(cls, name: str, attempt: Attempt, result: Record[Result] | None) -> "_Tested":
        said = result.body.outcome.environment.arms.get(name, {}) if result else {}
        artifact = attempt.artifacts[name]
        return cls(artifact, said.get("served_model", artifact.arm.name or "") if artifact.arm.url else "")

    def is_model_of(self, other: "_Tested") -> bool:
        """Whether both are one model, however each is served."""
        ours, theirs = self.answered_as, other.answered_as
        return has_same_files(self.artifact, other.artifact) and (
            is_same_model(ours, theirs) or is_same_model(theirs, ours)
        )

    def is_served_like(self, other: "_Tested") -> bool:
        ours, theirs = (serving_of(one.artifact.arm) | {"name": None} for one in (self, other))
        return ours == theirs


def _other_models(gate_run: GateRun, run: Run) -> Iterator[tuple[str, str]]:
    """A gate knows a served candidate only by its name, and the server may still hold last week's."""
    for name in gate_run.bound:
        tested = _Tested.of(name, run.attempt.body, run.result)
        asked, said = tested.artifact.arm.name, tested.answered_as
        if asked and not is_same_model(asked, said):
            words = f"caution: {name} asked for the model '{asked}', and its server answered as '{said}'"
            yield "artifact-changed", f"{words}. The verdict may be another model's"


def _earlier_tests(frozen: Frozen, name: str, run: Run, earlier: list[Earlier]) -> Iterator[str]:
    """Run until it passes: an alias or another setting makes a new artifact, but no new model."""
    attempt = run.attempt.body
    ours = _Tested.of(name, attempt, run.result)
    who = f"{name}, which answered as '{ours.answered_as}'," if ours.answered_as else name
    skipped = {name, *own_arms_bound(frozen, attempt)}
    for arm in (arm for arm in attempt.artifacts if arm not in skipped):
        if ours.is_model_of(other := _Tested.of(arm, attempt, run.result)) and ours.is_served_like(other):
            yield f"{who} seems to be the same model as the arm {arm}, so nothing new may have been tested"
    for one in (one for one in reversed(earlier) if not one.is_void):
        for other in (_Tested.of(arm, one.attempts[-1], one.result) for arm in under_test(one.frozen)):
            if ours.is_model_of(other) and not one.has_passed:
                yield f"{who} seems to be the model that did not pass in {one.study}, so this is a second try"
            elif ours.is_model_of(other) and ours.is_served_like(other):
                yield f"{who} seems to be the model that passed in {one.study}, and not a new one"


def _changes_since(earlier: Earlier, evidence: Evidence) -> Iterator[str]:
    old, new, gate = earlier.frozen, evidence.ledger.check_drawn(), evidence.ledger.gate
    if old is None or gate is None or earlier.has_passed:
        return
    yield from loosenings(old, new)
    if not gate.nonce:
        yield from other_draws(old, new)
    elif then := earlier.evidence.ledger.gate:  # Nobody chose the draw, but the gate signs its whole pool.
        yield from lost_items(then.check_frozen().body.frozen, gate.check_frozen().body.frozen)
    yield from _other_recordings(earlier, evidence)
    # Nothing shows which model made a recording, so it could be the best of many by the one that failed.
    for name in (name for name in under_test(new) if name in old.plan.arms):
        if new.plan.arms[name].recorded and not old.plan.arms[name].recorded:
            yield f"{name} to a recording"


def _other_recordings(earlier: Earlier, evidence: Evidence) -> Iterator[str]:
    """No freeze pins the file of a recorded arm, so a baseline could be made worse with no amendment."""
    old, new, run = earlier.frozen, evidence.ledger.check_drawn(), evidence.ledger.runs[-1]
    if not (old and earlier.attempts):
        return
    before, free = earlier.attempts[-1].artifacts, free_to_change(new)
    for name, artifact in run.attempt.body.artifacts.items():
        is_kept = artifact.arm.recorded and name in before and name not in free
        if not is_kept or is_same_artifact(artifact, before[name]):
            continue
        # Other items need another file, which must still give the same responses to those that stay.
        was, now = _responses(earlier.evidence, earlier.result, name), _responses(evidence, run.result, name)
        has_changed = not was or any(was.get(cell, one) != one for cell, one in now.items())
        if has_changed or item_marks(old) == item_marks(new):
            yield f"the recording of {name}"


def _responses(evidence: Evidence, result: Record[Result] | None, arm: str) -> dict[object, object]:
    """What a recording gave for each item: a response, and its scores where those are imported too."""
    tasks = evidence.ledger.check_drawn().tasks
    digests = {name: dict(zip(one.items.ids, one.items.digests, strict=True)) for name, one in tasks.items()}
    given: dict[object, object] = {}
    for row in (row for row in (evidence.rows(result).items if result else ()) if row["arm"] == arm):
        task = row["endpoint"]
        scores = row["scores"] if tasks[task].scorer.kind in ("imported", "task") else None
        given[task, digests[task][row["id"]], row.get("template"), row["repeat"]] = row["response"], scores
    return given


def _beside_others(
    evidence: Evidence, frozen: Frozen, run: GateRun, family: Family
) -> Iterator[tuple[str, str]]:
    """Two branches cannot count each other's candidates, so together they spend more than their shares."""
    for study, other in family.runs.items():
        theirs = family.claims.get(study)
        if study == evidence.study or theirs is None:
            continue
        if study not in run.after and evidence.study not in theirs.after:
            how = (
                f"is also try {run.candidate} since the last pass"
                if theirs.candidate == run.candidate
                else "ran beside this one"
            )
            spent = "neither run counts the other, so a wrong pass is more likely than the gate allows"
            yield "shared-candidate-number", f"the run {study} {how}: {spent}"
        if evidence.ledger.runs and other.ledger.runs:
            ours, tested = evidence.ledger.runs[-1].attempt.body, other.ledger.runs[-1].attempt.body
            if is_same_candidate(run.bound, ours.artifacts, candidates_in(other.ledger.frozen, tested)):
                yield (
                    "repeated-candidate",
                    f"the run {study} tested the same candidate: {other.verdict}",
                )


def _overtaken(evidence: Evidence, run: GateRun, family: Family) -> Iterator[tuple[str, str]]:
    """An amendment lists the runs before it. A run that the next one does not list may have avoided it."""
    gate, study = family.gate.ledger, evidence.study
    if gate.withdrawal and gate.withdrawal.time < evidence.ledger.records[0].time:
        yield "old-edition", f"it began after {run.gate} had been withdrawn, in {gate.withdrawal.name}"
    digests = [record.digest for record in gate.declarations]
    later = gate.declarations[digests.index(run.plan) + 1 :] if run.plan in digests else []
    if later and isinstance(later[0].body, Amendment) and study not in later[0].body.runs:
        words = f"it ran the edition of {run.gate} before {later[0].name}"
        yield "old-edition", f"{words}, and that amendment does not list it as an earlier run"
