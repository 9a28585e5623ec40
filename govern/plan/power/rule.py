"""One rule's chance of passing, and the items and labelled examples that it needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import prod

from govern.core.errors import GovernError
from govern.core.format.plan import Rule
from govern.plan.power.assumptions import Assumptions
from govern.plan.power.basis import Basis
from govern.support import power as chances
from govern.support.bound_power import Bound, Judge, Truth
from govern.support.wording import counted

DEFAULTS = Assumptions(instability=0.02, sensitivity=0.9, specificity=0.98, unusable=0.0)
_DISCORDANCE = 0.1
_MOST_ITEMS, MOST_EXAMPLES = 2**24, 2**14  # Past these, a search gives up.
_SLACK = 0.02  # With a judge the chance is good to about a point, so a finer search would add nothing.


@dataclass(frozen=True)
class RulePower:
    """One rule's power. For a metric that is not a rate, only `id` and `items` are known."""

    id: str
    items: int
    assumed: dict[str, float]
    from_pilot: bool = False
    chance: float | None = None  # Of passing, if the assumptions hold.
    items_needed: int | None = None  # To reach the target chance, with today's labelled examples.
    fewest_items: int | None = None  # With which even a perfect result could pass.
    unchanged_fails: float | None = None  # How often a copy of the baseline would not pass.
    positive_examples: int | None = None  # Today's, if the rule is corrected for its scorer's errors.
    negative_examples: int | None = None
    examples_needed: int | None = None  # Of each label, to reach the target chance.
    examples_needed_at: int | None = None  # The items that go with them: today's, if those can be enough.
    grades_needed: int | None = None  # The `spot_check` that reaches the target chance, with these items.
    expected_items: int | None = None  # With `looks`, how many of its endpoint's items a run uses on average,
    most_items: int | None = None  # and at most.
    notes: list[str] = field(default_factory=list)


def rule_power(
    rule: Rule,
    given: Assumptions,
    basis: Basis,
    confidence: float,
    repeats: int,
    target: float,
    *,
    better: str = "higher",
) -> RulePower:
    given, judge = _completed(given, basis)
    try:
        if rule.is_bound:
            found = _bound_power(rule, given, basis, judge, confidence, target)
        else:
            found = _count_power(rule, given, basis, judge, repeats, better)
    except ValueError as error:
        raise GovernError(f"{rule.id}: {error}", fix="Give assumptions that can hold together.") from error
    assumed = found.assumed | ({"unusable": given.unusable} if given.unusable else {})
    if judge:
        assumed |= {"sensitivity": judge.sensitivity, "specificity": judge.specificity}
    notes = [*slice_notes(basis), *basis.remarks, *found.notes]
    if given.unusable:
        notes.append(f"Blank, cut-off, unread or missing responses count {given.unusable:.1%} against it.")
    if rule.templates == "worst":
        notes.append("These figures are for one template, and every template must pass.")
    return replace(found, assumed=assumed, notes=notes)


def bound_chances(
    rule: Rule, given: Assumptions, basis: Basis, items: int, confidence: float
) -> tuple[float, float]:
    """The chance that a bound passes on that many of its items, and the chance that it fails."""
    given, judge = _completed(given, basis)
    bound, truth, slices = bound_of(rule, confidence, basis), truths(rule, given, judge)[1], basis.at(items)

    def beyond(least: float | None, most: float | None) -> float:
        side = replace(bound, at_least=least, at_most=most)
        spared = (
            (1 - side.chance(truth._replace(unusable=0.0), {units: 1})) ** times
            for units, times in slices.items()
        )
        return 0.0 if least is None and most is None else 1 - prod(spared)

    return bound.chance(truth, slices, judge), min(
        1.0, beyond(None, rule.at_least) + beyond(rule.at_most, None)
    )


def _completed(given: Assumptions, basis: Basis) -> tuple[Assumptions, Judge | None]:
    given = given.over(DEFAULTS)
    errors = (given.sensitivity or 0.0, given.specificity or 0.0)
    return given, Judge(*errors, *basis.examples) if basis.examples else None


def rules_of_thumb(
    given: Assumptions, items: int | None, confidence: float, target: float
) -> dict[str, float | None]:
    """The failure rate that so many flawless items still allow, and the items an unpaired test needs."""
    facts: dict[str, float | None] = (
        {"zero_failure_bound": chances.zero_failure_bound(items, confidence)} if items else {}
    )
    if given.rate is not None and given.difference and 0 <= given.rate + given.difference <= 1:
        facts["unpaired_items"] = chances.unpaired_items(given.rate, given.difference, confidence, target)
    return facts


