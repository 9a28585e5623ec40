"""Every metric that a plan offers, measured: from scores directly, or derived from several series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from govern.core.analysis.derived import (
    Measure,
    correlation,
    length_controlled_win_rate,
    ratings_of,
    substitution_distance,
)
from govern.core.analysis.offered import DISTANCE, LENGTH_CONTROLLED, RATING, has_gap
from govern.core.analysis.series import Series
from govern.core.analysis.table import Table
from govern.core.analysis.v1.estimates import difference, estimate
from govern.core.format.figures import Estimate
from govern.core.format.frozen import CONTAMINATION, SUBSTITUTION, Frozen, contamination_task
from govern.core.format.metric import Metric
from govern.core.stats import means

Measures = dict[tuple[str, str | None], Measure]
"""By the metric's full name and the arm."""

_Named = Iterator[tuple[str, str, Measure]]


def measure_all(frozen: Frozen, table: Table) -> Measures:
    """The metrics of every endpoint that has rows."""
    measures: Measures = {}
    for name in frozen.endpoints:
        if (name, next(iter(frozen.plan.arms))) in table:
            endpoint = _Endpoint(frozen, table, name)
            measures |= {(f"{name}.{metric}", arm): measure for metric, arm, measure in endpoint.measures()}
    for name, metrics in frozen.plan.correlations.items():
        measures[f"correlation.{name}", None] = correlation(frozen, measures, metrics)
    return measures


@dataclass(frozen=True)
class _Endpoint:
    frozen: Frozen
    table: Table
    name: str

    def measures(self) -> _Named:
        plan, task = self.frozen.plan, self.frozen.tasks[self.name]
        for arm in plan.arms:
            scored = self.frozen.metrics(self.name, arm)
            for metric in task.metrics:
                if metric in scored:
                    yield from self._with_templates(arm, metric)
            if task.compares and arm != plan.baseline:
                yield (
                    LENGTH_CONTROLLED.name,
                    arm,
                    length_controlled_win_rate(
                        self._series(arm, task.metrics[0]), self.table[self.name, str(plan.baseline)]
                    ),
                )
            if SUBSTITUTION in scored:
                ranked = self._series(arm, SUBSTITUTION)
                yield DISTANCE.name, arm, substitution_distance(ranked)
                yield SUBSTITUTION.name, arm, _scored(ranked)
            if plan.endpoints[self.name].contamination:
                yield CONTAMINATION.name, arm, self._contamination(arm)
        if plan.endpoints[self.name].ratings:
            arms = [arm for arm in plan.arms if not (task.compares and arm == plan.baseline)]
            rated = ratings_of(
                self.frozen, self.name, {arm: self._series(arm, task.metrics[0]) for arm in arms}
            )
            yield from ((RATING.name, arm, measure) for arm, measure in rated.items())

    def _contamination(self, arm: str) -> Measure:
        task = contamination_task(self.name)
        series = Series.of(self.frozen, task, self.table[task, arm], CONTAMINATION)
        return _scored(series, means.mean_p_value([one for one in series.amounts if one is not None]))

    def _series(self, arm: str, metric: Metric, templates: Sequence[str] = ()) -> Series:
        return Series.of(self.frozen, self.name, self.table[self.name, arm], metric, templates)

    def _with_templates(self, arm: str, metric: Metric) -> _Named:
        whole = _scored(self._series(arm, metric))
        yield metric.name, arm, whole
        endpoint = self.frozen.endpoints[self.name]
        templates = endpoint.templates or {}
        each = {name: self._series(arm, metric, [name]) for name in templates}
        for name, series in each.items():
            yield f"{metric.name}@{name}", arm, _scored(series)
        if len(each) > 1 and metric.is_rate:
            yield f"{metric.name}@spread", arm, Measure(partial(_spread, list(each.values())), whole.counts)
        if has_gap(endpoint):
            test, use = (
                self._series(arm, metric, [name for name in templates if templates[name].framing == framing])
                for framing in ("test", "use")
            )
            yield f"{metric.name}@gap", arm, Measure(partial(difference, test, use), whole.counts)


def _scored(series: Series, p_value: float | None = None) -> Measure:
    return Measure(partial(estimate, series), series.counts(), series, p_value)


def _spread(templates: Sequence[Series], confidence: float) -> Estimate:
    """The best template's score minus the worst's, bounded by simultaneous intervals of every pair."""
    pairs = list(combinations(templates, 2))
    ends = []
    for pair in pairs:
        gap = difference(*pair, 1 - (1 - confidence) / len(pairs))
        if gap.value is None or gap.low is None or gap.high is None:
            return Estimate()
        ends.append((abs(gap.value), max(0, gap.low, -gap.high), max(gap.high, -gap.low)))
    value, low, high = map(max, zip(*ends, strict=True))
    return Estimate(value=value, low=low, high=high, method="paired, Bonferroni over template pairs")
