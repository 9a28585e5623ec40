"""The figures that have no score for each item. Every analysis shares them, so they never change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import combinations

from govern.core.analysis.series import Series
from govern.core.analysis.unbounded import as_estimate
from govern.core.digests import derive_seed
from govern.core.format.figures import Counts, Estimate
from govern.core.format.frozen import Frozen
from govern.core.format.rows import ItemRow
from govern.core.stats import ranks, ratings
from govern.core.stats.interval import Interval
from govern.core.stats.preference import length_controlled


@dataclass(frozen=True)
class Measure:
    """A metric of one arm. Only one that has a score for each item has `series`."""

    at: Callable[[float], Estimate]  # The estimate at a confidence level.
    counts: Counts = field(default_factory=Counts)
    series: Series | None = None
    p_value: float | None = None


def length_controlled_win_rate(wins: Series, baseline: Sequence[ItemRow]) -> Measure:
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
        return as_estimate(length_controlled(scores, lengths, confidence, _design_effect(wins) * wins.width))

    return Measure(at, wins.counts())


def substitution_distance(series: Series) -> Measure:
    counts, every = series.counts(), _known(series.scores)

    def at(confidence: float) -> Estimate:
        if not every:
            return Estimate()
        independent = counts.n / _design_effect(series)
        return as_estimate(ranks.distance_from_uniform(every, independent, confidence))

    # Repeats are ranked among the same samples, so only the first counts. Each template has its own.
    first = _known(series.scores[:: series.repeats])
    # The distance is the gate: another model's ranks can lie at both ends, and still average one half.
    return Measure(at, counts, p_value=ranks.uniformity_p_value(first) if first else None)


def ratings_of(frozen: Frozen, name: str, series: Mapping[str, Series]) -> dict[str, Measure]:
    """Each arm's rating. `series` leaves out the baseline of a pairwise endpoint."""
    plan = frozen.plan
    opponent = plan.baseline if frozen.tasks[name].compares else None
    by_item = list(_games(series, opponent))
    games = _by_cluster(by_item, next(iter(series.values())).clusters)
    seed = derive_seed(frozen.seed, name, "ratings")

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
    return {arm: Measure(partial(at, arm), counts) for arm in plan.arms}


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


def correlation(
    frozen: Frozen, measures: Mapping[tuple[str, str | None], Measure], metrics: Sequence[str]
) -> Measure:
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
