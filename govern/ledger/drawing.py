"""From frozen pools to drawn items. Pure, so that `verify` can repeat a witnessed draw without the data."""

from govern.ledger.frozen import Frozen, ItemList, Task
from govern.sources.draw import draw
from govern.spec.plan import Count
from govern.support.digests import derive_seed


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
    return task.model_copy(update={"items": drawn, "calibration": calibration})
