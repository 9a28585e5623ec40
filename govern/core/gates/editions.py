"""How two editions of a gate differ, where that can change a score or a verdict."""

from collections.abc import Iterator, Sequence

from govern.core.analysis.offered import RATING
from govern.core.draw import rank_of
from govern.core.format.frozen import LABELLED_DIGITS, Frozen, ItemList
from govern.core.format.plan import Rule
from govern.core.format.probes import probes_in
from govern.core.gates.candidates import marks_of, serving_of, under_test
from govern.core.invariants import REACH, floors_of, lowered_floors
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
# The files of a harness's task that stay as they are when items are added.
_TASK_CODE = (".py", ".yaml", ".yml")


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
    for name in _gated(old, new):
        yield from _of_endpoint(old, new, name, [rule for rule in blocking if rule.endpoint == name])
    yield from lost_items(old, new)
    comparing = [name for name, task in old.tasks.items() if task.compares]
    arms = {arm for rule in blocking for arm in arms_behind(old.plan, rule, comparing)}
    if any(map(_rests_on_every_arm, blocking)):
        arms |= {*old.plan.arms, *new.plan.arms}
    for name in sorted(arms - free_to_change(old)):
        if _model_of(old, name, may_move) != _model_of(new, name, may_move):
            yield f"the arm {name}"
        elif name in new.plan.arms and new.plan.arms[name].reuse and not old.plan.arms[name].reuse:
            yield f"the arm {name} to reuse its rows"  # By now it is known whether those were unlucky.
    if old.plan.baseline != new.plan.baseline and any(rule.endpoint in comparing for rule in blocking):
        yield "its baseline"


def free_to_change(frozen: Frozen) -> set[str]:
    """The arms under test, but none that another of them is compared with: a weaker one would help it."""
    tested = set(under_test(frozen))
    return tested - {rule.versus for rule in frozen.plan.rules if rule.blocking and rule.arm in tested}


def lost_items(old: Frozen, new: Frozen) -> Iterator[str]:
    """The endpoints whose items were dropped or edited. Either plan may still await a witness's seed."""
    for name in _gated(old, new):
        if _has_dropped_items(old, new, name) or _has_moved_items(old, new, name):
            yield f"the items of {name}"


def other_draws(old: Frozen, new: Frozen) -> Iterator[str]:
    """Seed shopping: with the rows known, each of these can be picked for its draw, or for its first look."""
    if old.seed != new.seed:
        yield "its seed"
    if new.plan.looks not in (1, old.plan.looks):
        yield "its looks"
    for name in _gated(old, new):
        was, has = old.plan.endpoints[name], new.plan.endpoints[name]
        if was.stratify != has.stratify and (has.items != "all" or new.plan.looks > 1):
            yield f"the strata of {name}"


def _gated(old: Frozen, new: Frozen) -> list[str]:
    judged = {rule.endpoint for rule in old.plan.rules if rule.blocking}
    return sorted(judged & old.endpoints.keys() & new.endpoints.keys())


def _of_endpoint(old: Frozen, new: Frozen, name: str, blocking: Sequence[Rule]) -> Iterator[str]:
    before, now = old.tasks[name], new.tasks[name]
    if (before.scorer, before.code) != (now.scorer, now.code):
        yield f"the scorer of {name}"
    elif settings_of(old, name) != settings_of(new, name) or _has_other_task(old, new, name):
        yield f"how {name} is asked or scored"
    if _has_easier_calibration(old, new, name):
        yield f"the calibration of {name}"
    had, left = (
        {(column, value) for column, values in task.pool.slices.items() for value in values}
        for task in (before, now)
    )
    if any(rule.covers(cell) for rule in blocking for cell in had - left):
        yield f"the slices of {name}"
    was, has = old.plan.endpoints[name], new.plan.endpoints[name]
    # `settings_of` covers the probes that score the endpoint's own responses.
    for probe in (probe for probe in probes_in(old.plan, name) if probe.has_own_items):
        if any(map(probe.decides, blocking)) and getattr(was, probe.key) != getattr(has, probe.key):
            yield f"the {probe.key} test of {name}"


def _rests_on_every_arm(rule: Rule) -> bool:
    return rule.endpoint == "correlation" or rule.metric == f"{rule.endpoint}.{RATING.name}"


