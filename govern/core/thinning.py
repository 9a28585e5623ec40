"""What was taken out of an endpoint's pool before the draw, and whether that may have chosen the items.

A pilot takes the items whose prompts have the lowest digests. No seed, name or id changes that order, so
fair pilots leave a pool whose digests are all above theirs, and a ledger alone shows whether they did.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from govern.core.format.frozen import Frozen
from govern.core.format.registry import Endpoint
from govern.core.state import Ledger

_MOST_CHOSEN = 0.02  # Of the pool. A rule with less room than ten times this lowers it.
# Of the pool. The best of 100,000 seeds that remove this share moves a rate by about its margin of error.
_MOST_SEEDED = 0.2


@dataclass(frozen=True)
class Removal:
    """What pilots took out of one endpoint's pool."""

    prompts: list[str]  # Sorted.
    left: int | None  # None for a freeze of format 1, where `prompts` may also hold some of other pools.


def removal_by_pilots(ledger: Ledger, frozen: Frozen, name: str) -> Removal:
    """The items that the freeze lists as piloted, and any more that the pilots' own records show."""
    task, is_counted = frozen.tasks[name], not frozen.is_format_1
    shown = {
        prompt
        for pilot, other in _piloted(ledger)
        if _is_within(pilot, other, frozen, name) or (not is_counted and _is_akin(pilot, other, frozen, name))
        for prompt in pilot.tasks[other].items.prompts
    }
    left = (
        len(task.items.ids) if _holds_its_pool(frozen, name) else max(task.left_in_pool, len(task.items.ids))
    )
    return Removal(sorted([*task.piloted, *shown.difference(task.piloted)]), left if is_counted else None)


def thinnings(ledger: Ledger, frozen: Frozen) -> Iterator[str]:
    """A sentence for each removal that its authors could choose, and that is large enough to matter."""
    for name in frozen.endpoints:
        yield from _by_pilots(ledger, frozen, name)
        yield from _by_examples(frozen, name)


def _by_pilots(ledger: Ledger, frozen: Frozen, name: str) -> Iterator[str]:
    removal, held = removal_by_pilots(ledger, frozen, name), len(frozen.tasks[name].items.ids)
    count, left = len(removal.prompts), removal.left or held
    took = f"pilots took {count:,} item{'s' * (count != 1)} out of the pool of {name}, and left {left:,}"
    if removal.left is None:  # Release 0.1 drew a pilot by the seed, so only another pool can be seen.
        took = f"pilots took up to {count:,} item{'s' * (count != 1)} out of the pool of {name}"
        akin = [(pilot, other) for pilot, other in _piloted(ledger) if _is_akin(pilot, other, frozen, name)]
        unlike = [(pilot, other) for pilot, other in akin if _pool(pilot, other) != _pool(frozen, name)]
        chosen = float(sum(len(pilot.tasks[other].items.ids) for pilot, other in unlike))
    else:
        chosen = _out_of_turn(ledger, frozen, name, removal) if count else 0
    if chosen > tolerance(frozen, name) * (left + count):
        unfair = f"{took}. They were not a fair sample of it, so the rest may be easier than the whole"
        removed = set(removal.prompts)
        others = {
            other
            for pilot, other in _piloted(ledger)
            if other != name and not removed.isdisjoint(pilot.tasks[other].items.prompts)
        }
        yield f"{unfair}. Some were piloted as items of {', '.join(sorted(others))}" if others else unfair
    elif count > left and (removal.left or _holds_its_pool(frozen, name)):
        yield f"{took}. That is over half, so its authors could stop when the rest looked easy"


def _out_of_turn(ledger: Ledger, frozen: Frozen, name: str, removal: Removal) -> float:
    """By how many items the removal differs from the nearest one that fair pilots could have made."""
    drawn, count, left = frozen.tasks[name].items.prompts, len(removal.prompts), removal.left or 0
    weight = left / len(drawn)  # A drawn item stands for so many.
    excused = _passed_over_by_seed(ledger, frozen, name, set(removal.prompts))
    if min(count, weight * len(excused)) > _MOST_SEEDED * (left + count):
        excused = set()
    kept = sorted(prompt for prompt in drawn if prompt not in excused)
    cuts = enumerate(removal.prompts, 1)
    return min(count, *(count - taken + weight * bisect_left(kept, prompt) for taken, prompt in cuts))