def bound_of(rule: Rule, confidence: float, basis: Basis) -> Bound:
    return Bound(
        rule.at_least,
        rule.at_most,
        bool(rule.versus),
        confidence,
        rule.basis == "estimate",
        basis.standing_level,
    )


def slice_notes(basis: Basis) -> Iterator[str]:
    smallest = basis.parts[0]
    if len(basis.parts) > 1:
        yield (
            f"All {len(basis.parts):,} slices must pass. Items are counted in the smallest, "
            f"{smallest.name}, which has {smallest.count:,}."
        )
    elif smallest.name:
        yield f"Items are counted in the slice {smallest.name}, which has {smallest.count:,}."


def _bound_power(
    rule: Rule, given: Assumptions, basis: Basis, judge: Judge | None, confidence: float, target: float
) -> RulePower:
    bound = bound_of(rule, confidence, basis)
    assumed, truth, unchanged = truths(rule, given, judge)

    @cache
    def chance(items: int, examples: int | None = None) -> float:
        measured = judge._replace(positives=examples, negatives=examples) if judge and examples else judge
        return bound.chance(truth, basis.at(items), measured)

    today = chance(basis.items)
    copy = today if unchanged == truth else bound.chance(unchanged, basis.at(basis.items), judge)
    found = RulePower(rule.id, basis.items, assumed, chance=today, unchanged_fails=1 - copy)
    found.notes.extend(_copy_note(found, given, rule))
    if judge:
        found = replace(found, positive_examples=judge.positives, negative_examples=judge.negatives)
    if bound.on_estimate:
        return found  # A single item can pass it by luck, so no count is "needed".

    def items_for(examples: int | None) -> int | None:
        slack = _SLACK if judge else 0.0
        return chances.fewest(
            lambda n: chance(n, examples) >= target, _MOST_ITEMS, start=basis.items, slack=slack
        )

    # An arm that is assumed to be better can pass a margin with fewer items than an equal one.
    is_ahead = truth.value > 0 if rule.at_most is None else truth.value < 0 and rule.at_least is None
    reachable = partial(bound.is_reachable, judge=judge, equal_arms=not is_ahead)
    fewest = chances.fewest(lambda n: all(map(reachable, basis.at(n))), chances.MOST_PERFECT_ITEMS)
    needed = items_for(None)
    found = replace(found, items_needed=needed, fewest_items=fewest)
    if judge:
        found = _with_examples(found, judge, lambda n, examples: chance(n, examples) >= target, items_for)
        found.notes.extend(_judge_notes(found, bound, truth, judge))
    if needed and basis.items and basis.drawn > basis.items:
        found.notes.append(
            f"To get {needed:,}, draw about {basis.to_draw(needed):,} of the endpoint's items."
        )
    return found


def truths(rule: Rule, given: Assumptions, judge: Judge | None) -> tuple[dict[str, float], Truth, Truth]:
    """What is assumed, and what the scorer would show of the arm and of an unchanged copy."""
    unusable, instability = given.unusable or 0.0, given.instability or 0.0
    if rule.versus:
        assumed = _paired(given)
        shown = assumed["difference"] * (judge.skill if judge else 1)
        return assumed, Truth(shown, assumed["discordance"], unusable), Truth(0.0, instability, unusable)
    halfway = ((rule.at_least or 0) + (1 if rule.at_most is None else rule.at_most)) / 2
    rate = min(1.0, max(0.0, halfway)) if given.rate is None else given.rate
    rates = (rate, rate if given.baseline_rate is None else given.baseline_rate)
    ours, theirs = (Truth(judge.shows(one) if judge else one, unusable=unusable) for one in rates)
    return {"rate": rate}, ours, theirs


def _paired(given: Assumptions) -> dict[str, float]:
    difference = given.difference or 0.0
    discordance = max(_DISCORDANCE, abs(difference)) if given.discordance is None else given.discordance
    return {"difference": difference, "discordance": discordance, "instability": given.instability or 0.0}


