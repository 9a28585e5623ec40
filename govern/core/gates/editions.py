"""How two editions of a gate differ, where that can change a score or a verdict."""

from collections.abc import Iterator, Sequence

from govern.core.analysis.offered import RATING
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Rule
from govern.core.format.probes import probes_in
from govern.core.gates.candidates import serving_of
from govern.core.invariants import REACH
from govern.core.soundness import arms_behind

# Keys that choose or describe the items. Every other key, such as one added later, must be equal.
_ENDPOINT_KEYS = {
    "title",
    "limits",
    "source",
    "where",
    "exclude",
    "calibration",
    "same_items_as",
    "sensitive",
}
_DRAW_KEYS = {"items", "stratify", "slices", "calibration", "ratings", "contamination"}


def settings_of(frozen: Frozen, name: str) -> object:
    """All that decides an item's request and its score, beside the item, the arm and the seed."""
    task, plan = frozen.tasks[name], frozen.plan
    endpoint, judge = frozen.endpoints[task.endpoint], task.scorer.judge
    return (
        endpoint.model_dump(exclude=_ENDPOINT_KEYS),
        plan.endpoints[task.endpoint].model_dump(exclude=_DRAW_KEYS),
        (plan.decoding.of(endpoint), plan.reasoning, frozen.repeats(name), frozen.message_handling),
        (task.scorer, task.code, task.metrics, task.examples and task.examples.digests),
        judge and (frozen.served_judges.get(judge) or (frozen.sources[judge], frozen.facts[judge].files)),
    )


def loosenings(old: Frozen, new: Frozen, *, may_move: bool = False) -> Iterator[str]:
    """Each way in which a later run may be easier to pass than an earlier one.

    With `may_move`, a served arm may be reached in another way, as after a void in any study.
    """
    if new.plan.confidence < old.plan.confidence:
        yield "its confidence"
    blocking = [rule for rule in old.plan.rules if rule.blocking]
    for rule in blocking:
        if not any(_is_as_strict(later, rule) for later in new.plan.rules):
            yield f"the rule {rule.id}"
    for name in sorted({rule.endpoint for rule in blocking} & old.endpoints.keys() & new.endpoints.keys()):
        yield from _of_endpoint(old, new, name, [rule for rule in blocking if rule.endpoint == name])
    comparing = [name for name, task in old.tasks.items() if task.compares]
    arms = {arm for rule in blocking for arm in arms_behind(old.plan, rule, comparing)}
    if any(map(_rests_on_every_arm, blocking)):
        arms |= {*old.plan.arms, *new.plan.arms}
    for name in sorted(arms.difference(old.run.bound if old.run else ())):
        if _model_of(old, name, may_move) != _model_of(new, name, may_move):
            yield f"the arm {name}"
    if old.plan.baseline != new.plan.baseline and any(rule.endpoint in comparing for rule in blocking):
        yield "its baseline"


def _of_endpoint(old: Frozen, new: Frozen, name: str, blocking: Sequence[Rule]) -> Iterator[str]:
    before, now = old.tasks[name], new.tasks[name]
    if (before.scorer, before.code) != (now.scorer, now.code):
        yield f"the scorer of {name}"
    elif settings_of(old, name) != settings_of(new, name) or (before.calibration and not now.calibration):
        yield f"how {name} is asked or scored"
    if _has_dropped_items(old, new, name):
        yield f"the items of {name}"
    was, has = old.plan.endpoints[name], new.plan.endpoints[name]
    if any(rule.sliced_by == ("*", "*") for rule in blocking) and not set(was.slices) <= set(has.slices):
        yield f"the slices of {name}"
    # `settings_of` covers the probes that score the endpoint's own responses.
    for probe in (probe for probe in probes_in(old.plan, name) if probe.has_own_items):
        if any(map(probe.decides, blocking)) and getattr(was, probe.key) != getattr(has, probe.key):
            yield f"the {probe.key} test of {name}"


def _rests_on_every_arm(rule: Rule) -> bool:
    return rule.endpoint == "correlation" or rule.metric == f"{rule.endpoint}.{RATING.name}"


def _has_dropped_items(old: Frozen, new: Frozen, name: str) -> bool:
    before, now = old.tasks[name].items, new.tasks[name].items
    if set(before.prompts).isdisjoint(now.prompts) or set(before.digests) <= set(now.digests):
        return False
    was, has = old.endpoints[name], new.endpoints[name]
    is_filtered = (was.where, was.exclude) != (has.where, has.exclude)
    # A draw from a grown pool holds other items as a matter of course.
    return is_filtered or new.plan.endpoints[name].items == "all" or len(now.ids) < len(before.ids)


def _model_of(frozen: Frozen, name: str, may_move: bool) -> object:
    if (arm := frozen.plan.arms.get(name)) is None:
        return None
    if may_move and arm.url:
        arm = arm.model_copy(update=dict.fromkeys(REACH))
    files = [frozen.facts[source].files for source in arm.source_names()]
    # Two servers may give one name to two models.
    return serving_of(arm), arm.url, arm.recorded, files, frozen.runners.get(name)


def _is_as_strict(new: Rule, old: Rule) -> bool:
    limits = {"at_least": 1, "at_most": -1, "max_failures": -1}  # With the direction that is stricter.
    if new.model_dump(exclude={"id", *limits}) != old.model_dump(exclude={"id", *limits}):
        return False
    pairs = ((getattr(new, key), getattr(old, key), sign) for key, sign in limits.items())
    return all(was is None or (now is not None and sign * now >= sign * was) for now, was, sign in pairs)
