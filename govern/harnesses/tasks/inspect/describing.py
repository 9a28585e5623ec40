"""What a loaded Inspect task is: its samples, its files and its settings."""

import inspect
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai._eval.task.constants import TASK_ALL_PARAMS_ATTR
from inspect_ai._eval.task.log import resolve_eval_scorers
from inspect_ai._eval.task.run import resolve_plan
from inspect_ai._util.registry import registry_info, registry_params
from inspect_ai.dataset import Sample as InspectSample
from inspect_ai.scorer import Scorer
from inspect_ai.scorer._scorer import as_scorer_spec
from pydantic_core import to_jsonable_python

from govern.harnesses.inspect_digest import Part, sample_digest, task_digest
from govern.harnesses.inspect_metrics import converted
from govern.harnesses.tasks.base import Sample, short_cells
from govern.harnesses.tasks.inspect.messages import as_message, left_out
from govern.harnesses.tasks.reads import is_own
from govern.support.wording import listed

_LIMITS = ("message_limit", "token_limit", "turn_limit", "time_limit", "working_limit")


def solvers_of(task: Task) -> list[Part]:
    plan = resolve_plan(task, None)
    return list(map(_part, plan.steps))


def samples_of(task: Task) -> Iterator[Sample]:
    own = (task.name, getattr(task, TASK_ALL_PARAMS_ATTR, {}))
    digest = task_digest([own, *solvers_of(task), *map(_part, task.scorer or ())])
    for sample in task.dataset:
        held = {key: getattr(sample, key) for key in ("input", "choices", "target", "metadata")}
        columns = short_cells(sample.metadata or {})
        prompt = sample.input if isinstance(sample.input, str) else list(map(as_message, sample.input))
        yield Sample(str(sample.id), prompt, sample_digest(digest, _as_json(held)), sample.target, columns)


def settings_of(task: Task, root: Path) -> Any:
    """The settings that the samples' digests leave out. A sandbox's files are hashed by `files_of`."""
    texts = [
        [str(sample.id), name, value]
        for sample in task.dataset
        for name, value in _placed(sample)
        if not os.path.exists(root / value)  # noqa: PTH110 - Path raises for a long text.
    ]
    limits = {name: getattr(task, name) for name in _LIMITS}
    sandbox = task.sandbox.type if task.sandbox else None
    return _as_json([task.version, task.config.model_dump(exclude_none=True), limits, sandbox, texts])


def files_of(task: Task, make: Any, root: Path, home: Path) -> list[Path]:
    """The files of the task's code, and those that its sandboxes are made from."""
    module = Path(inspect.getfile(inspect.unwrap(make)))
    is_packaged = not is_own(module, root)
    is_folder = is_packaged and (module.parent / "__init__.py").exists()
    code = module.parent.glob("*.py") if is_folder else [module]
    # Inspect looks for a sample's files in the current folder, and for a sandbox's beside the task.
    named = {root / value for sample in task.dataset for _, value in _placed(sample) if value}
    for sandbox in filter(None, [task.sandbox, *(sample.sandbox for sample in task.dataset)]):
        if isinstance(sandbox.config, str):
            named.add(home / sandbox.config)
        if sandbox.type != "local":  # Inspect finds these by itself, and a compose file builds from one.
            named |= {one for pattern in ("Dockerfile", "*compose.y*ml") for one in home.glob(pattern)}
    places = list(filter(os.path.exists, named))
    given = [
        file for place in places for file in (place, *place.rglob("*")) if "__pycache__" not in file.parts
    ]
    found = [*code, *given]
    # A secret in .env must not be hashed into the lock, or packed.
    return sorted(
        {file for file in found if file.is_file() and not file.name.startswith((".compose", ".env"))}
    )


def converted_by(scorers: Mapping[str, Scorer]) -> Iterator[str]:
    """Patterns for the names of the scores that the task's metrics convert in their own way."""
    for name, scorer in scorers.items():
        (logged,) = resolve_eval_scorers([as_scorer_spec(scorer)])
        yield from converted(name, logged.model_dump()["metrics"])


def notes_of(task: Task) -> Iterator[str]:
    if (task.epochs or 1) > 1:
        yield f"The task's {task.epochs} epochs and their reducer give way to the plan's `repeats`."
    if task.model:
        yield "The task names a model of its own. Each arm takes its place."
    unused = left_out(task.config) | {
        name for name in ("cost_limit", "early_stopping") if getattr(task, name)
    }
    if unused:
        yield f"govern does not apply the task's {listed([f'`{name}`' for name in sorted(unused)])}."
    if task.sandbox or any(sample.sandbox for sample in task.dataset):
        yield "The task runs in Inspect's sandbox. Its files are pinned, and its images are not."


def _part(made: object) -> Part:
    return registry_info(made).name, registry_params(made)


def _placed(sample: InspectSample) -> list[tuple[str, str]]:
    """What a sample puts in its sandbox. Each is a path, or the content itself."""
    return [*(sample.files or {}).items(), *([("", sample.setup)] if sample.setup else [])]


def _as_json(value: Any) -> Any:
    return to_jsonable_python(value, exclude_none=True, fallback=lambda _: None)
