"""The chance of passing a bound that a spot check decides, from seeded runs of its interval."""

from collections import Counter
from functools import cache
from itertools import product
from math import ceil, prod
from random import Random

from govern.core.errors import GovernError
from govern.core.format.plan import Rule
from govern.core.stats.prediction_powered import Point, Powered
from govern.plan.power.assumptions import Assumptions
from govern.plan.power.basis import Basis
from govern.plan.power.rule import DEFAULTS, RulePower, slice_notes, truths
from govern.support.bound_power import Units
from govern.support.power import fewest

_TRIALS = 400
_MOST_UNGRADED = 10  # For each grade. More would narrow the interval very little.
_Chances = dict[tuple[float, float], float]  # Of each score and grade.


def spot_check_power(
    rule: Rule, given: Assumptions, basis: Basis, grades: int, confidence: float, target: float
) -> RulePower:
    given = given.over(DEFAULTS)
    assumed = truths(rule, given, None)[0] | {
        "sensitivity": given.sensitivity or 0.0,
        "specificity": given.specificity or 0.0,
    }
    assumed.pop("instability", None)
    chances, unusable = _chances(assumed), given.unusable or 0.0
    if min(chances.values()) < 0:
        message = f"{rule.id}: the arms cannot differ by more than their discordance"
        raise GovernError(message, fix="Give assumptions that can hold together.")

    @cache
    def chance(count: int) -> float:
        graded = count * basis.parts[0].efficiency * basis.parts[0].items / basis.drawn
        return prod(
            _chance(rule, chances, units, round(graded * units.number / max(1, least)), confidence, unusable)
            ** times
            for units, times in slices.items()
        )

    slices = basis.at(basis.items)
    least, count = min(units.number for units in slices), min(grades, basis.drawn)
    needed = fewest(lambda count: chance(count) >= target, basis.drawn, start=count, slack=0.1)
    advice = (
        f"A chance of {target:.0%} takes about `spot_check: {needed}`."
        if needed
        else f"Grading all the items would not give a chance of {target:.0%}, so draw more of them too."
    )
    notes = [
        *slice_notes(basis),
        *basis.remarks,
        f"People's grades of {count:,} responses decide it.",
        advice,
    ]
    assumed |= {"unusable": unusable} if unusable else {}
    return RulePower(rule.id, basis.items, assumed, chance=chance(count), grades_needed=needed, notes=notes)


def _chances(assumed: dict[str, float]) -> _Chances:
    flags = {1: assumed["sensitivity"], 0: 1 - assumed["specificity"]}
    if "rate" in assumed:
        pairs = {(1, 0): assumed["rate"], (0, 0): 1 - assumed["rate"]}
    else:
        lead, differing = assumed["difference"], assumed["discordance"]
        pairs = {(1, 0): (differing + lead) / 2, (0, 1): (differing - lead) / 2}
        pairs |= dict.fromkeys([(0, 0), (1, 1)], (1 - differing) / 2)
    chances: _Chances = {}
    for ((ours, theirs), share), (own, other) in product(pairs.items(), product((0, 1), repeat=2)):
        shown = flags[ours], 0.0 if "rate" in assumed else flags[theirs]
        likelihood = (shown[0] if own else 1 - shown[0]) * (shown[1] if other else 1 - shown[1])
        key = (own - other, ours - theirs)
        chances[key] = chances.get(key, 0.0) + share * likelihood
    return {key: chance for key, chance in chances.items() if chance}


def _chance(
    rule: Rule, chances: _Chances, units: Units, graded: int, confidence: float, unusable: float
) -> float:
    if not (graded := min(graded, units.number)):
        return 0.0
    random, least, passes = Random(0), -1.0 if rule.versus else 0.0, 0
    # Each threshold as the interval must clear it, before unusable responses and undrawn strata.
    ends = [
        (side, (bound - side * unusable - units.unseen * worst) / (1 - units.unseen))
        for side, bound, worst in ((-1, rule.at_least, least), (1, rule.at_most, 1.0))
        if bound is not None and bound != worst
    ]
    for _ in range(_TRIALS):
        seen = _drawn(chances, graded, random)
        unseen = _drawn(chances, min(units.number - graded, _MOST_UNGRADED * graded), random)
        points = Counter({(Point(1, *pair),): count for pair, count in seen.items()})
        for (score, _grade), count in unseen.items():
            points[Point(1, score),] += count
        found = Powered.of(dict(points.items()), least, units.largest, units.largest)
        assert found is not None
        passes += all(
            side * (bound - found.value) >= 0
            if rule.basis == "estimate"
            else found.rules_out(side, bound, confidence)
            for side, bound in ends
        )
    return passes / _TRIALS


def _drawn(chances: _Chances, count: int, random: Random) -> dict[tuple[float, float], int]:
    """How often each pair comes up. A large count is scaled up from a smaller draw with a like spread."""
    scale = ceil(count / 2000) or 1
    drawn = Counter(random.choices(list(chances), list(chances.values()), k=count // scale))
    expected = {pair: chance * count for pair, chance in chances.items()}
    return {
        pair: max(0, round(mean + (drawn[pair] * scale - mean) / scale**0.5))
        for pair, mean in expected.items()
    }
