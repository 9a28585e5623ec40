"""Bradley-Terry ratings on the Elo scale."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import fsum, log, log10, sqrt
from random import Random

from govern.core.stats.distributions import t_critical
from govern.core.stats.interval import Interval

Game = tuple[str, str, float]  # Two arms and the first one's score: 1 a win, 0.5 a tie, 0 a loss.
_Wins = dict[tuple[str, str], float]  # By (winner, loser); holds both orders of each pair that met.

_MEAN = 1000
_TENFOLD = 400  # Points between two arms whose odds are ten to one.
_RESAMPLES = 400
_MOST_SWEEPS = 10_000


class Disconnected(ValueError):
    """Some arms were never compared, even through others, so no one scale holds them all."""


def rating_intervals(
    games_by_item: Sequence[Sequence[Game]], confidence: float, seed: int
) -> dict[str, Interval]:
    """Each rating with a t interval on its standard error, from a Bayesian bootstrap over items.

    Reweighting, unlike redrawing, never disconnects the arms; and a standard error, unlike a percentile,
    serves any confidence.
    """
    items = [_tally(games) for games in games_by_item if games]
    wins = _tally(game for games in games_by_item for game in games)
    ratings = _ratings(wins)
    draws = _resample(items, wins, Random(seed))
    played = Counter(arm for item in items for arm in {winner for winner, _ in item})
    intervals = {}
    for arm, rating in ratings.items():
        error = sqrt(fsum((draw[arm] - rating) ** 2 for draw in draws) / len(draws))
        reach = t_critical(confidence, max(1, played[arm] - 1)) * error
        intervals[arm] = Interval(
            rating, rating - reach, rating + reach, "Bradley-Terry, bootstrap over items"
        )
    return intervals


def _resample(items: Sequence[_Wins], pairs: _Wins, random: Random) -> list[dict[str, float]]:
    def weight() -> float:
        return -log(1 - random.random())  # Only random() gives the same stream in every Python version.

    opponents = Counter(arm for arm, _ in pairs)
    scores = [[(pair, score) for pair, score in item.items() if score] for item in items]
    draws = []
    for _ in range(_RESAMPLES):
        # About one imagined win and loss per arm, so that a clean sweep still has a spread.
        wins = {(a, b): weight() / min(opponents[a], opponents[b]) for a, b in pairs}
        for item in scores:
            times = weight()
            for pair, score in item:
                wins[pair] += times * score
        draws.append(_fit(wins, tolerance=1e-4))
    return draws


def _tally(games: Iterable[Game]) -> _Wins:
    wins: _Wins = defaultdict(float)
    for a, b, score in games:
        if a == b or not 0 <= score <= 1:
            raise ValueError(f"a game needs two arms and a score from 0 to 1, not {(a, b, score)}")
        wins[a, b] += score
        wins[b, a] += 1 - score
    return dict(sorted(wins.items()))


def _ratings(wins: _Wins) -> dict[str, float]:
    """Maximum-likelihood ratings with a mean of 1000.

    If some arms never lose to the rest, none exist: each pair that met then gets one imagined tie.
    """
    arms = {arm for arm, _ in wins}
    if not arms:
        raise Disconnected("no two arms were compared")
    first = min(arms)
    if apart := arms - _reached(first, wins):
        raise Disconnected(f"no comparison links {first} to {', '.join(sorted(apart))}")
    beat = [pair for pair, score in wins.items() if score > 0]
    if not arms == _reached(first, beat) == _reached(first, [(b, a) for a, b in beat]):
        wins = {pair: score + 0.5 for pair, score in wins.items()}
    return _fit(wins, tolerance=1e-12)


def _reached(start: str, links: Iterable[tuple[str, str]]) -> set[str]:
    onward = defaultdict(set)
    for source, target in links:
        onward[source].add(target)
    reached, frontier = {start}, [start]
    while frontier:
        found = onward[frontier.pop()] - reached
        reached |= found
        frontier += found
    return reached


def _fit(wins: Mapping[tuple[str, str], float], tolerance: float) -> dict[str, float]:
    """Newman's (2023) iteration, which needs far fewer sweeps than Zermelo's."""
    records = defaultdict(list)
    for (arm, other), won in wins.items():
        records[arm].append((other, won, wins[other, arm]))
    strengths = dict.fromkeys(records, 1.0)
    for _ in range(_MOST_SWEEPS):
        moved = 0.0
        for arm, record in records.items():
            own, gained, conceded = strengths[arm], 0.0, 0.0
            for other, won, lost in record:
                both = own + strengths[other]
                gained += won * strengths[other] / both
                conceded += lost / both
            strengths[arm] = gained / conceded
            moved = max(moved, abs(strengths[arm] / own - 1))
        if moved < tolerance:
            break
    centre = fsum(map(log10, strengths.values())) / len(strengths)
    return {arm: _MEAN + _TENFOLD * (log10(strength) - centre) for arm, strength in strengths.items()}
