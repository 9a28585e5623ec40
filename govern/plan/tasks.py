"""From today's registry and data to the tasks that a study freezes: items without text, and their scorers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from govern.core.digests import digest_text
from govern.core.draw import draw_items
from govern.core.errors import GovernError
from govern.core.format.frozen import LABELLED_DIGITS, ItemList, Task
from govern.core.format.plan import Plan, PlannedEndpoint
from govern.core.format.registry import ScorerSpec
from govern.plan.copies import with_copies
from govern.plan.examples import draw_examples
from govern.plan.materials import (
    code_of_scorer,
    open_scorer,
    unfiltered_pools,
)
from govern.probes.base import Probe
from govern.scorers.base import Context, Scorer
from govern.scorers.tool_call import uses_tools
from govern.scorers.tools import tools_of
from govern.sources.fuzzy_digests import fuzzy_digests_as_shown, fuzzy_digests_of
from govern.sources.item import Item
from govern.sources.overlap import normalise
from govern.sources.pool import Pools
from govern.sources.template import as_shown
from govern.workspace.contents import Contents

_SHORT_DIGEST = 16


@dataclass(frozen=True)
class TaskMaker:
    root: Path
    contents: Contents
    keeps_calls: bool  # Whether messages keep their tool calls, which release 0.1 dropped.

    @cached_property
    def _pools(self) -> Pools:
        return Pools(self.root, self.contents.registry, self.contents.lock.sources, whole=self.keeps_calls)

    def endpoint_task(
        self, plan: Plan, name: str, piloted: Collection[str], version: str | None, analysis: int
    ) -> Task:
        """The task with its whole pool, less what pilots and examples took. Raises TooFewItemsError."""
        endpoint, planned = self.contents.registry.endpoints[name], plan.endpoints[name]
        judge = self.contents.registry.sources.get(endpoint.scorer.judge or "")
        scorer = open_scorer(endpoint, endpoint.scorer, Context(judge=judge), version)
        self._check_tools(name, scorer)
        spec = ScorerSpec.model_validate(endpoint.scorer.as_json() | scorer.defaults())
        pool = self._pools.pool(name, planned.stratify, planned.slices).items
        items, examples = _listed(name, pool, scorer), None
        groups = set(items.groups) - {""}
        if endpoint.shots:
            examples = self._examples(name, endpoint.shots.count, plan.known_seed, scorer)
        elif spec.shots:
            # Small strata are drawn first, so a column could choose the examples.
            plain = items.model_copy(update={"strata": []}) if analysis > 1 else items
            examples = draw_items(plain, spec.shots, plan.known_seed, f"{name}/examples")
        metrics = scorer.metrics(groups)
        if len({metric.name for metric in metrics}) < len(metrics):
            message = f"two metrics of {name} have one name"
            raise GovernError(message, fix="Give its groups names that differ in more than punctuation.")
        is_calibrated = endpoint.calibration and (analysis > 1 or planned.calibration or scorer.judged)
        labelled = self._pools.calibration(name) if is_calibrated else None
        calibration = None if labelled is None else _listed(name, labelled)
        if calibration and endpoint.template and (rows := self._pools.labelled_items(name)):
            # The draw leaves the labelled rows out of the pool by these digests.
            prompts = [_prompt_digest(rows[id_], scorer) for id_ in calibration.ids]
            calibration = calibration.model_copy(update={"prompts": prompts})
        if analysis > 1:
            items = with_copies(items, pool, endpoint)
            calibration = calibration and with_copies(calibration, labelled or (), labelled=True)
        left = items.without({*piloted, *(examples.prompts if examples else ())})
        removed = sorted(prompt for prompt in items.prompts if prompt in piloted)
        taken = len(items.ids) - len(left.ids) - len(removed)
        return Task(
            endpoint=name,
            scorer=spec,
            code=code_of_scorer(scorer),
            metrics=metrics,
            compares=scorer.compares,
            approximations=[*scorer.approximations(), *self._notes(endpoint.source)],
            items=left,
            piloted=removed,
            taken_by_examples=taken,
            left_in_pool=len(left.ids) if removed or taken else 0,
            calibration=calibration,
            calibration_pool=_labelled(calibration, planned) if analysis > 1 else [],
            examples=examples,
        )

    def _notes(self, source: str) -> list[str]:
        if (task := self.contents.lock.sources[source].task) is None:
            return []
        own = ", ".join(task.decoding.as_json()) if task.decoding else ""
        replaced = f"The task's own {own} replace the plan's `decoding`, unless the endpoint sets them."
        return [
            f"{task.harness} makes the prompts and the scores.",
            *task.notes,
            *([replaced] if own else []),
        ]

    def _check_tools(self, name: str, scorer: Scorer) -> None:
        if not self.keeps_calls and uses_tools(scorer):
            raise GovernError(
                f"{name} uses tools, which release 0.1 did not have when it froze this study",
                fix="Freeze a copy of the plan under a new name.",
            )

    def _examples(self, name: str, count: int, seed: int, scorer: Scorer) -> ItemList:
        drawn = draw_examples(
            name, self._pools.examples(name), self._pools.pool(name).items, count, seed, scorer
        )
        ids = [example.id for example in drawn]
        return ItemList(ids=ids, digests=ids, prompts=[_prompt_digest(one, scorer) for one in drawn])

    def probe_task(self, probe: Probe) -> Task:
        registry, name = self.contents.registry, probe.planned.endpoint
        endpoint, spec = registry.endpoints[name], probe.scorer_spec()
        scorer = open_scorer(endpoint, spec)
        pools = unfiltered_pools(
            self.root,
            {name: endpoint},
            registry.sources,
            self.contents.lock.sources,
            whole=self.keeps_calls,
        )
        items = probe.items([member.item for member in pools.selection(name).members])
        return Task(
            endpoint=name,
            scorer=spec,
            code=code_of_scorer(scorer),
            metrics=scorer.metrics(()),
            approximations=scorer.approximations(),
            items=_listed(name, items, scorer),
        )


def as_in_format_1(task: Task) -> Task:
    """The task without what release 0.1 did not list, so that an amendment or replay sees no change."""
    lists = {
        key: one.model_copy(update={"fuzzy_digests": []}) for key, one in task if isinstance(one, ItemList)
    }
    return task.model_copy(update={**lists, "piloted": [], "taken_by_examples": 0, "left_in_pool": 0})


def _listed(endpoint: str, items: Sequence[Item], scorer: Scorer | None = None) -> ItemList:
    """The items without their text. Sorted by id, so that the source's row order changes nothing."""
    items = sorted(items, key=lambda item: item.id)
    if scorer:
        _check_items(endpoint, items, scorer)
    sizes = [_size(endpoint, item, scorer) for item in items] if scorer else []

    def column(role: str) -> list[object]:
        return [item.fields[role] for item in items] if items and role in items[0].fields else []

    return ItemList.model_validate(
        {
            "ids": [item.id for item in items],
            "digests": [item.digest() for item in items],
            "prompts": [_prompt_digest(item, scorer) for item in items],
            "fuzzy_digests": fuzzy_digests_as_shown(scorer.endpoint, items)
            if scorer
            else fuzzy_digests_of(items),
            "groups": [item.group for item in items] if any(item.group for item in items) else [],
            "sizes": sizes if any(size != 1 for size in sizes) else [],
            "clusters": [_short(str(cluster)) for cluster in column("cluster")],
            "strata": [_short(item.stratum) for item in items] if any(item.stratum for item in items) else [],
            "slices": [list(item.slices) for item in items if item.slices],
            "labels": [] if scorer else column("label"),
            "votes": [] if scorer else column("labels"),
        }
    )


