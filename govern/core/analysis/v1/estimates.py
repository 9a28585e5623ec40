"""Values and intervals of a series, and of the difference between two."""

import math
from collections.abc import Sequence

from govern.core.analysis.series import Series
from govern.core.analysis.unbounded import as_estimate, unbounded_difference, unbounded_value
from govern.core.format.figures import Estimate
from govern.core.stats import means, ranks, rates
from govern.core.stats.paired import paired


def estimate(series: Series, confidence: float, *, gate: bool = False) -> Estimate:
    """With `gate`, the interval that a rule is judged on."""
    amounts, totals = _units(series, _decided(series))
    if not amounts:
        return Estimate()
    kind, value = series.metric.kind, math.fsum(amounts) / math.fsum(totals)
    if kind in ("binary", "mean") and not series.clusters:
        rate = rates.gate_interval if gate else rates.wilson
        return as_estimate(rate(math.fsum(amounts), len(amounts), confidence))
    if kind == "rank" and not series.clusters:
        return as_estimate(ranks.bounded_mean(amounts, confidence))
    if series.metric.is_rate:
        return as_estimate(rates.pooled(amounts, totals, confidence, gate=gate))
    if kind == "real" and not series.clusters:
        return as_estimate(means.mean(amounts, confidence), value)
    return unbounded_value(series.metric, (amounts, totals), confidence)


def difference(series: Series, other: Series, confidence: float) -> Estimate:
    """`series` minus `other`, paired on the items that both have a score for."""
    shared = _decided(series, other)
    (ours, our_totals), (theirs, their_totals) = _units(series, shared), _units(other, shared)
    if not ours:
        return Estimate()
    if series.metric.is_rate:
        differences = [a - b for a, b in zip(ours, theirs, strict=True)]
        pooled = series.metric.kind == "ratio" or series.clusters
        return as_estimate(paired(differences, confidence, our_totals if pooled else None))
    return unbounded_difference(series.metric, (ours, our_totals), (theirs, their_totals), confidence)


def _decided(*series: Series) -> list[bool] | None:
    """Which items have a score in every series. None when all do."""
    if not any(one.has_gaps for one in series):
        return None
    return [None not in amounts for amounts in zip(*(one.amounts for one in series), strict=True)]


def _units(series: Series, kept: list[bool] | None) -> tuple[Sequence[float], Sequence[float]]:
    """An amount and its total for each independent unit: an item, or a cluster of them."""
    if kept is None and not series.clusters:
        return series.amounts, series.totals  # type: ignore[return-value]
    amounts: dict[str | int, float] = {}
    totals: dict[str | int, float] = {}
    for index, (amount, total) in enumerate(zip(series.amounts, series.totals, strict=True)):
        if amount is not None and (kept is None or kept[index]):
            unit = series.clusters[index] if series.clusters else index
            amounts[unit] = amounts.get(unit, 0) + amount
            totals[unit] = totals.get(unit, 0) + total
    return list(amounts.values()), list(totals.values())