def _has_other_task(old: Frozen, new: Frozen, name: str) -> bool:
    """A harness's task holds its own prompts and scorer, and its other files may hold samples or either."""
    before, now = (frozen.facts[frozen.endpoints[name].source] for frozen in (old, new))
    if before.task is None or now.task is None or before.files == now.files:
        return before.task != now.task
    was, has = (
        (
            (task.harness, task.installed_files, task.settings, task.decoding),
            {path: digest for path, digest in task.files.items() if path.endswith(_TASK_CODE)},
        )
        for task in (before.task, now.task)
    )
    return was != has


def _has_easier_calibration(old: Frozen, new: Frozen, name: str) -> bool:
    """Other examples may flatter a judge, which then qualifies, or has less of its error taken out."""
    before, now = old.tasks[name].calibration, new.tasks[name].calibration
    if before is None or now is None:
        return before is not None
    had, held = ({digest[:LABELLED_DIGITS] for digest in one.digests} for one in (before, now))
    is_lowered = any(lowered_floors(floors_of(old, name), floors_of(new, name)))
    return is_lowered or len(held) < len(had) or not had <= held.union(new.tasks[name].calibration_pool)


def _has_dropped_items(old: Frozen, new: Frozen, name: str) -> bool:
    before, now = old.tasks[name].items, new.tasks[name].items
    if set(before.digests) <= set(now.digests) or marks_of(before).isdisjoint(marks_of(now)):
        return False
    was, has = old.endpoints[name], new.endpoints[name]
    is_filtered = (was.where, was.exclude) != (has.where, has.exclude)
    is_whole = new.plan.endpoints[name].items == "all" or new.plan.seed == "witness"
    # A draw from a grown pool holds other items as a matter of course.
    return is_filtered or is_whole or len(now.ids) < len(before.ids) or _passes_over(old, new, name)


def _passes_over(old: Frozen, new: Frozen, name: str) -> bool:
    """Whether the new draw lacks an earlier item that it would have taken if the pool still had it."""
    if old.plan.endpoints[name].stratify != new.plan.endpoints[name].stratify:
        return False
    before, task, last = old.tasks[name].items, new.tasks[name], dict[str, str]()
    for id_, stratum in zip(task.items.ids, _strata(task.items), strict=True):
        last[stratum] = max(last.get(stratum, ""), rank_of(id_, new.seed, name))
    before = before.without(set(task.calibration.prompts)) if task.calibration else before
    kept, strata = set(task.items.digests), task.pool.strata.keys() or {""}
    return any(
        stratum not in strata or rank_of(id_, new.seed, name) <= last.get(stratum, "")
        for id_, digest, stratum in zip(before.ids, before.digests, _strata(before), strict=True)
        if digest not in kept
    )


def _strata(items: ItemList) -> list[str]:
    return items.strata or [""] * len(items.ids)


def _has_moved_items(old: Frozen, new: Frozen, name: str) -> bool:
    """An item's digest leaves out its slices, so a hard one could move to a slice that no rule holds up."""
    before, now = (
        {
            (digest, column): value
            for digest, values in zip(items.digests, items.slices, strict=False)
            for column, value in zip(planned.slices, values, strict=True)
        }
        for items, planned in ((one.tasks[name].items, one.plan.endpoints[name]) for one in (old, new))
    )
    rules = [rule for rule in old.plan.rules if rule.blocking and rule.endpoint == name]
    return any(
        now.get((digest, column), value) != value and any(rule.covers((column, value)) for rule in rules)
        for (digest, column), value in before.items()
    )


def _model_of(frozen: Frozen, name: str, may_move: bool) -> object:
    if (arm := frozen.plan.arms.get(name)) is None:
        return None
    if may_move and arm.url:
        arm = arm.model_copy(update=dict.fromkeys(REACH))
    files = [frozen.facts[source].files for source in arm.source_names()]
    # Two servers may give one name to two models. A recording is known by its responses, and not by its path.
    return serving_of(arm), arm.url, bool(arm.recorded), files, frozen.runners.get(name)


def _is_as_strict(new: Rule, old: Rule) -> bool:
    limits = {"at_least": 1, "at_most": -1, "max_failures": -1}  # With the direction that is stricter.
    if new.model_dump(exclude={"id", *limits}) != old.model_dump(exclude={"id", *limits}):
        return False
    pairs = ((getattr(new, key), getattr(old, key), sign) for key, sign in limits.items())
    return all(was is None or (now is not None and sign * now >= sign * was) for now, was, sign in pairs)
