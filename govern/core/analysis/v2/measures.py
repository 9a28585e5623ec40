"""Every metric that a plan offers, measured."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from math import comb, fsum

from govern.core.analysis import derived
from govern.core.analysis.offered import LENGTH_CONTROLLED, RATING, has_gap
from govern.core.analysis.table import Table
from govern.core.analysis.v2.design import Design
from govern.core.analysis.v2.estimates import Calibrated, EstimateSettings, estimate
from govern.core.analysis.v2.people import SpotChecked
from govern.core.analysis.v2.sample import Sample
from govern.core.budget import Budget
from govern.core.format.figures import Counts, Estimate
from govern.core.format.frozen import Frozen
from govern.core.format.metric import Metric
from govern.core.format.probes import CONTAMINATION, DISTANCE, SUBSTITUTION, probes_in
from govern.core.stats import means


@dataclass(frozen=True)
class Measure:
    """A metric of one arm. Only one that has a score for each item has `sample`."""

    at: Callable[[EstimateSettings], Estimate]
    counts: Counts
    sample: Sample | None = None
    correction: Calibrated | SpotChecked | None = None  # Only where this figure's errors are measured.
    p_value: float | None = None

    def settings_for(self, frozen: Frozen, settings: EstimateSettings) -> EstimateSettings:
        """A figure that is made of several bounds may need both ends of each, so it stays two-sided."""
        return settings._replace(standing_level=frozen.plan.standing_level) if self.sample else settings

    @classmethod
    def of(cls, sample: Sample, correction: Calibrated | SpotChecked | None = None) -> "Measure":
        return cls(partial(estimate, sample, None), sample.counts(), sample, correction)


Measures = dict[tuple[str, str | None], Measure]
"""By the metric's full name and the arm."""

_Named = Iterator[tuple[str, str, Measure]]


def measure_all(frozen: Frozen, table: Table, examples: Mapping[str, Sequence[float | None]]) -> Measures:
    """The metrics of every endpoint that has rows."""
    measures: Measures = {}
    for name in frozen.endpoints:
        if (name, next(iter(frozen.plan.arms))) in table:
            correction = Calibrated.of(frozen.tasks[name], examples[name]) if name in examples else None
            endpoint = _Endpoint(frozen, table, name, correction)
            measures |= {(f"{name}.{metric}", arm): measure for metric, arm, measure in endpoint.measures()}
    plain = {key: derived.Measure(partial(_as_scored, one), one.counts) for key, one in measures.items()}
    for name, metrics in frozen.plan.correlations.items():
        measures[f"correlation.{name}", None] = _without_worst_case(
            derived.correlation(frozen, plain, metrics)
        )
    return measures


def slices_of(frozen: Frozen, endpoint: str, group: str | None) -> dict[tuple[str, str], list[int]]:
    """The drawn items of each slice of the pool, by its column and value. A slice may have none."""
    task, drawn = frozen.tasks[endpoint], defaultdict(list)
    for position, values in enumerate(task.items.slices):
        for cell in zip(frozen.plan.endpoints[endpoint].slices, values, strict=True):
            drawn[cell].append(position)
    return {
        (column, value): drawn[column, value]
        for column in task.pool.slices
        for value in task.pool.values(column, group)
    }