def _passed_over_by_seed(ledger: Ledger, frozen: Frozen, name: str, removed: set[str]) -> set[str]:
    """The study's prompts that pilots passed over, where a seed had made them examples of each such pilot.

    Examples that the authors selected excuse nothing: they could be all the easy items.
    """
    passed: set[str] = set()
    unexcused: set[str] = set()
    for pilot, other in _piloted(ledger):
        last = max(removed.intersection(pilot.tasks[other].items.prompts), default="")
        lower = {prompt for prompt in frozen.tasks[name].items.prompts if prompt < last}
        passed |= lower
        is_same_data = _files(pilot, other) == _files(frozen, name)
        unexcused |= lower - _seeded_prompts(pilot, other) if is_same_data else lower
    return passed - unexcused


def _seeded_prompts(frozen: Frozen, name: str) -> set[str]:
    """Those of the few-shot and calibration examples that a seed drew from the endpoint's whole pool."""
    task, endpoint = frozen.tasks[name], frozen.endpoints[name]
    prompts = set(task.examples.prompts if task.examples and not _selects_examples(endpoint) else ())
    if task.calibration and (labelled := endpoint.calibration) and labelled.source == endpoint.source:
        is_same_column = labelled.fields.get("prompt") == endpoint.fields.get("prompt")
        prompts.update(task.calibration.prompts if is_same_column else ())
    return prompts


def _selects_examples(endpoint: Endpoint) -> bool:
    """Whether its authors say which rows can be few-shot examples, instead of leaving that to a seed."""
    if (shots := endpoint.shots) is None:
        return False
    return bool(shots.where) or shots.source not in (None, endpoint.source) or "prompt" in shots.fields


def _by_examples(frozen: Frozen, name: str) -> Iterator[str]:
    task, endpoint = frozen.tasks[name], frozen.endpoints[name]
    count, left = task.taken_by_examples, task.left_in_pool
    if _selects_examples(endpoint):
        if count > tolerance(frozen, name) * (count + left):
            yield (
                f"few-shot examples took {count:,} item{'s' * (count != 1)} out of the pool of {name}, and "
                f"left {left:,}. Its authors selected them, so the rest may be easier than the whole"
            )
        count = 0
    elif task.examples:
        count = max(count, len(task.examples.ids))  # Format 1 has no count of its own.
    is_shared = endpoint.calibration and endpoint.calibration.source == endpoint.source
    if task.calibration and is_shared and frozen.plan.seed != "witness":
        count += len(set(task.calibration.prompts))
    # Where a part of the pool is drawn by the authors' seed, the report says already that they chose it.
    if _holds_its_pool(frozen, name) and count > _MOST_SEEDED * (count + len(task.items.ids)):
        yield (
            f"few-shot or calibration examples took {count:,} items out of the pool of {name}, and left "
            f"{len(task.items.ids):,}. Its authors could choose them, so the rest may be easier"
        )


def tolerance(frozen: Frozen, name: str) -> float:
    """The share of a pool that may be chosen without mattering. A rule that counts items allows none."""
    rules = [rule for rule in frozen.plan.rules if rule.endpoint == name and rule.blocking]
    if not all(rule.is_bound for rule in rules):
        return 0
    limits = [limit for rule in rules for limit in (rule.at_least, rule.at_most) if limit is not None]
    return min([_MOST_CHOSEN, *(min(abs(limit), abs(1 - limit)) / 10 for limit in limits)])


def _piloted(ledger: Ledger) -> Iterator[tuple[Frozen, str]]:
    return ((one.body.frozen, name) for one in ledger.pilots_begun for name in one.body.frozen.endpoints)


def _holds_its_pool(frozen: Frozen, name: str) -> bool:
    return frozen.plan.endpoints[name].items == "all" or frozen.plan.seed == "witness"


def _files(frozen: Frozen, name: str) -> list[str]:
    return sorted(frozen.facts[frozen.endpoints[name].source].files.values())


def _pool(frozen: Frozen, name: str) -> object:
    endpoint = frozen.endpoints[name]
    left_out = [(one.where, one.overlapping) for one in endpoint.exclude]
    return _files(frozen, name), endpoint.where, left_out


def _is_within(pilot: Frozen, other: str, frozen: Frozen, name: str) -> bool:
    """Whether every item of the pilot's endpoint is certain to be in this endpoint's pool."""
    ours, theirs = frozen.endpoints[name], pilot.endpoints[other]
    is_asked_alike = (ours.fields, ours.template) == (theirs.fields, theirs.template)
    if _files(pilot, other) != _files(frozen, name) or not is_asked_alike:
        return False
    return not (ours.where or ours.exclude) or _pool(pilot, other) == _pool(frozen, name)


def _is_akin(pilot: Frozen, other: str, frozen: Frozen, name: str) -> bool:
    """Whether some of the pilot's items may be in this pool. Two endpoints of one study share none."""
    is_sibling = other in frozen.endpoints and _pool(pilot, other) == _pool(frozen, other)
    return other == name or (_files(pilot, other) == _files(frozen, name) and not is_sibling)