def _labelled(examples: ItemList | None, planned: PlannedEndpoint) -> list[str]:
    """With the whole pool signed, an example that was removed can be told from one that was not drawn."""
    if examples is None or planned.calibration is None or planned.calibration.items == "all":
        return []
    return sorted(digest[:LABELLED_DIGITS] for digest in examples.digests)


def _prompt_digest(item: Item, scorer: Scorer | None) -> str:
    """A shard has no prompt, and a labelled example may have none. The whole content is then used."""
    item = as_shown(scorer.endpoint, item) if scorer else item
    has_prompt = "prompt" in item.fields or "text" in item.fields
    return _short(normalise(item.text) if has_prompt else item.digest())


def _check_items(endpoint: str, items: Sequence[Item], scorer: Scorer) -> None:
    try:
        scorer.check_items(items)
    except GovernError as error:
        raise GovernError(f"{endpoint} cannot be scored: {error.message}", fix=error.fix) from error


def _size(endpoint: str, item: Item, scorer: Scorer) -> int:
    try:
        tools_of(scorer, item)
        return scorer.size(item)
    except ValueError as error:
        raise GovernError(
            f"item {item.id!r} of {endpoint} cannot be scored: {error}",
            fix="Mend the row, or leave it out with `exclude`.",
        ) from error


def _short(text: str) -> str:
    return digest_text(text)[:_SHORT_DIGEST]
