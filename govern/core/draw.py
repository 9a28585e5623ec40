"""Which items a study uses: a function of the seed, the endpoint and the ids alone."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping

from govern.core.analysis.v2.design import clusters_of
from govern.core.digests import derive_seed, digest_text
from govern.core.errors import GovernError
from govern.core.format.figures import Figures
from govern.core.format.frozen import Frozen, ItemList, Pool, Task
from govern.core.format.plan import Count
from govern.core.looks import Look

_SIDES = {"chosen", "rejected"}


def draw(strata: Mapping[str, str], count: int, *, seed: int | str, endpoint: str) -> list[str]:
    """The `count` best-ranked ids that keep each stratum's share, in rank order."""
    if not 0 <= count <= len(strata):
        raise GovernError(
            f"cannot draw {count} items of endpoint '{endpoint}', which has {len(strata)} left",
            fix="Lower `items`, or write `items: all`.",
        )
    ranked = _ranked(strata, seed, endpoint)
    # The strata are counted in rank order too, so the seed breaks ties between them.
    places = apportion(Counter(strata[id] for id in ranked), count)
    drawn = []
    for id in ranked:
        if places[strata[id]]:
            places[strata[id]] -= 1
            drawn.append(id)
    return drawn


def _ranked(ids: Iterable[str], seed: int | str, endpoint: str) -> list[str]:
    return sorted(ids, key=lambda id: rank_of(id, seed, endpoint))


def rank_of(id: str, seed: int | str, endpoint: str) -> str:
    """Within a stratum, a draw takes the items whose ranks sort first."""
    return digest_text(f"{seed}\0{endpoint}\0{id}")


def order_of(items: ItemList, seed: int, endpoint: str) -> list[int]:
    """The positions of the drawn items, in the order in which looks take them.

    Any number of items from its start is itself a random draw. It has an item of each stratum as soon as it
    can, the largest first, and then keeps their shares.
    """
    positions = {id_: position for position, id_ in enumerate(items.ids)}
    order = [positions[id_] for id_ in _ranked(positions, seed, endpoint)]
    if not items.strata:
        return order
    sizes, taken, turns = Counter(items.strata), Counter[str](), {}
    for position in order:
        stratum = items.strata[position]
        turns[position] = taken[stratum] / sizes[stratum], -sizes[stratum]
        taken[stratum] += 1
    return sorted(order, key=turns.__getitem__)


def at_look(frozen: Frozen, look: Look) -> Frozen:
    """The study with only the items that this look sees. Its pools and labelled examples stay whole."""
    if look.is_last:
        return frozen
    tasks = dict(frozen.tasks)
    for name in frozen.endpoints:
        items = tasks[name].items
        seen = sorted(order_of(items, frozen.seed, name)[: look.items(len(items.ids))])
        # Two items stay in one cluster even if the item that links them comes later.
        linked = items.model_copy(update={"clusters": list(clusters_of(items)), "copies": []})
        tasks[name] = tasks[name].model_copy(update={"items": linked.take(seen)})
    return frozen.model_copy(update={"tasks": tasks})


def as_run(frozen: Frozen, figures: Figures) -> Frozen:
    """The study with only the items that these figures rest on."""
    return at_look(frozen, look_of(frozen, figures))


def look_of(frozen: Frozen, figures: Figures) -> Look:
    return frozen.plan.schedule[(figures.look or frozen.plan.looks) - 1]


def apportion(sizes: Mapping[str, int], count: int) -> dict[str, int]:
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


class TooFewItemsError(ValueError):
    def __init__(self, endpoint: str, wanted: Count, left: int) -> None:
        super().__init__(f"{endpoint} asks for {wanted} items, but {left} are left to draw from")
        self.endpoint = endpoint


def seed_from(nonce: str) -> int:
    return derive_seed("witness", nonce)


def draw_tasks(pools: Frozen, seed: int) -> Frozen:
    """The study with its items drawn, and `seed` as its seed."""
    tasks = {
        name: _draw_task(pools, name, seed) if name in pools.endpoints else task
        for name, task in pools.tasks.items()
    }
    return pools.model_copy(update={"tasks": tasks, "plan": pools.plan.model_copy(update={"seed": seed})})


def drawn_ids(frozen: Frozen) -> dict[str, list[str]]:
    return {name: frozen.tasks[name].items.ids for name in frozen.endpoints}


def draw_items(pool: ItemList, count: Count, seed: int, endpoint: str) -> ItemList:
    wanted = len(pool.ids) if count == "all" else count
    if not 0 < wanted <= len(pool.ids):
        raise TooFewItemsError(endpoint, count, len(pool.ids))
    strata = dict(zip(pool.ids, pool.strata or [""] * len(pool.ids), strict=True))
    positions = {id_: position for position, id_ in enumerate(pool.ids)}
    return pool.take([positions[id_] for id_ in sorted(draw(strata, wanted, seed=seed, endpoint=endpoint))])


def _draw_task(pools: Frozen, name: str, seed: int) -> Task:
    task, planned, endpoint = pools.tasks[name], pools.plan.endpoints[name], pools.endpoints[name]
    items, calibration = task.items, task.calibration
    if calibration is not None and endpoint.calibration is not None:
        count = planned.calibration.items if planned.calibration else "all"
        calibration = draw_items(calibration, count, seed, f"{name}/calibration")
        if endpoint.calibration.source == endpoint.source:
            items = items.without(set(calibration.prompts))
    drawn = draw_items(items, planned.items, seed, name)
    if pools.analysis_version == 1:
        return task.model_copy(update={"items": drawn, "calibration": calibration})
    if (
        calibration is not None
        and task.compares
        and endpoint.calibration
        and endpoint.calibration.fields.keys() >= _SIDES
    ):
        calibration = _with_sides_swapped(calibration, seed, name)
    pool = Pool.of(items, planned.slices)
    return task.model_copy(update={"items": drawn, "calibration": calibration, "pool": pool})


def _with_sides_swapped(examples: ItemList, seed: int, endpoint: str) -> ItemList:
    """Half of the pairs get the other label, and are shown with their two responses exchanged."""
    everything = dict.fromkeys(examples.ids, "")
    half = set(draw(everything, len(everything) // 2, seed=seed, endpoint=f"{endpoint}/sides"))
    swapped = [id_ in half for id_ in examples.ids]
    labels = [label != swap for label, swap in zip(examples.labels, swapped, strict=False)]
    votes = [[vote != swap for vote in row] for row, swap in zip(examples.votes, swapped, strict=False)]
    return examples.model_copy(update={"labels": labels, "votes": votes})
