"""How one declaration of a study differs from another, or from today's files."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from govern.core.digests import digest_text
from govern.core.format.base import Model
from govern.core.format.frozen import Frozen, ItemList
from govern.core.format.lock import Lock
from govern.core.format.plan import Plan
from govern.core.format.records import Change
from govern.core.format.registry import Registry


def changes_since(frozen: Frozen, plan: Plan, registry: Registry, lock: Lock) -> list[Change]:
    """How the plan, and the registry entries and lock facts that the study uses, have changed."""
    now = {
        "plan": plan.as_json(),
        "endpoints": _as_json(registry.endpoints, frozen.endpoints),
        "sources": _as_json(registry.sources, frozen.sources),
        "lock": _as_json(lock.sources, frozen.facts),
    }
    changes = list(_differences([], _declared(frozen), now))
    # Training data moves on with the next model. The record keeps what this study was checked against.
    unused = frozen.facts.keys() - frozen.used_sources
    # One cause, one change: a source that was edited has new facts as a matter of course.
    edited = {change.path[1] for change in changes if change.path[0] == "sources"}
    ignored: dict[str | int, Collection[str | int]] = {"sources": unused, "lock": edited | unused}
    return [change for change in changes if change.path[1] not in ignored.get(change.path[0], ())]


def plan_changes_since(frozen: Frozen, plan: Plan) -> list[Change]:
    """Those of `changes_since` that are in the plan's own file."""
    return list(_differences(["plan"], frozen.plan.as_json(), plan.as_json()))


def changes_between(before: Frozen, after: Frozen) -> list[Change]:
    """What an amendment changes, field by field."""
    return list(_differences([], _declared(before) | _derived(before), _declared(after) | _derived(after)))


def _declared(frozen: Frozen) -> dict[str, Any]:
    return {
        "plan": frozen.plan.as_json(),
        "endpoints": _as_json(frozen.endpoints, frozen.endpoints),
        "sources": _as_json(frozen.sources, frozen.sources),
        "lock": _as_json(frozen.facts, frozen.facts),
    }


def _derived(frozen: Frozen) -> dict[str, Any]:
    tasks = {
        name: {
            "scorer": task.code.as_json(),
            "items": _summary(task.items),
            "calibration": task.calibration and _summary(task.calibration),
            "examples": task.examples and _summary(task.examples),
        }
        for name, task in frozen.tasks.items()
    }
    return {
        "policy": frozen.policy.as_json(),
        "timestamp_root": frozen.timestamp_root and f"digest {digest_text(frozen.timestamp_root)[:16]}",
        "signers": frozen.signers if frozen.is_gate else None,  # A gate outlives its first team.
        "message_handling": frozen.message_handling,
        "tasks": tasks,
        "same_items": frozen.same_items or None,
        "runners": _as_json(frozen.runners, frozen.runners),
    }


def _summary(items: ItemList) -> str:
    """Of every column, since a label or a group decides a figure as much as an item does."""
    columns = json.dumps({name: column for name, column in items if column}, sort_keys=True)
    return f"{len(items.ids)} with digest {digest_text(columns)[:16]}"


def _as_json(entries: Mapping[str, Model], names: Mapping[str, Model]) -> dict[str, Any]:
    # The day on which a fact was seen, and the credit given for a source, decide no result.
    return {
        name: {key: value for key, value in entries[name].as_json().items() if key not in _INCIDENTAL}
        for name in names
        if name in entries
    }


_INCIDENTAL = ("observed", "entry", "attribution")


def _differences(path: list[str | int], before: Any, after: Any) -> Iterator[Change]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict) and not _omits_other_keys(path, before, after):
        for key in before | after:
            yield from _differences([*path, key], before.get(key), after.get(key))
    elif isinstance(before, list) and isinstance(after, list) and _are_entries(before + after):
        yield from _entry_differences(path, before, after)
    else:
        yield Change(path=path, before=before, after=after)


def _omits_other_keys(path: list[str | int], before: dict[str, Any], after: dict[str, Any]) -> bool:
    """In a `request`, null leaves a key out of the body. Anywhere else it means the same as no key."""
    key = path[3:4] if path[:2] == ["plan", "arms"] else path[2:3] if path[:1] == ["sources"] else []
    if key != ["request"]:
        return False
    old, new = ({name for name, value in one.items() if value is None} for one in (before, after))
    return old != new


def _are_entries(values: list[Any]) -> bool:
    return all(isinstance(value, dict) for value in values)


def _entry_differences(path: list[str | int], before: list[Any], after: list[Any]) -> Iterator[Change]:
    """Rules are matched by id, so that adding one does not look like a change to all that follow."""
    unmatched = {entry.get("id", position): entry for position, entry in enumerate(before)}
    for position, entry in enumerate(after):
        yield from _differences([*path, position], unmatched.pop(entry.get("id", position), None), entry)
    for entry in unmatched.values():
        yield Change(path=path, before=entry)
