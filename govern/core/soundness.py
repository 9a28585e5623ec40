"""Whether a signed declaration is one that `govern freeze` could have written."""

from collections.abc import Iterator

from govern.core.errors import BreachError
from govern.core.format.frozen import CONTAMINATION, Frozen
from govern.core.format.plan import Count
from govern.core.format.registry import ScorerSpec
from govern.core.invariants import floors_of
from govern.scorers.catalogue import built_in_scorer


def check_sound(frozen: Frozen) -> None:
    """A key holder can sign anything, so what the figures rest on is worked out again."""
    for name, task in frozen.tasks.items():
        if name in frozen.endpoints:
            problems = [*_count_problems(frozen, name), *_scorer_problems(frozen, name)]
        else:
            is_whole = task.metrics == [CONTAMINATION] and task.items.ids and task.calibration is None
            problems = [] if is_whole else ["is not a contamination test"]
        if problems:
            raise BreachError("unsound-plan", f"'{name}' {problems[0]}")
    for name, facts in frozen.facts.items():
        if name in frozen.used_sources and (facts.gating not in ("open", "local") or not facts.files):
            raise BreachError("unsound-plan", f"source '{name}' was not open and pinned")


def unchecked_scorers(frozen: Frozen) -> Iterator[str]:
    """The endpoints whose built-in scorer was frozen in another version than this release has."""
    for name in frozen.endpoints:
        task = frozen.tasks[name]
        if (scorer := built_in_scorer(task.scorer.kind)) and scorer.version != task.code.version:
            yield name


def _count_problems(frozen: Frozen, name: str) -> Iterator[str]:
    task, planned = frozen.tasks[name], frozen.plan.endpoints[name]

    def is_miscounted(held: int, count: Count) -> bool:
        return not held or (count != "all" and frozen.plan.seed != "witness" and held != count)

    if is_miscounted(len(task.items.ids), planned.items):
        yield f"holds {len(task.items.ids)} items, and its plan asks for {planned.items}"
    if task.calibration is None:
        if planned.calibration or frozen.endpoints[name].scorer.judge:
            yield "has no calibration examples"
    elif is_miscounted(
        len(task.calibration.labels), planned.calibration.items if planned.calibration else "all"
    ):
        yield "does not hold the calibration examples that its plan asks for"
    if frozen.endpoints[name].scorer.judge and not floors_of(frozen, name):
        yield "has a judge with no floor"


def _scorer_problems(frozen: Frozen, name: str) -> Iterator[str]:
    task, endpoint = frozen.tasks[name], frozen.endpoints[name]
    if task.scorer.as_json() | endpoint.scorer.as_json() != task.scorer.as_json():
        yield "is scored with other settings than its endpoint gives"
    # Only this release's own scorers can be asked: verifying runs no plugin, and old versions are gone.
    scorer = built_in_scorer(task.scorer.kind)
    if scorer is not None and scorer.version == task.code.version:
        groups = {*task.items.groups, *(metric.group or "" for metric in task.metrics)} - {""}
        if task.scorer != ScorerSpec.model_validate(endpoint.scorer.as_json() | scorer(endpoint).defaults()):
            yield "is scored with settings that are neither its endpoint's nor the defaults"
        if task.metrics != scorer(endpoint).metrics(groups) or task.compares != scorer.compares:
            yield f"does not have the metrics of the {task.scorer.kind} scorer"
