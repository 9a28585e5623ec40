"""What a reader must be told beside a verdict."""

from collections.abc import Iterator, Sequence

from govern.ledger.course import Course
from govern.ledger.frozen import Frozen
from govern.ledger.records import Outcome
from govern.spec.registry import Source
from govern.study.exposure import Exposure
from govern.study.report.model import ArmReport, WitnessReport
from govern.support.wording import counted, listed

# What a runner reports that can change a response, and that the plan does not choose.
_EXECUTION = ("engine", "device", "hardware", "batch_size", "torch", "transformers")
_WITNESSES = {
    "countersignature": "a second key's countersignature",
    "seed": "a second key's seed",
    "timestamp": "a timestamp",
    "push": "a push to a remote",
}


def witnesses_of(course: Course) -> Iterator[WitnessReport]:
    first_attempt = course.runs[0].attempt.header.sequence if course.runs else float("inf")
    binding = course.binding.header.sequence if course.binding else 0
    for record in course.witnesses:
        body, sequence = record.body, record.header.sequence
        in_advance = (body.method == "seed" or binding < sequence) and sequence < first_attempt
        if stamp := course.stamps.get(record.name):
            description = f"{stamp.authority}, at {stamp.time:%F %T} UTC"
        elif body.method == "push":
            description = f"remote {body.remote}, on the signer's word: check that remote's own log"
            # Whether it falls between an attempt and its result.
            in_advance |= any(
                run.attempt.header.sequence < sequence
                and (not run.result or sequence < run.result.header.sequence)
                for run in course.runs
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
        " Its other witnesses came afterwards, or cover an earlier plan."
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


def exposure_warnings(exposure: Sequence[Exposure]) -> Iterator[str]:
    for side, word in (("before", "before"), ("after", "since")):
        others = [one for one in exposure if getattr(one, side)]
        if others:
            names = [f"{one.study} ({counted(one.items or 0, 'item')})" for one in others[:5]]
            more = [f"{len(others) - 5} more"] if len(others) > 5 else []
            times = counted(sum(getattr(one, side) for one in others), "time")
            yield f"Exposure: these items were run {times} {word}, in {listed([*names, *more])}."
    if lost := [one.study for one in exposure if one.items is None]:
        yield f"Records of {listed(lost)} are lost or unreadable, and may have been runs on these items."


def pilot_warnings(course: Course) -> Iterator[str]:
    """A judge picked after another missed its floor looks better on those examples than it is."""
    for number, pilot in enumerate(course.pilots, 1):
        if missed := [judge.endpoint for judge in pilot.body.outcome.figures.judges if not judge.qualified]:
            yield f"In pilot {number}, the scorer tried for {listed(missed)} missed a floor."


def design_warnings(
    frozen: Frozen, arms: Sequence[ArmReport], bound: Sequence[tuple[str, Source]]
) -> Iterator[str]:
    plan = frozen.plan
    if imported := [arm.name for arm in arms if arm.imported]:
        yield f"Imported: govern cannot know when or by what the responses of {listed(imported)} were made."
    if hosted := [arm.name for arm in arms if arm.hosted]:
        yield f"Items go to a provider for {listed(hosted)}, and nothing pins what that server runs."
    if private := sorted({name for name, source in (*frozen.sources.items(), *bound) if source.private}):
        yield f"An outsider cannot reproduce this study, which uses private sources: {listed(private)}."
    if plan.repeats == 1 and any(rule.versus for rule in plan.rules):
        yield "There is no noise floor: with one repeat, a difference between arms may be run-to-run noise."


def outcome_warnings(frozen: Frozen, outcome: Outcome) -> Iterator[str]:
    environment, figures = outcome.environment, outcome.figures
    if environment.closed_early:
        yield "The attempt was closed before it was complete. What was left counts as missing or unclear."
    if unknown := list(dict.fromkeys(m.arm for m in figures.metrics if m.arm and m.truncated is None)):
        yield f"Truncated: unknown for {listed(unknown)}, where responses have no finish reason."
    for arm in figures.trivial_passes:
        yield f"The trivial arm {arm} would pass every blocking rule, so these rules do not show ability."
    for metric in (metric for metric, holds in figures.order_holds.items() if not holds):
        yield f"The order of the arms on {metric} depends on the template."
    pairs = {(rule.arm, rule.versus) for rule in frozen.plan.rules if rule.arm and rule.versus}
    for arm, other in sorted(pairs):
        ours, theirs = environment.arms.get(arm, {}), environment.arms.get(other, {})
        if differing := [key for key in _EXECUTION if ours and theirs and ours.get(key) != theirs.get(key)]:
            yield f"{arm} and {other} ran under different execution settings: {listed(differing)}."
    for arm, described in environment.arms.items():
        if mixed := [key for key in _EXECUTION if " | " in described.get(key, "")]:
            yield f"{arm} was resumed under different execution settings: {listed(mixed)}."


def limits_of(frozen: Frozen) -> Iterator[str]:
    for name, task in frozen.tasks.items():
        endpoint, planned = frozen.endpoints[task.endpoint], frozen.plan.endpoints[task.endpoint]
        limits = list(task.approximations)
        if name == task.endpoint:
            checks = {
                "Templates try these wordings alone, and a gap shows no intent.": endpoint.templates,
                "Ratings only order these arms on these items.": planned.ratings,
                "The substitution test can miss a close copy, such as a quantized one.": planned.substitution,
                "Length control removes a trend with length, and no other bias of the judge.": task.compares,
            }
            limits = [
                endpoint.limits or "",
                *limits,
                *(limit for limit, applies in checks.items() if applies),
            ]
        yield from (f"{task.endpoint}: {limit.strip()}" for limit in limits if limit)
    if frozen.plan.correlations:
        yield "A rank correlation across a few arms is rough, and says nothing of cause."
