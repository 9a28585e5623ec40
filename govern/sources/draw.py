"""Which items a study uses: a function of the seed, the endpoint and the ids alone."""

import heapq
from collections import Counter
from collections.abc import Mapping

from govern.support.digests import digest_text
from govern.support.errors import GovernError


def draw(strata: Mapping[str, str], count: int, *, seed: int | str, endpoint: str) -> list[str]:
    """The `count` best-ranked ids that keep each stratum's share, in rank order."""
    if not 0 <= count <= len(strata):
        raise GovernError(
            f"cannot draw {count} items of endpoint '{endpoint}', which has {len(strata)} left",
            fix="Lower `items`, or write `items: all`.",
        )
    ranked = sorted(strata, key=lambda id: digest_text(f"{seed}\0{endpoint}\0{id}"))
    # The strata are counted in rank order too, so the seed breaks ties between them.
    places = _apportion(Counter(strata[id] for id in ranked), count)
    drawn = []
    for id in ranked:
        if places[strata[id]]:
            places[strata[id]] -= 1
            drawn.append(id)
    return drawn


def _apportion(sizes: Mapping[str, int], count: int) -> dict[str, int]:
    """Largest remainder, then one place for each empty stratum from those furthest above their share."""
    total = sum(sizes.values())
    places = {name: size * count // total for name, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda name: -(sizes[name] * count % total))
    for name in by_remainder[: count - sum(places.values())]:
        places[name] += 1
    if count < len(sizes):
        return places
    donors = [
        (sizes[name] * count - held * total, order, name)
        for order, (name, held) in enumerate(places.items())
        if held > 1
    ]
    heapq.heapify(donors)
    for empty in [name for name, held in places.items() if not held]:
        shortfall, order, donor = heapq.heappop(donors)
        places[empty] = 1
        places[donor] -= 1
        if places[donor] > 1:
            heapq.heappush(donors, (shortfall + total, order, donor))
    return places
