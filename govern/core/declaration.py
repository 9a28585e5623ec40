"""Whether a signed declaration is one that `govern freeze` could have written."""

import posixpath
from collections.abc import Iterator

from govern.core.analysis.offered import offered_in
from govern.core.errors import BreachError
from govern.core.format.frozen import Code, Frozen, Pool
from govern.core.format.plan import Count
from govern.core.format.probes import probes_in
from govern.core.format.registry import INDEPENDENT_RUN, ScorerSpec
from govern.core.grades import graded_endpoints
from govern.core.scorers import SCORERS, is_built_in
from govern.core.soundness import Flaw, Scoring, flaws_in, must_qualify

_MOST_PARTS = 10**9


def check_declaration(frozen: Frozen) -> None:
    """Raise BreachError for an unsound declaration. A key holder can sign anything, so all is checked."""
    if problem := next(_problems(frozen), None):
        raise BreachError("unsound-plan", problem)


def _problems(frozen: Frozen) -> Iterator[str]:
    for name in frozen.endpoints:
        for problems in (_count_problems, _pool_problems, _scorer_problems):
            yield from (f"'{name}' {problem}" for problem in problems(frozen, name))
    yield from _probe_problems(frozen)
    for name, arm in frozen.plan.arms.items():
        if arm.python and not _is_hashed(arm.python, frozen.runners.get(name)):
            yield f"the code of arm '{name}' is not hashed"
    for name in sorted(frozen.used_sources):
        if frozen.facts[name].gating not in ("open", "local") or not frozen.facts[name].files:
            yield f"source '{name}' was not open and pinned"
    if INDEPENDENT_RUN in frozen.policy.require and graded_endpoints(frozen):
        yield "people grade it, so an independent run could not sign its rows"
    if frozen.is_gate and not frozen.plan.pending:
        yield "it is a standing gate with no pending arm"
    yield from (flaw.message for flaw in flaws_of(frozen))


def _probe_problems(frozen: Frozen) -> Iterator[str]:
    for probe in (probe for probe in probes_in(frozen.plan) if probe.has_own_items):
        task, planned = frozen.tasks[probe.task], frozen.plan.endpoints[probe.endpoint].contamination
        if task.metrics != [probe.score] or not task.items.ids or task.calibration or task.compares:
            yield f"'{probe.task}' is not a {probe.key} test"
        # A test with fewer shards or shuffles than the plan shows would find less. Release 0.1 kept to both.
        if planned and len(task.items.ids) != planned.shards:
            yield f"'{probe.task}' holds {len(task.items.ids)} shards, and its plan asks for {planned.shards}"
        if planned and task.scorer.options != {"shuffles": planned.shuffles}:
            yield f"'{probe.task}' does not use the {planned.shuffles} shuffles that its plan asks for"


def _is_hashed(function: str, code: Code | None) -> bool:
    return code is not None and posixpath.normpath(function.rpartition(":")[0]) in code.files


def flaws_of(frozen: Frozen) -> Iterator[Flaw]:
    """The ways in which a declaration's plan is unsound, given the endpoints and metrics that it signs."""
    scorings = {
        name: Scoring(endpoint, False, frozen.tasks[name].compares)
        for name, endpoint in frozen.endpoints.items()
    }
    return flaws_in(frozen.plan, scorings, offered_in(frozen), frozen.analysis_version)


def _count_problems(frozen: Frozen, name: str) -> Iterator[str]:
    task, planned = frozen.tasks[name], frozen.plan.endpoints[name]

    def is_miscounted(held: int, count: Count) -> bool:
        return not held or (count != "all" and frozen.plan.seed != "witness" and held != count)

    if is_miscounted(len(task.items.ids), planned.items):
        yield f"holds {len(task.items.ids)} items, and its plan asks for {planned.items}"
    if task.calibration is None:
        is_offered = frozen.analysis_version > 1 and frozen.endpoints[name].calibration
        if planned.calibration or is_offered or must_qualify(frozen.endpoints[name]):
            yield "has no calibration examples"
    elif is_miscounted(
        len(task.calibration.labels), planned.calibration.items if planned.calibration else "all"
    ):
        yield "does not hold the calibration examples that its plan asks for"
    elif (labellers := set(map(len, task.calibration.votes))) and (len(labellers) > 1 or min(labellers) < 2):
        yield "does not hold a vote from each labeller on each example"
    if shots := frozen.endpoints[name].shots:
        if task.examples is None or len(task.examples.ids) != shots.count:
            yield f"does not hold the {shots.count} solved examples that its endpoint asks for"
        elif not set(task.examples.prompts).isdisjoint(task.items.prompts):
            yield "has a solved example among its items"
    if max([task.pool.largest, *task.items.sizes, *task.pool.strata.values()]) > _MOST_PARTS:
        yield f"has an item of over {_MOST_PARTS:,} parts, or a stratum of as many items"


def _pool_problems(frozen: Frozen, name: str) -> Iterator[str]:
    """The pool must hold what was drawn from it. Only a replay can show that it holds no more."""
    task, planned = frozen.tasks[name], frozen.plan.endpoints[name]
    if set(map(len, task.items.slices)) != ({len(planned.slices)} if planned.slices else set()):
        yield "does not give each item's slices"
    if frozen.analysis_version == 1 or frozen.plan.seed == "witness":
        return
    drawn, pool = Pool.of(task.items, planned.slices), task.pool
    is_within = (
        drawn.largest <= pool.largest
        and bool(drawn.strata) == bool(pool.strata)
        and min(pool.strata.values(), default=1) > 0
        and all(count <= pool.strata.get(stratum, 0) for stratum, count in drawn.strata.items())
        and drawn.slices.keys() == pool.slices.keys()
        and all(
            set(groups) <= set(pool.slices[column].get(value, ()))
            for column, values in drawn.slices.items()
            for value, groups in values.items()
        )
    )
    if not is_within:
        yield "holds items that its pool does not"


def _scorer_problems(frozen: Frozen, name: str) -> Iterator[str]:
    task, given = frozen.tasks[name], frozen.endpoints[name].scorer
    if task.scorer.as_json() | given.as_json() != task.scorer.as_json():
        yield "is scored with other settings than its endpoint gives"
    if given.function and not _is_hashed(given.function, task.code):
        yield "is scored by code that is not hashed"
    if len({metric.name for metric in task.metrics}) < len(task.metrics):
        yield "has two metrics with one name"
    if task.compares and task.metrics[0].kind not in ("binary", "mean"):
        yield "compares responses, and its main metric is no win rate"
    # A plugin's metrics are taken as signed, since verifying runs no plugin.
    if is_built_in(task) and (scorer := SCORERS[given.kind].get(task.code.version)):
        groups = {*task.items.groups, *(metric.group or "" for metric in task.metrics)} - {""}
        if task.scorer != ScorerSpec.model_validate(given.as_json() | scorer.defaults(given)):
            yield "is scored with settings that are neither its endpoint's nor the defaults"
        if (
            task.metrics != scorer.metrics_of(frozen.endpoints[name], groups)
            or task.compares != scorer.compares
        ):
            yield f"does not have the metrics of the {given.kind} scorer"
        if given.kind == "people" and not given.criterion:
            yield "has no criterion"
        if scorer.criterion and not given.judge:
            yield "names no judge"
        if must_qualify(frozen.endpoints[name]) and not scorer.criterion and frozen.analysis_version > 1:
            yield "names a judge that its scorer does not ask"
