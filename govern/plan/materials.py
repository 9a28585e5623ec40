"""The text behind a frozen study's digests, and the scorers that go with it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from govern.backends.base import Key
from govern.backends.catalogue import PLUGIN_GROUP, builtin_runner, runner_class
from govern.core.errors import GovernError
from govern.core.format.frozen import Code, Frozen, ItemList, Task
from govern.core.format.lock import SourceFacts
from govern.core.format.plan import Arm
from govern.core.format.registry import Endpoint, Registry, ScorerSpec, Source
from govern.probes.catalogue import open_probes, probe_scorer
from govern.scorers.base import Context, Scorer
from govern.scorers.catalogue import scorer_class, scorer_code
from govern.sources.item import Item, text_of
from govern.sources.pool import Pools
from govern.sources.template import listing_placeholder, with_prompt, worded
from govern.support.plugins import PluginCode, plugin_code


@dataclass(frozen=True)
class Materials:
    """One task's items, in the order in which they were frozen."""

    items: Sequence[Item]
    calibration: Sequence[Item] = ()
    examples: Sequence[Item] = ()


def fetch_materials(root: Path, frozen: Frozen) -> dict[str, Materials]:
    """Read the pinned sources, and find every frozen item in them."""
    pools = unfiltered_pools(
        root, frozen.endpoints, frozen.sources, frozen.facts, whole=frozen.message_handling > 1
    )
    materials, probes = {}, {probe.planned.task: probe for probe in open_probes(frozen.plan)}
    for name, task in frozen.tasks.items():
        items = [member.item for member in pools.selection(task.endpoint).members]
        if name != task.endpoint:
            items = probes[name].items(items)
        labelled = pools.calibration(name) if task.calibration else []
        examples = pools.examples(name) if task.examples and not task.scorer.shots else items
        materials[name] = pick_materials(name, task, Materials(items, labelled, examples))
    return materials


def pick_materials(name: str, task: Task, found: Materials) -> Materials:
    """The frozen items among those found. Raises GovernError if one is missing or has changed."""
    return Materials(
        _pick(name, task.items, found.items),
        _pick(name, task.calibration, found.calibration),
        _pick(name, task.examples, found.examples),
    )


def unfiltered_pools(
    root: Path,
    endpoints: Mapping[str, Endpoint],
    sources: Mapping[str, Source],
    facts: Mapping[str, SourceFacts],
    *,
    whole: bool = True,
) -> Pools:
    """Pools without their `overlapping` exclusions, which would need entries that the study does not use."""
    own = {
        name: endpoint.model_copy(update={"exclude": [one for one in endpoint.exclude if one.where]})
        for name, endpoint in endpoints.items()
    }
    return Pools(root, Registry(sources=dict(sources), endpoints=own), facts, whole=whole)


def asked_items(frozen: Frozen, task: str, materials: Materials) -> Iterator[tuple[Key, Item]]:
    """Each response that an arm owes, with its item as worded, in the order of the rows."""
    endpoint = frozen.endpoints.get(task)
    repeats = range(1, frozen.repeats(task) + 1)
    for item in materials.items:
        for template in frozen.templates(task):
            asked = in_wording(endpoint, item, template) if endpoint else item
            yield from ((Key(task, item.id, repeat, template), asked) for repeat in repeats)


def in_wording(endpoint: Endpoint, item: Item, template: str) -> Item:
    """The item in the endpoint's one `template`, or in the one of its `templates` that has this name."""
    if endpoint.templates:
        text = endpoint.templates[template].text
        return with_prompt(item, text.replace("{prompt}", text_of(item.messages[-1])))
    # Only the scorer knows the order of the options, so it fills a template that lists them.
    if endpoint.template and not listing_placeholder(endpoint):
        return worded(item, endpoint.template)
    return item


def open_scorer(
    endpoint: Endpoint, spec: ScorerSpec, context: Context | None = None, version: str | None = None
) -> Scorer:
    scorer = probe_scorer(spec.kind) or scorer_class(spec.kind, version)
    if scorer is None:
        raise GovernError(f"there is no scorer of kind '{spec.kind}'", fix="Install the package that has it.")
    return scorer(endpoint.model_copy(update={"scorer": spec}), context)


def frozen_scorer(frozen: Frozen, name: str, context: Context | None = None) -> Scorer:
    """A task's scorer, in the version and with the settings that were frozen."""
    task = frozen.tasks[name]
    if context and frozen.endpoints[task.endpoint].shots:
        context = replace(context, examples=())  # The endpoint's examples are laid out alike for all scorers.
    return open_scorer(frozen.endpoints[task.endpoint], task.scorer, context, task.code.version)


def code_of_scorer(scorer: Scorer) -> Code:
    kind = scorer.endpoint.scorer.kind
    code = _code(scorer.version, None if probe_scorer(kind) else scorer_code(kind))
    # A plugin from before this method existed may use its name for something else.
    return code if code.package else code.model_copy(update={"library": scorer.library()})


def code_of_runner(arm: Arm) -> Code:
    runner, name = runner_class(arm), str(arm.runner)
    if runner is None:
        raise GovernError(f"there is no runner named '{name}'", fix="Install the package that has it.")
    is_own = arm.python or builtin_runner(name)
    return _code(runner.version, None if is_own else plugin_code(PLUGIN_GROUP, name))


def _code(version: str, plugin: PluginCode | None) -> Code:
    if plugin is None:
        return Code(version=version)
    return Code(version=version, package=f"{plugin.distribution} {plugin.version}", digest=plugin.digest)


def _pick(task: str, listed: ItemList | None, found: Iterable[Item]) -> list[Item]:
    if listed is None:
        return []
    wanted = dict(zip(listed.ids, listed.digests, strict=True))
    picked = {item.id: item for item in found if item.id in wanted and item.digest() == wanted[item.id]}
    for id_ in listed.ids:
        if id_ not in picked:
            raise GovernError(
                f"item {id_!r} of {task} is not the one that was frozen, with SHA-256 {wanted[id_]}",
                fix="Restore the data as it was frozen.",
            )
    return [picked[id_] for id_ in listed.ids]
