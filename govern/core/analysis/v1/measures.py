"""Every metric that a plan offers, measured: from scores directly, or derived from several series."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import combinations

from govern.core.analysis.offered import DISTANCE, LENGTH_CONTROLLED, RATING, has_gap
from govern.core.analysis.series import Series
from govern.core.analysis.table import Table
from govern.core.analysis.v1.estimates import as_estimate, difference, estimate
from govern.core.digests import derive_seed
from govern.core.format.figures import Counts, Estimate
from govern.core.format.frozen import CONTAMINATION, SUBSTITUTION, Frozen, contamination_task
from govern.core.format.metric import Metric
from govern.core.stats import means, ranks, ratings
from govern.core.stats.interval import Interval
from govern.core.stats.preference import length_controlled


@dataclass(frozen=True)
class Measure:
    """A metric of one arm. Only one that has a score for each item has `series`."""

    at: Callable[[float], Estimate]  # The estimate at a confidence level.
    counts: Counts = field(default_factory=Counts)
    series: Series | None = None
    p_value: float | None = None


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
        measures[f"correlation.{name}", None] = _correlation(frozen, measures, metrics)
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
                yield LENGTH_CONTROLLED.name, arm, self._length_controlled(arm)
            if SUBSTITUTION in scored:
                yield from self._substitution(arm)
            if plan.endpoints[self.name].contamination:
                yield CONTAMINATION.name, arm, self._contamination(arm)
        if plan.endpoints[self.name].ratings:
            yield from self._ratings()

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

    def _length_controlled(self, arm: str) -> Measure:
        wins = self._series(arm, self.frozen.tasks[self.name].metrics[0])
        baseline = self.table[self.name, str(self.frozen.plan.baseline)]
        # Pair by pair: an item's mean length would hide that it was the longer answer in most repeats.
        scores = _known(wins.scores)
        lengths = [
            (ours.get("length", 0), theirs.get("length", 0))
            for win, ours, theirs in zip(wins.scores, wins.rows, baseline, strict=True)
            if win is not None
        ]

        def at(confidence: float) -> Estimate:
            if not scores:
                return Estimate()
            return as_estimate(
                length_controlled(scores, lengths, confidence, _design_effect(wins) * wins.width)
            )

        return Measure(at, wins.counts())

    def _substitution(self, arm: str) -> _Named:
        series = self._series(arm, SUBSTITUTION)
        counts, every = series.counts(), _known(series.scores)

        def at(confidence: float) -> Estimate:
            if not every:
                return Estimate()
            independent = counts.n / _design_effect(series)
            return as_estimate(ranks.distance_from_uniform(every, independent, confidence))

        # Repeats are ranked among the same samples, so only the first counts. Each template has its own.
        first = _known(series.scores[:: series.repeats])
        # The distance is the gate: another model's ranks can lie at both ends, and still average one half.
        yield (
            DISTANCE.name,
            arm,
            Measure(at, counts, p_value=ranks.uniformity_p_value(first) if first else None),
        )
        yield SUBSTITUTION.name, arm, _scored(series)

    def _contamination(self, arm: str) -> Measure:
        task = contamination_task(self.name)
        series = Series.of(self.frozen, task, self.table[task, arm], CONTAMINATION)
        return _scored(series, means.mean_p_value(_known(series.amounts)))

    def _ratings(self) -> _Named:
        plan, task = self.frozen.plan, self.frozen.tasks[self.name]
        opponent = plan.baseline if task.compares else None
        series = {arm: self._series(arm, task.metrics[0]) for arm in plan.arms if arm != opponent}
        by_item = list(_games(series, opponent))
        games = _by_cluster(by_item, next(iter(series.values())).clusters)
        seed = derive_seed(self.frozen.seed, self.name, "ratings")

        @cache
        def rated(confidence: float) -> Mapping[str, Interval]:
            try:
                found = ratings.rating_intervals(games, confidence, seed) if games else {}
            except ratings.Disconnected:
                return {}
            return found if len(found) == len(plan.arms) else {}

        def at(arm: str, confidence: float) -> Estimate:
            refused = Estimate(method="refused: the arms' games do not connect them all")
            return as_estimate(rated(confidence)[arm]) if rated(confidence) else refused

        # Every rating rests on every arm's scores, so a gap in one is a gap in all.
        counts = _joint([one.counts() for one in series.values()], n=sum(map(bool, by_item)))
        for arm in plan.arms:
            yield RATING.name, arm, Measure(partial(at, arm), counts)


def _scored(series: Series, p_value: float | None = None) -> Measure:
    return Measure(partial(estimate, series), series.counts(), series, p_value)


def _known(values: Sequence[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _design_effect(series: Series) -> float:
    """How many scored items count as one, if those of a cluster always agree."""
    if not series.clusters:
        return 1
    pairs = zip(series.clusters, series.amounts, strict=True)
    sizes = Counter(cluster for cluster, amount in pairs if amount is not None).values()
    return sum(size * size for size in sizes) / sum(sizes)


def _joint(counts: Sequence[Counts], n: int) -> Counts:
    return Counts(n=n, missing=sum(one.missing for one in counts), unclear=sum(one.unclear for one in counts))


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


def _games(series: Mapping[str, Series], opponent: str | None) -> Iterator[list[ratings.Game]]:
    """For each item, the judge's verdicts against the baseline, or else who of each pair scored better."""
    sign = -1 if next(iter(series.values())).metric.better == "lower" else 1
    for index in range(len(next(iter(series.values())).sizes)):
        amounts = {arm: (one.amounts[index], one.totals[index]) for arm, one in series.items()}
        scores = {arm: amount / total for arm, (amount, total) in amounts.items() if amount is not None}
        if opponent:
            yield [(arm, opponent, score) for arm, score in scores.items()]
        else:
            leads = ((a, b, sign * (scores[a] - scores[b])) for a, b in combinations(scores, 2))
            yield [(a, b, 0.5 if lead == 0 else float(lead > 0)) for a, b, lead in leads]


def _by_cluster(by_item: Sequence[list[ratings.Game]], clusters: Sequence[str]) -> list[list[ratings.Game]]:
    """The games of each independent unit that has any."""
    units: dict[str | int, list[ratings.Game]] = defaultdict(list)
    for index, games in enumerate(by_item):
        units[clusters[index] if clusters else index] += games
    return [games for games in units.values() if games]


def _correlation(frozen: Frozen, measures: Measures, metrics: Sequence[str]) -> Measure:
    # A trivial arm knows nothing, and would make any two scores look related.
    arms = [name for name, arm in frozen.plan.arms.items() if not arm.trivial]
    pairs = [
        [measures[m, arm] for m in metrics] for arm in arms if all((m, arm) in measures for m in metrics)
    ]
    values = [[measure.at(frozen.plan.confidence).value for measure in pair] for pair in pairs]
    points = [(x, y) for x, y in values if x is not None and y is not None]

    def at(confidence: float) -> Estimate:
        if len(points) < 3:
            return Estimate()
        return as_estimate(ranks.spearman([x for x, _ in points], [y for _, y in points], confidence))

    return Measure(at, _joint([measure.counts for pair in pairs for measure in pair], n=len(points)))
