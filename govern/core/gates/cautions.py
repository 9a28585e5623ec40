"""The warnings about things that a gate's runs may do, but that make a wrong pass more likely."""

from collections.abc import Iterator

from govern.core.evidence import Evidence, Family
from govern.core.format.frozen import Frozen, GateRun
from govern.core.format.records import Amendment, Attempt
from govern.core.gates.candidates import (
    Earlier,
    candidates_in,
    earlier_runs,
    is_same_artifact,
    is_same_candidate,
    item_marks,
    own_arms_bound,
    since_a_pass,
)
from govern.core.gates.editions import loosenings


def run_cautions(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """The id and the message of each caution about this run."""
    family, frozen = evidence.family, evidence.ledger.frozen
    if family is None or frozen is None or frozen.run is None:
        return
    yield from _beside_others(evidence, frozen, frozen.run, family)
    yield from _overtaken(evidence.study, frozen.run, family)
    earlier = earlier_runs(family, frozen.run.after)
    if evidence.ledger.runs:
        yield from _of_candidate(frozen, frozen.run, evidence.ledger.runs[-1].attempt.body, earlier)
    if evidence.verdict == "pass":
        for one in since_a_pass(earlier):
            if changed := list(_changes_since(one, evidence)):
                words = f"after {one.study} did not pass, the gate changed {', '.join(changed)}"
                yield "loosened-gate", f"{words}, which may have made this pass easier"
                break


def _of_candidate(
    frozen: Frozen, run: GateRun, attempt: Attempt, earlier: list[Earlier]
) -> Iterator[tuple[str, str]]:
    if arms := own_arms_bound(frozen, attempt):
        words = f"the candidate is the gate's own arm {', '.join(arms)}"
        yield "repeated-candidate", f"{words}, so nothing new was tested, and the count of candidates goes on"
    # A new name for the run must not shed the caution of a void.
    for one in (one for one in earlier if one.is_void):
        tested = (candidates_in(one.frozen, theirs) for theirs in one.attempts)
        if any(is_same_candidate(run.bound, attempt.artifacts, it) for it in tested):
            word = "That nothing was seen is its signer's word"
            yield "voided", f"an attempt on this candidate was voided in {one.study}. {word}"


def _changes_since(earlier: Earlier, evidence: Evidence) -> Iterator[str]:
    old, new, gate = earlier.frozen, evidence.ledger.check_drawn(), evidence.ledger.gate
    if old is None or gate is None or earlier.has_passed:
        return
    yield from loosenings(old, new)
    # Seed shopping: with the rows known, a seed can be picked for its draw, or for its first look.
    if old.seed != new.seed and not gate.nonce:
        yield "its seed"
    yield from _other_recordings(earlier, evidence)


def _other_recordings(earlier: Earlier, evidence: Evidence) -> Iterator[str]:
    """No freeze pins the file of a recorded arm, so a baseline could be made worse with no amendment."""
    old, new = earlier.frozen, evidence.ledger.check_drawn()
    if not (old and new.run and earlier.attempts) or item_marks(old) != item_marks(new):
        return  # Other items need another recording.
    before = earlier.attempts[-1].artifacts
    for name, artifact in evidence.ledger.runs[-1].attempt.body.artifacts.items():
        is_kept = artifact.arm.recorded and name in before and name not in new.run.bound
        if is_kept and not is_same_artifact(artifact, before[name]):
            yield f"the recording of {name}"


def _beside_others(
    evidence: Evidence, frozen: Frozen, run: GateRun, family: Family
) -> Iterator[tuple[str, str]]:
    """Two branches cannot count each other's candidates, so together they spend more than their shares."""
    for study, other in family.runs.items():
        theirs = other.ledger.gate_run
        if study == evidence.study or theirs is None:
            continue
        if study not in run.after and evidence.study not in theirs.after:
            how = (
                f"is candidate {run.candidate} too"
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


def _overtaken(study: str, run: GateRun, family: Family) -> Iterator[tuple[str, str]]:
    """An amendment lists the runs before it. A run that the next one does not list may have avoided it."""
    gate = family.gate.ledger
    digests = [record.digest for record in gate.declarations]
    later = gate.declarations[digests.index(run.plan) + 1 :] if run.plan in digests else []
    if later and isinstance(later[0].body, Amendment) and study not in later[0].body.runs:
        words = f"it ran the edition of {run.gate} before {later[0].name}"
        yield "old-edition", f"{words}, and that amendment does not list it as an earlier run"
