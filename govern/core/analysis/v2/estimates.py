"""The value and interval of a sample, or of the difference between two."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import fsum, isclose
from typing import NamedTuple

from govern.core.analysis.unbounded import Units, as_estimate, unbounded_difference, unbounded_value
from govern.core.analysis.v2.design import clusters_of
from govern.core.analysis.v2.people import SpotChecked, spot_checked
from govern.core.analysis.v2.sample import Sample
from govern.core.budget import Budget
from govern.core.format.figures import Estimate
from govern.core.format.frozen import Task
from govern.core.stats import bounded, rates
from govern.core.stats.correction import corrected
from govern.core.stats.interval import Interval


@dataclass(frozen=True)
class Calibrated:
    """What a scorer made of its labelled examples: the positive ones, and the negative ones."""

    positives: Units
    negatives: Units

    @classmethod
    def of(cls, task: Task, scores: Sequence[float | None]) -> "Calibrated":
        assert task.calibration is not None
        examples = task.calibration
        ones, clusters = [1.0] * len(scores), clusters_of(examples)
        sides = (
            [score if label == side else None for score, label in zip(scores, examples.labels, strict=True)]
            for side in (True, False)
        )
        return cls(*(_summed(side, ones, ones, clusters) for side in sides))


class EstimateSettings(NamedTuple):
    """The settings with which a figure's value and interval are computed."""

    confidence: float
    gate: bool = False  # The interval that a rule is judged on.
    lean: int = 0  # Takes each gap and each doubtful score at its lowest (-1) or its highest (1).
    correction: Calibrated | SpotChecked | None = None
    standing_level: float | None = None  # As in the plan. Only an uncorrected rate goes by it.


def estimate(ours: Sample, theirs: Sample | None, settings: EstimateSettings) -> Estimate:
    """`ours`, or `ours` minus `theirs` on the items that both have a score for."""
    ours, theirs = ours.leaning(settings.lean), theirs and theirs.leaning(-settings.lean)
    if not ours.metric.is_rate:
        return _unbounded(ours, theirs, settings)
    correction = settings.correction
    if isinstance(correction, SpotChecked):
        found = spot_checked(ours, theirs, settings.confidence)
    else:
        found = (
            _corrected(ours, theirs, settings, correction) if correction else _rate(ours, theirs, settings)
        )
    if found is None or not ours.design.undrawn:
        return as_estimate(found)
    # Nothing is known of a stratum that was not drawn. That is no sampling error, so it comes on top.
    undrawn, worst = ours.design.undrawn, -1.0 if theirs else 0.0
    unseen = undrawn / (undrawn + fsum(_units(ours, theirs)[1]))
    low, high = found.low + unseen * (worst - found.low), found.high + unseen * (1 - found.high)
    return as_estimate(found._replace(low=low, high=high))


def _corrected(
    ours: Sample, theirs: Sample | None, settings: EstimateSettings, by: Calibrated
) -> Interval | None:
    def as_if_judged(*errors: float) -> tuple[Sample, Sample | None]:
        return ours.as_if_judged(*errors), theirs and theirs.as_if_judged(*errors)

    def share(*errors: float) -> float:
        amounts, totals = _differences(*as_if_judged(*errors))
        return fsum(amounts) / fsum(totals)

    sides = (by.positives, by.negatives)
    if not all(amounts for amounts, _ in sides):
        return None
    sensitivity, alarms = (_gaffke(side, 0.0, 1.0, settings.confidence) for side in sides)
    if (judged := _rate(*as_if_judged(sensitivity.value, alarms.value), settings)) is None:
        return None
    unjudged = (0.0, 0.0)
    if ours.unjudged or (theirs and theirs.unjudged):
        unjudged = (share(1, 0) - share(0, 0), share(0, 1) - share(0, 0))
    return corrected(judged, sensitivity, alarms, paired=theirs is not None, unjudged=unjudged)


def _rate(ours: Sample, theirs: Sample | None, settings: EstimateSettings) -> Interval | None:
    (amounts, totals), design = _differences(ours, theirs), ours.design
    if not amounts:
        return None
    is_plain = design.largest == max(totals) == 1 and not design.undrawn
    if is_plain and not (theirs or settings.correction or ours.metric.kind == "rank"):
        counts = min(fsum(amounts), len(amounts)), len(amounts)
        if settings.gate:
            return rates.gate_interval(*counts, settings.confidence, settings.standing_level)
        return rates.wilson(*counts, settings.confidence)
    kinds = ["paired"] if theirs else []
    if not is_plain:
        kinds.append("weighted" if max(design.weights) > 1 else "clustered")
    level = settings.confidence
    if settings.standing_level and not settings.correction:
        level, kinds = Budget(level).two_sided, ["one-sided", *kinds]
    found = _gaffke((amounts, totals), -1.0 if theirs else 0.0, design.largest, level)
    return found._replace(method=f"{', '.join(kinds)} Gaffke".strip())


def _differences(ours: Sample, theirs: Sample | None) -> Units:
    amounts, totals = _units(ours, theirs)
    if theirs:
        amounts = [a - b for a, b in zip(amounts, _units(theirs, ours)[0], strict=True)]
    return amounts, totals


def _gaffke(units: Units, worst: float, largest: float, confidence: float) -> Interval:
    # The unit that occurs no times sets the size of the bound's one imagined item.
    tally = {(0.0, largest): 0, **bounded.tally(*units, worst=worst)}
    return Interval(*_bounds(tuple(tally.items()), worst, confidence), "Gaffke")


@lru_cache(maxsize=256)  # A rule repeats its metric's bounds, and each corrected figure its calibration's.
def _bounds(
    tally: tuple[tuple[tuple[float, float], int], ...], worst: float, confidence: float
) -> tuple[float, float, float]:
    return bounded.bounds(dict(tally), worst, confidence)


def _unbounded(ours: Sample, theirs: Sample | None, settings: EstimateSettings) -> Estimate:
    own, other = _units(ours, theirs), theirs and _units(theirs, ours)
    # A score without bounds has no worst case.
    if not own[0] or (settings.lean and (ours.has_gaps or (theirs and theirs.has_gaps))):
        return Estimate()
    if other:
        found = unbounded_difference(ours.metric, own, other, settings.confidence)
        pairs = (pair for columns in zip(own, other, strict=True) for pair in zip(*columns, strict=True))
        if found.low is None and len(own[0]) > 1 and all(isclose(*pair) for pair in pairs):
            found = Estimate(value=0.0, low=0.0, high=0.0, method="equal on every item")
    else:
        found = unbounded_value(ours.metric, own, settings.confidence)
    return Estimate(value=found.value) if ours.design.undrawn else found


def _units(sample: Sample, other: Sample | None) -> Units:
    amounts = sample.amounts
    if other and other.has_gaps:
        amounts = [None if b is None else a for a, b in zip(amounts, other.amounts, strict=True)]
    weights = [sample.design.weights[position] for position in sample.positions]
    return _summed(amounts, sample.totals, weights, sample.clusters)


def _summed(
    amounts: Sequence[float | None],
    totals: Sequence[float],
    weights: Sequence[float],
    clusters: Sequence[str],
) -> Units:
    """A weighted amount and its total for each independent unit that has a score."""
    sums: dict[str | int, tuple[float, float]] = {}
    for index, (amount, total, weight) in enumerate(zip(amounts, totals, weights, strict=True)):
        if amount is not None:
            unit = clusters[index] if clusters else index
            before = sums.get(unit, (0.0, 0.0))
            sums[unit] = before[0] + weight * amount, before[1] + weight * total
    return [amount for amount, _ in sums.values()], [total for _, total in sums.values()]
