"""Before a freeze: can this plan answer its question?"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from govern.audit.workspace import Audit, verified
from govern.core.analysis.offered import offered_in
from govern.core.analysis.qualification import arrange
from govern.core.analysis.series import Series
from govern.core.analysis.settled import Settled
from govern.core.analysis.v1.measures import Measures, measure_all
from govern.core.errors import GovernError
from govern.core.evidence import Evidence
from govern.core.format.frozen import Frozen
from govern.core.format.metric import Metric
from govern.core.format.plan import Rule
from govern.plan.draft import Draft
from govern.support import power as chances
from govern.workspace.layout import Workspace

_DISCORDANCE, _INSTABILITY = 0.1, 0.02


@dataclass(frozen=True)
class Assumptions:
    """What is taken to be true. What is left out comes from the latest pilot, or else from a default."""

    rate: float | None = None  # The arm's. By default, halfway from the threshold to perfect.
    difference: float | None = None  # The arm's minus the other's. By default 0.
    discordance: float | None = None  # The share of items on which the arms disagree.
    instability: float | None = None  # The share on which two runs of one model disagree.
    baseline_rate: float | None = None  # The rate of an unchanged model. By default the arm's.

    def over(self, other: "Assumptions") -> "Assumptions":
        """These where they are given, else the other's."""
        if self.difference is not None and other.discordance is not None:
            other = replace(other, discordance=max(other.discordance, abs(self.difference)))
        return replace(other, **{name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class RulePower:
    """All but `id` and `items` are null for a metric that is no rate, since its spread is not known."""

    id: str
    items: int
    assumed: dict[str, float]
    from_pilot: bool = False
    chance: float | None = None  # Of passing, if the assumptions hold.
    items_needed: int | None = None  # To reach the target chance.
    fewest_items: int | None = None  # With which even a perfect result could pass.
    unchanged_fails: float | None = None  # How often a copy of the baseline would not pass.


def power(
    workspace: Workspace, study: str, assumptions: Assumptions | None = None, *, target: float = 0.8
) -> list[RulePower]:
    """For each rule, the chance of passing and the items needed."""
    evidence = verified(Audit.of(workspace).without_sources(study))
    frozen, seen = _planned(workspace, evidence), _piloted(evidence)
    offered, plan, powers = offered_in(frozen), frozen.plan, []
    for rule in plan.rules:
        offer = offered.get(rule.metric)
        if offer is None or not offer.pairable or not offer.metric.is_rate:
            powers.append(RulePower(rule.id, _count(frozen, rule, None), {}))
            continue
        observed = _observed(seen, rule, plan.baseline)
        sizing = (_count(frozen, rule, offer.metric), plan.gate_confidence, plan.repeats, target)
        found = rule_power(
            rule, (assumptions or Assumptions()).over(observed), *sizing, better=offer.metric.better
        )
        powers.append(replace(found, from_pilot=observed != Assumptions()))
    return powers


def rule_power(
    rule: Rule,
    given: Assumptions,
    items: int,
    confidence: float,
    repeats: int,
    target: float,
    *,
    better: str = "higher",
) -> RulePower:
    try:
        assumed, chance, unchanged = _model(rule, given, confidence, repeats, better)
        if not items:
            return RulePower(rule.id, 0, assumed, chance=0.0, unchanged_fails=1.0)
        found = RulePower(rule.id, items, assumed, chance=chance(items), unchanged_fails=1 - unchanged(items))
        if not rule.is_bound:
            return found  # More items only make a count harder to keep down.
        if rule.basis == "estimate":
            return found  # A single item can pass it by luck, so no count is "needed".
        sides = ((rule.at_least, True), (rule.at_most, False))
        fewest = [
            chances.fewest_items(bound, at_least=side, paired=bool(rule.versus), confidence=confidence)
            for bound, side in sides
            if bound is not None
        ]
        needed = chances.items_needed(chance, target)
        return replace(
            found, items_needed=needed, fewest_items=None if None in fewest else max(filter(None, fewest))
        )
    except ValueError as error:
        raise GovernError(f"{rule.id}: {error}", fix="Give assumptions that can hold together.") from error


def rules_of_thumb(
    given: Assumptions, items: int | None, confidence: float, target: float
) -> dict[str, float | None]:
    """What that many clean items leave open, and what that difference would take without pairing."""
    facts: dict[str, float | None] = (
        {"zero_failure_bound": chances.zero_failure_bound(items, confidence)} if items else {}
    )
    if given.rate is not None and given.difference and 0 <= given.rate + given.difference <= 1:
        facts["unpaired_items"] = chances.unpaired_items(given.rate, given.difference, confidence, target)
    return facts


_Chance = Callable[[int], float]


def _model(
    rule: Rule, given: Assumptions, confidence: float, repeats: int, better: str
) -> tuple[dict[str, float], _Chance, _Chance]:
    """What is assumed, and by the number of items the chance of passing: as assumed, and if unchanged."""
    instability = _INSTABILITY if given.instability is None else given.instability
    level = confidence if rule.basis == "bound" else None
    on_rate = partial(chances.rate_chance, confidence=level, at_least=rule.at_least, at_most=rule.at_most)
    on_pair = partial(chances.paired_chance, confidence=level, at_least=rule.at_least, at_most=rule.at_most)
    if rule.max_failures is not None:
        failing = 0.0 if given.rate is None else 1 - given.rate if better == "higher" else given.rate
        counted = partial(
            chances.max_failures_chance, rule.max_failures, failing, instability, repeats=repeats
        )
        return {"failure rate": failing, "instability": instability}, counted, counted
    if not rule.versus:
        halfway = ((rule.at_least or 0) + (1 if rule.at_most is None else rule.at_most)) / 2
        rate = halfway if given.rate is None else given.rate
        parent = rate if given.baseline_rate is None else given.baseline_rate
        return {"rate": rate}, partial(on_rate, rate), partial(on_rate, parent)
    difference = given.difference or 0.0
    discordance = max(_DISCORDANCE, abs(difference)) if given.discordance is None else given.discordance
    assumed = {"difference": difference, "discordance": discordance, "instability": instability}
    if rule.flips:
        breaking = (
            max(0.0, discordance - instability - (difference if better == "higher" else -difference)) / 2
        )
        flips = partial(chances.flips_chance, repeats=repeats, noise=rule.flips == "noise")
        return assumed, partial(flips, breaking, instability), partial(flips, 0.0, instability)
    return assumed, partial(on_pair, difference, discordance), partial(on_pair, 0.0, instability)


def _planned(workspace: Workspace, evidence: Evidence) -> Frozen:
    ledger, draft = evidence.ledger, Draft.read(workspace, evidence.study)
    if ledger.frozen and ledger.runs:
        return ledger.frozen
    draft.check(offline=True, skip=["unreachable-rule"])
    pools = draft.pools(draft.plan, offline=True, piloted=ledger.piloted_prompts)
    # A witnessed seed is not known yet, and any other draws the same numbers of items, near enough.
    plan = pools.plan.model_copy(update={"seed": 0}) if pools.plan.seed == "witness" else pools.plan
    return draft.draw(pools.model_copy(update={"plan": plan}))


def _count(frozen: Frozen, rule: Rule, metric: Metric | None) -> int:
    """The independent units behind a rule: items, or their clusters."""
    if rule.endpoint not in frozen.tasks:
        return len(frozen.plan.arms)
    items = frozen.tasks[rule.endpoint].items
    units = items.clusters if items.clusters and rule.is_bound else items.ids
    group = metric.group if metric else None
    return len({unit for index, unit in enumerate(units) if group is None or items.groups[index] == group})


def _piloted(evidence: Evidence) -> Measures:
    if not evidence.ledger.pilots:
        return {}
    record = evidence.ledger.pilots[-1]
    return measure_all(record.body.frozen, arrange(record.body.frozen, evidence.rows(record), Settled())[1])


def _observed(seen: Measures, rule: Rule, baseline: str | None) -> Assumptions:
    """What the pilot saw, response by response."""
    measures = (seen.get((rule.metric, arm)) for arm in (rule.arm, rule.versus or baseline))
    series, other = (measure.series if measure else None for measure in measures)
    ours, theirs = _shares(series), _shares(other)
    repeats, steady = series.repeats if series else 1, theirs or ours
    between_arms = _differences(ours, theirs)
    between_repeats = _differences(steady[::repeats], steady[1::repeats]) if repeats > 1 else []
    return Assumptions(
        rate=_mean(ours),
        difference=_mean(between_arms),
        discordance=_mean(map(abs, between_arms)),
        instability=_mean(map(abs, between_repeats)),
        baseline_rate=_mean(theirs),
    )


def _shares(series: Series | None) -> list[float | None]:
    """Each response's score, as a share of the most that it could be."""
    if series is None:
        return []
    scores = enumerate(series.scores)
    return [None if score is None else score / series.totals[i // series.width] for i, score in scores]


def _differences(ours: Sequence[float | None], theirs: Sequence[float | None]) -> list[float]:
    return [a - b for a, b in zip(ours, theirs, strict=False) if a is not None and b is not None]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
