"""What `govern power` found, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from govern.plan.power.rule import RulePower, chance_words
from govern.report.formats.sections import Section


def power_section(rules: Sequence[RulePower], target: float, facts: Mapping[str, float | None]) -> Section:
    columns = ["Rule", "Items", "Passes", f"Items for {target:.0%}", "Fewest"]
    is_judged = any(rule.positive_examples is not None for rule in rules)
    columns += ["Examples", f"Examples for {target:.0%}"] * is_judged
    has_looks = any(rule.most_items for rule in rules)
    columns += ["Expected", "Most"] * has_looks
    rows = [
        [*_items(rule), *_examples(rule) * is_judged, *_used(rule) * has_looks, _assumed(rule)]
        for rule in rules
    ]
    return Section("Power", [*columns, "Assuming"], rows, list(_lines(rules, target, facts)), "Assuming")


def gate_power_section(by_candidate: Mapping[int, Sequence[RulePower]], target: float) -> Section:
    """Each rule once for each candidate."""
    rules = [
        replace(rule, id=f"{rule.id}, try {k}", notes=rule.notes if k == 1 else [])
        for same in zip(*by_candidate.values(), strict=True)
        for k, rule in zip(by_candidate, same, strict=True)
    ]
    section = power_section(rules, target, {})
    meaning = "Tries are counted since the last pass. Try k gets 1/(k(k+1)) of the error budget."
    return replace(section, lines=[*section.lines, meaning])


def _items(rule: RulePower) -> list[str]:
    chance = "" if rule.chance is None else chance_words(rule.chance)
    return [rule.id, f"{rule.items:,}", chance, _needed(rule, rule.items_needed), _count(rule.fewest_items)]


def _examples(rule: RulePower) -> list[str]:
    if rule.positive_examples is None:
        return ["", ""]
    needed = _needed(rule, rule.examples_needed) + " of each" * bool(rule.examples_needed)
    if rule.examples_needed_at not in (None, rule.items):
        needed += f", at {rule.examples_needed_at:,} items"
    return [f"{rule.positive_examples:,} + {rule.negative_examples:,}", needed]


def _used(rule: RulePower) -> list[str]:
    return [_count(rule.expected_items), _count(rule.most_items)]


def _needed(rule: RulePower, count: int | None) -> str:
    was_sought = rule.fewest_items or rule.examples_needed
    return "out of reach" if was_sought and not count else _count(count)


def _assumed(rule: RulePower) -> str:
    if rule.chance is None:
        return "nothing: power is computed only for rates"
    assumed = ", ".join(f"{name} {value:.3g}" for name, value in rule.assumed.items())
    return assumed + " (with the pilot)" * rule.from_pilot


def _lines(rules: Sequence[RulePower], target: float, facts: Mapping[str, float | None]) -> Iterator[str]:
    yield from (f"{rule.id}: {' '.join(rule.notes)}" for rule in rules if rule.notes)
    if rules:
        yield "Passes: the chance of a pass with this many items, if the assumptions hold."
        yield "Fewest: with fewer items, not even a perfect result could pass."
    if any(rule.fewest_items and "difference" in rule.assumed for rule in rules):
        yield "For a margin, a perfect result is two equal arms, unless the arm is assumed to be better."
    if any(rule.positive_examples is not None for rule in rules):
        yield "Examples: positive + negative. Passes allows for the judge's errors, if it meets its floors."
    if any(rule.most_items for rule in rules):
        yield "Expected, Most: the endpoint's items that a run with looks uses, on average and at most."
    if any(rule.from_pilot for rule in rules):
        yield "A small pilot gives rough figures: try a higher --discordance too."
    if bound := facts.get("zero_failure_bound"):
        yield f"With no failure in that many items, the failure rate could be {bound:.1%} (one-sided)."
    if items := facts.get("unpaired_items"):
        yield f"Unpaired, a chance of {target:.0%} to see that difference takes {items:,} items per arm."


def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"