def _with_examples(
    found: RulePower,
    judge: Judge,
    is_enough: Callable[[int, int], bool],
    items_for: Callable[[int], int | None],
) -> RulePower:
    items = found.items if is_enough(found.items, MOST_EXAMPLES) else found.items_needed
    if items is None:
        # Both must grow. Twice the least number of items leaves about half of the margin to the examples.
        items = 2 * (items_for(MOST_EXAMPLES) or 0)
    start = min(judge.positives, judge.negatives)
    examples = chances.fewest(partial(is_enough, items), MOST_EXAMPLES, start=start, slack=2 * _SLACK)
    return replace(found, examples_needed=examples, examples_needed_at=items if examples else None)


def _judge_notes(found: RulePower, bound: Bound, truth: Truth, judge: Judge) -> Iterator[str]:
    rate, alarms = found.assumed.get("rate"), 1 - judge.specificity
    low, high = bound.at_least or 0.0, 1.0 if bound.at_most is None else bound.at_most
    if judge.skill <= 0:
        yield "The scorer is no better than chance, so no number of items or examples is enough."
    elif rate is not None and alarms >= high - 1e-9:
        yield (
            f"The scorer's false alarms alone ({alarms:.1%}) reach the threshold, so even a perfect arm "
            "would hardly ever pass. Use a better scorer, or loosen the threshold."
        )
    elif rate is not None and judge.sensitivity <= low:
        yield (
            f"The scorer finds only {judge.sensitivity:.1%} of what is there, so even a perfect arm "
            "would hardly ever pass. Use a better scorer, or loosen the threshold."
        )
    elif rate is not None and low < rate < high and not low < truth.value < high:
        yield f"The scorer shows a true rate of {rate:.1%} as {truth.value:.1%}, which misses the threshold."
    elif found.items_needed is None and found.examples_needed:
        yield (
            f"No number of items is enough with {judge.positives:,} positive and "
            f"{counted(judge.negatives, 'negative example')}. It takes {found.examples_needed:,} of each, "
            f"with {found.examples_needed_at:,} items."
        )


def _copy_note(found: RulePower, given: Assumptions, rule: Rule) -> Iterator[str]:
    """A note on an unchanged copy of the baseline, if its chance differs from that of the assumed arm."""
    copy = 1 - (found.unchanged_fails or 0.0)
    if abs(copy - (found.chance or 0.0)) >= 0.005:
        assumed = found.assumed.get("discordance", 0.0)
        case = (
            f"would differ from it on {given.instability:.1%} of items, not the {assumed:.1%} assumed here"
            if rule.versus
            else f"has the pilot's rate of {given.baseline_rate:.1%}"
        )
        yield f"An unchanged copy of the baseline {case}, and its chance would be {chance_words(copy)}."


def _count_power(
    rule: Rule, given: Assumptions, basis: Basis, judge: Judge | None, repeats: int, better: str
) -> RulePower:
    """The power of a rule that counts items. It has no `items_needed`: more items only make it harder."""
    unusable, instability = given.unusable or 0.0, given.instability or 0.0

    def in_every_slice(chance: Callable[[float, int], float], share: float) -> float:
        return prod(
            chance(min(1.0, share + unusable), part.count) if part.count else 0.0 for part in basis.parts
        )

    if rule.flips:
        assumed = _paired(given)
        gain = assumed["difference"] * (judge.skill if judge else 1) * (1 if better == "higher" else -1)

        def flips(breaking: float, items: int) -> float:
            return chances.flips_chance(breaking, instability, items, repeats, noise=rule.flips == "noise")

        breaking = max(0.0, assumed["discordance"] - instability - gain) / 2
        chance, copy = in_every_slice(flips, breaking), in_every_slice(flips, 0.0)
    else:
        perfect = float(better == "higher")
        rate = perfect if given.rate is None else given.rate
        assumed = {"failure rate": abs(perfect - rate), "instability": instability}

        def failures(failing: float, items: int) -> float:
            return chances.max_failures_chance(rule.max_failures or 0, failing, instability, items, repeats)

        chance = copy = in_every_slice(failures, abs(perfect - (judge.shows(rate) if judge else rate)))
    found = RulePower(rule.id, basis.items, assumed, chance=chance, unchanged_fails=1 - copy)
    return replace(found, notes=list(_copy_note(found, given, rule)))


def chance_words(chance: float) -> str:
    return "<1%" if 1e-9 < chance < 0.005 else ">99%" if 0.995 < chance < 1 - 1e-9 else f"{abs(chance):.0%}"
