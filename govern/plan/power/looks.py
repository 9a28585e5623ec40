"""How many items a plan with `looks` is expected to use."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, prod
from typing import NamedTuple

from govern.core.budget import Budget
from govern.core.format.plan import Rule
from govern.core.looks import Look
from govern.plan.power.assumptions import Assumptions
from govern.plan.power.basis import Basis
from govern.plan.power.rule import RulePower, bound_chances, rule_power


class Chances(NamedTuple):
    """What one look, taken alone, would make of a rule."""

    passes: float = 0.0
    fails: float = 0.0


def early_chances(
    rule: Rule,
    given: Assumptions,
    basis: Basis,
    budget: Budget,
    schedule: Sequence[Look],
    repeats: int = 1,
    better: str = "higher",
) -> list[Chances]:
    """The rule's chances of passing and of failing at each look before the last."""

    def at(look: Look) -> Chances:
        confidence = budget.part(look.share).confidence
        if rule.is_bound:
            return Chances(*bound_chances(rule, given, basis, look.items(basis.items), confidence))
        if rule.flips == "noise":  # It fails early only by a net loss, which its bound shows too.
            return Chances()
        seen = replace(basis, parts=[replace(part, count=look.items(part.count)) for part in basis.parts])
        held = rule_power(
            rule, replace(given, unusable=0.0), seen, confidence, repeats, 0.5, better=better
        ).chance
        return Chances(fails=1 - (held or 0.0) if basis.items else 0.0)

    return list(map(at, schedule[:-1]))


def with_items_used(
    found: RulePower, drawn: int, schedule: Sequence[Look], blocking: Sequence[Sequence[Chances]]
) -> RulePower:
    """`blocking` has the early chances of each blocking rule, which are taken to be independent.

    A look is taken to decide whenever an earlier one would have. That errs towards more items.
    """
    stopped, expected, asked = 0.0, 0.0, 0
    for look in schedule:
        expected += (1 - stopped) * (look.items(drawn) - asked)
        asked = look.items(drawn)
        if not look.is_last:
            each = [chances[look.number - 1] for chances in blocking]
            decides = prod(one.passes for one in each) + 1 - prod(1 - one.fails for one in each)
            stopped = max(stopped, min(1.0, decides))
    return replace(found, expected_items=min(drawn, ceil(round(expected, 1))), most_items=drawn)
