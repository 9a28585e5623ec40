"""What `govern power` found, in words."""

from collections.abc import Iterator, Mapping, Sequence

from govern.plan.power import RulePower
from govern.report.formats.sections import Section


def power_section(rules: Sequence[RulePower], target: float, facts: Mapping[str, float | None]) -> Section:
    columns = ("Rule", "Items", "Passes", f"Items for {target:.0%}", "Fewest", "Copy fails", "Assuming")
    return Section("Power", columns, list(map(_row, rules)), list(_lines(rules, target, facts)), "Assuming")


def _row(rule: RulePower) -> list[str]:
    if rule.chance is None:
        return [rule.id, f"{rule.items:,}", "", "", "", "", "nothing: power is computed only for rates"]
    assumed = ", ".join(f"{name} {value:.3g}" for name, value in rule.assumed.items())
    needed = "out of reach" if rule.fewest_items and not rule.items_needed else _count(rule.items_needed)
    row = [rule.id, f"{rule.items:,}", _chance(rule.chance), needed, _count(rule.fewest_items)]
    return [*row, _chance(rule.unchanged_fails or 0), assumed + " (with the pilot)" * rule.from_pilot]


def _lines(rules: Sequence[RulePower], target: float, facts: Mapping[str, float | None]) -> Iterator[str]:
    if rules:
        yield "Passes: the chance of a pass with this many items, if the assumptions hold."
        yield "Fewest: with fewer items, not even a perfect result could pass."
        yield "Copy fails: how often an unchanged copy of the baseline would not pass."
    if any(rule.from_pilot for rule in rules):
        yield "A small pilot gives rough figures: try a higher --discordance too."
    if bound := facts.get("zero_failure_bound"):
        yield f"With no failure in that many items, the failure rate could be {bound:.1%} (one-sided)."
    if items := facts.get("unpaired_items"):
        yield f"Unpaired, a chance of {target:.0%} to see that difference takes {items:,} items per arm."


def _chance(chance: float) -> str:
    return "<1%" if 1e-9 < chance < 0.005 else ">99%" if 0.995 < chance < 1 - 1e-9 else f"{abs(chance):.0%}"


def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"
