"""A cell's frozen plan with its whole pool, as it is before the draw."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

from benchmarks.simulator.cell import ENDPOINT, Cell, Part, truth_of
from govern.core.format.frozen import CONTAMINATION, Code, Frozen, ItemList, Task, contamination_task
from govern.core.format.lock import SourceFacts
from govern.core.format.metric import Metric
from govern.core.format.plan import Contamination, Plan
from govern.core.format.registry import Endpoint, Policy, ScorerSpec, Source
from govern.core.scorers import SCORERS, ScorerVersion

_DIGEST = "0" * 64
_SETTINGS = {
    "people": {"criterion": "Is it good?", "raters": 2},
    "python": {"function": "mine.py:score"},
    "imported": {"score": "acc", "binary": True},
    "task": {"scores": ["score"], "binary": True},
}


class Member(NamedTuple):
    """An item of the pool."""

    part: Part
    unit: str  # Items of one unit succeed or fail as one.
    stratum: str


def members_of(cell: Cell) -> dict[str, Member]:
    return {
        f"{p}-{n}": Member(
            part, f"{p}-{n // part.together}", part.stratum and f"{part.stratum}{n % part.strata}"
        )
        for p, part in enumerate(cell.parts)
        for n in range(part.count)
    }


def metrics_of(cell: Cell) -> list[Metric]:
    """A scorer called `plugin-KIND` has one metric, `score`, of that kind."""
    if cell.scorer not in SCORERS:
        return [Metric(name="score", kind=cell.scorer.removeprefix("plugin-"), better="higher")]
    return _version(cell)[1].metrics_of(_endpoint(cell), {part.group for part in cell.parts} - {""})


def true_figure(cell: Cell) -> float:
    name = cell.metric.partition("@")[0]
    metric = next((one for one in metrics_of(cell) if one.name == name), None)
    return truth_of(cell, group=metric and metric.group, by_size=bool(metric and metric.is_pooled))


def twin_of(cell: Cell) -> Cell:
    return cell.honest_twin(true_figure(cell))


def undrawn(cell: Cell, analysis: int) -> Frozen:
    if cell.side and cell.threshold is None:
        cell = replace(cell, threshold=cell.bound(true_figure(cell)))
    endpoint = _endpoint(cell)
    tasks = {ENDPOINT: _task(cell, endpoint.scorer)}
    if "contamination" in cell.planned:
        scorer = ScorerSpec(kind="exchangeability", options={"shuffles": Contamination().shuffles})
        shards = {"metrics": [CONTAMINATION], "scorer": scorer}
        tasks[contamination_task(ENDPOINT)] = tasks[ENDPOINT].model_copy(update=shards)
    plan = _plan(cell)
    names = [*endpoint.source_names(), "model"]
    facts = SourceFacts(entry=_DIGEST, observed=date(2026, 1, 1), gating="local", files={"file": _DIGEST})
    return Frozen(
        plan=plan,
        policy=Policy(),
        sources={name: Source(kind="model" if name == "model" else "dataset", path=name) for name in names},
        facts=dict.fromkeys(names, facts),
        endpoints={ENDPOINT: endpoint},
        tasks=tasks,
        checked="offline",
        signers=[],
        analysis=analysis,
    )


def _plan(cell: Cell) -> Plan:
    rule = {"id": "rule", "metric": f"{ENDPOINT}.{cell.metric}", "arm": "new"}
    bound = {cell.side: float(cell.threshold)} if cell.side else {}
    floors = {"calibration": {"floors": {"sensitivity": 0.2}}} if cell.judge else {}
    arm = {"recorded": "log.jsonl"} if cell.scorer == "imported" else {"model": "model"}
    gate = {arm: {"model": "model", "reuse": True} for arm in cell.arms} | {"new": {"pending": "The next."}}
    return Plan.model_validate(
        {
            "title": cell.name,
            "question": "Does it pass?",
            "expect": "No.",
            "seed": "witness",
            "arms": dict.fromkeys(cell.arms, arm) | (gate if "standing" in cell.plan else {}),
            "baseline": "old" if "old" in cell.arms else None,
            "endpoints": {ENDPOINT: {"items": cell.items, **floors, **cell.planned}},
            "rules": [
                rule | bound | dict(cell.rule),
                *(rule | {"id": f"other-{n}"} | dict(other) for n, other in enumerate(cell.other_rules)),
            ],
            **cell.plan,
        }
    )


def _version(cell: Cell) -> tuple[str, ScorerVersion]:
    """The latest. Of a kind that works with or without a judge, the one that the cell calls for."""
    versions = list(SCORERS[cell.scorer].items())
    return ([one for one in versions if bool(one[1].criterion) == bool(cell.judge)] or versions)[-1]


def _endpoint(cell: Cell) -> Endpoint:
    is_judged = cell.scorer in SCORERS and _version(cell)[1].criterion
    roles = ("prompt", "chosen", "rejected") if cell.scorer == "pairwise" else ("prompt", "response")
    calibration = {"source": "examples", "fields": {role: role for role in roles}, "labelled_by": "people"}
    return Endpoint.model_validate(
        {
            "title": cell.name,
            "source": "items",
            "fields": {"prompt": "prompt", "answer": "answer"},
            "scorer": {"kind": cell.scorer}
            | ({"judge": "model", "protocol": "prompted"} if is_judged else {})
            | _SETTINGS.get(cell.scorer, {}),
            "calibration": calibration if cell.judge else None,
            **cell.endpoint,
        }
    )


def _task(cell: Cell, spec: ScorerSpec) -> Task:
    code, compares = Code(version="1", package="plugin 1"), False
    if cell.scorer in SCORERS:
        version, scorer = _version(cell)
        code = Code(version=version, files={"mine.py": _DIGEST} if spec.function else {})
        compares = scorer.compares
        spec = ScorerSpec.model_validate(spec.as_json() | scorer.defaults(spec))
    return Task(
        endpoint=ENDPOINT,
        scorer=spec,
        code=code,
        metrics=metrics_of(cell),
        compares=compares,
        items=_pool(cell),
        calibration=_examples(cell) if cell.judge else None,
    )


def _pool(cell: Cell) -> ItemList:
    members = members_of(cell)
    parts = [member.part for member in members.values()]
    columns = {"groups": [part.group for part in parts], "strata": [one.stratum for one in members.values()]}
    if any(metric.kind == "ratio" for metric in metrics_of(cell)):
        columns["sizes"] = [part.size for part in parts]
    if "slices" in cell.planned:
        columns["slices"] = [[part.topic] for part in parts]
    if any(part.together > 1 for part in parts):
        # With both columns, each links only pairs of items, and a unit is a chain of those.
        for offset, column in enumerate(cell.linked_by):
            columns[column] = [
                f"{member.unit}/{(n + offset) // 2}" if len(cell.linked_by) > 1 else member.unit
                for n, member in enumerate(members.values())
            ]
    return _listed(list(members), **{name: column for name, column in columns.items() if any(column)})


def _examples(cell: Cell) -> ItemList:
    """Pairs come with the better response first. The draw swaps half of them."""
    count, copies = 2 * cell.judge.examples * cell.judge.copies, cell.judge.copies
    return _listed(
        [f"example-{n}" for n in range(count)],
        labels=[cell.scorer == "pairwise" or n < count // 2 for n in range(count)],
        copies=[str(n // copies) for n in range(count)] if copies > 1 else [],
    )


def _listed(ids: list[str], **columns: list) -> ItemList:
    return ItemList(ids=ids, digests=ids, prompts=ids, **columns)