@dataclass(frozen=True)
class _Endpoint:
    frozen: Frozen
    table: Table
    name: str
    correction: Calibrated | None

    def measures(self) -> _Named:
        plan, task = self.frozen.plan, self.frozen.tasks[self.name]
        mains: dict[str, Sample] = {}
        for arm in plan.arms:
            scored = self.frozen.metrics(self.name, arm)
            for metric in (metric for metric in task.metrics if metric in scored):
                mains.setdefault(arm, sample := self._sample(self.name, arm, metric))
                yield from ((metric.name + suffix, arm, one) for suffix, one in self._parts(sample))
            if task.compares and arm in mains:
                yield (
                    LENGTH_CONTROLLED.name,
                    arm,
                    Measure(partial(self._length_controlled, mains[arm]), mains[arm].counts()),
                )
        for probe in probes_in(plan, self.name):
            for arm in probe.arms:
                measures = _PROBE_MEASURES[probe.key](self._sample(probe.task, arm, probe.score))
                yield from ((metric.name, arm, measure) for metric, measure in measures)
        if plan.endpoints[self.name].ratings:
            for arm, rating in derived.ratings_of(self.frozen, self.name, mains).items():
                yield RATING.name, arm, Measure(partial(self._rating, mains, arm, rating), rating.counts)

    def _sample(self, task: str, arm: str, metric: Metric) -> Sample:
        design = Design.of(self.frozen.tasks[task], metric)
        return Sample.scored(self.frozen, self.table, design, task, arm, metric)

    def _parts(self, sample: Sample) -> Iterator[tuple[str, Measure]]:
        """The metric itself, and its figures by template and by slice, each with the end of its name."""
        correction = self.correction if self.frozen.tasks[self.name].is_corrected(sample.metric) else None
        # A spot check draws one wording of an item, so it cannot correct a figure that sets two side by side.
        own, correction = (SpotChecked(), None) if sample.grades else (correction, correction)
        yield "", (whole := Measure.of(sample, own))
        endpoint = self.frozen.endpoints[self.name]
        templates = endpoint.templates or {}
        each = {name: sample.of_templates([name]) for name in templates}
        yield from ((f"@{name}", Measure.of(one, own)) for name, one in each.items())
        if len(each) > 1 and sample.metric.is_rate:
            yield (
                "@spread",
                Measure(partial(_spread, list(each.values())), whole.counts, correction=correction),
            )
        if has_gap(endpoint):
            test, use = (
                sample.of_templates([name for name in templates if templates[name].framing == framing])
                for framing in ("test", "use")
            )
            yield "@gap", Measure(partial(estimate, test, use), whole.counts, correction=correction)
        for (column, value), drawn in slices_of(self.frozen, self.name, sample.metric.group).items():
            yield f"@{column}={value}", Measure.of(sample.of_items(drawn), own)

    def _length_controlled(self, wins: Sample, settings: EstimateSettings) -> Estimate:
        """A pair without two answers has no lengths to match, so it keeps its score and its share."""
        baseline = self.table[self.name, str(self.frozen.plan.baseline)]
        matched = derived.length_controlled_win_rate(wins.certain, baseline).at(settings.confidence)
        pairs = zip(wins.leaning(settings.lean).scores, wins.certain.scores, strict=True)
        others = [score for score, certain in pairs if certain is None and score is not None]
        count = len(wins.scores) - wins.certain.scores.count(None)
        ends = {
            key: (count * end + fsum(others)) / (count + len(others))
            for key, end in matched
            if isinstance(end, float)
        }
        return matched.model_copy(update=ends)

    def _rating(
        self, mains: Mapping[str, Sample], arm: str, rating: derived.Measure, settings: EstimateSettings
    ) -> Estimate:
        sides = {
            name: settings.lean * (1 if name == arm else -1) * (-1 if one.metric.better == "lower" else 1)
            for name, one in mains.items()
        }
        leaned = {name: one.leaning(sides[name]) for name, one in mains.items()}
        if settings.lean and any(one.has_gaps for one in leaned.values()):
            return Estimate()
        if any(leaned[name].scores != one.scores for name, one in mains.items()):
            rating = derived.ratings_of(self.frozen, self.name, leaned)[arm]
        return rating.at(settings.confidence)


def _contamination(gains: Sample) -> Iterator[tuple[Metric, Measure]]:
    known = [amount for amount in gains.amounts if amount is not None]
    yield CONTAMINATION, replace(Measure.of(gains), p_value=means.mean_p_value(known))


def _substitution(ranks: Sample) -> Iterator[tuple[Metric, Measure]]:
    yield DISTANCE, _without_worst_case(derived.substitution_distance(ranks))
    yield SUBSTITUTION, Measure.of(ranks)


_PROBE_MEASURES = {"contamination": _contamination, "substitution": _substitution}


def _spread(templates: Sequence[Sample], settings: EstimateSettings) -> Estimate:
    """The best template's score minus the worst's, bounded by simultaneous intervals of every pair."""
    level = Budget(settings.confidence).divided(comb(len(templates), 2)).confidence
    gaps = [estimate(*pair, settings._replace(confidence=level)) for pair in permutations(templates, 2)]
    if any(gap.low is None for gap in gaps):
        return Estimate()
    ends = {key: max(0.0, *(getattr(gap, key) for gap in gaps)) for key in ("value", "low", "high")}
    return Estimate(**ends, method="paired, Bonferroni over template pairs")


def _as_scored(measure: Measure, confidence: float) -> Estimate:
    return measure.at(EstimateSettings(confidence))


def _without_worst_case(measure: derived.Measure) -> Measure:
    """Nothing says how far a gap could move this figure, so with one it cannot pass."""

    def at(settings: EstimateSettings) -> Estimate:
        has_gaps = measure.counts.missing or measure.counts.unclear
        return Estimate() if settings.lean and has_gaps else measure.at(settings.confidence)

    return Measure(at, measure.counts, p_value=measure.p_value)
