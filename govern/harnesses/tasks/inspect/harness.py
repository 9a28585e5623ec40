"""Loads and runs one of Inspect's tasks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, suppress
from copy import copy, deepcopy
from fnmatch import fnmatchcase
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from govern.core.errors import GovernError
from govern.harnesses.inspect_metrics import CONVERTED
from govern.harnesses.scores import as_score, inspect_scores, metric_name
from govern.harnesses.tasks.base import Harness, Loaded, Model, Outcome
from govern.support.wording import did_you_mean, shortlist
from govern.workspace.code.importer import current_importer

if TYPE_CHECKING:
    from inspect_ai import Task
    from inspect_ai.log import EvalSample
    from inspect_ai.scorer import Scorer

_IN_ONE_LOG = 512  # Outcomes are stored after each log, so a killed run plays at most so many again.
_WITH_TOOLS = {"use_tools", "basic_agent", "react"}
_BY_THE_CLOCK = ("time", "working", "operator")


class Inspect(Harness):
    package = "inspect_ai"
    _task: "Task"
    _arm: Any  # One for all runs, since a task may have kept it when it was made.
    _scorers: list[tuple["Scorer", bool]]  # Each with whether it needs another model.
    _converted: list[str]

    def load(self) -> Loaded:
        from govern.harnesses.tasks.inspect import describing, messages, models, surroundings, trial

        session = models.Session()
        with surroundings.isolated(), models.models_of(session):
            self._arm = model = models.new_arm()
            home = (self.root / self.entries()[0]).parent if self.entries() else self.root
            with chdir(home), surroundings.seeded():  # Inspect makes a task in its file's folder.
                make = models.with_active(model, self._function)
                task = self._task = models.with_active(model, lambda: self._made(make))
            if session.trial_calls:
                raise GovernError("it calls a model while it is made", fix="Save its samples in a file.")
            named = [api for api in session.others if not (task.model and api is task.model.api)]
            tried = trial.try_scorers(task, task.dataset[0], model, session)
        graded = [name for name, one in tried.items() if one.asks_a_model]
        # A model that no scorer asks is the solver's, and then every score rests on it.
        with_other_model = graded or (list(tried) if named else [])
        self._scorers = [(one.scorer, name in with_other_model) for name, one in tried.items()]
        self._converted = list(describing.converted_by({name: one.scorer for name, one in tried.items()}))
        # A pattern with a wildcard shows its names only in a run, which leaves those scores unclear.
        named_whole = (one for one in self._converted if "*" not in one)
        solvers = {name.rpartition("/")[2] for name, _ in describing.solvers_of(task)}
        has_system = "system_message" in solvers or task.config.system_message
        return Loaded(
            version=f"inspect-ai {version('inspect-ai')}",
            files=describing.files_of(task, make, self.root, home),
            settings=describing.settings_of(task, self.root),
            samples=list(describing.samples_of(task)),
            scores=list(map(metric_name, tried)) if all(one.is_one_score for one in tried.values()) else None,
            unusable=dict.fromkeys(map(metric_name, named_whole), CONVERTED),
            with_other_model=list(map(metric_name, with_other_model)),
            conversations=[("system", "user") if has_system else ("user",)],
            needs=frozenset({"tools"} if solvers & _WITH_TOOLS else ()),
            decoding=messages.decoding_of(task.config),
            notes=list(describing.notes_of(task)),
        )

    def run(self, ids: Sequence[str], model: Model, logs: Path, judge: Model | None) -> Iterator[Outcome]:
        import inspect_ai
        from inspect_ai.log import read_eval_log_samples

        from govern.harnesses.tasks.inspect import messages, models, surroundings

        for start in range(0, len(ids), _IN_ONE_LOG):
            task = self._with_only(set(ids[start : start + _IN_ONE_LOG]), has_judge=judge is not None)
            session = models.Session(model, judge, messages.left_out(task.config))
            with surroundings.isolated(), models.models_of(session):
                written = inspect_ai.eval(
                    task,
                    model=self._arm,
                    log_dir=str(logs),
                    log_format="eval",
                    log_header_only=True,
                    log_realtime=False,
                    display="none",
                    ctl_server=False,
                    fail_on_error=False,
                    score_on_error=False,
                    max_samples=task.max_samples or models.AT_ONCE,
                    max_connections=models.AT_ONCE,
                    max_retries=0,  # The arm's backend has tried again already.
                )
            for log in written:
                for sample in read_eval_log_samples(log.location, all_samples_required=False):
                    yield _outcome(sample, session.refusals.get(str(sample.id)), self._converted)
                if log.error:
                    fix = f"See its log: inspect view --log-dir {logs}"
                    raise GovernError(f"Inspect stopped: {log.error.message}", fix=fix)
            if not written or written[0].status == "cancelled":  # Inspect takes Ctrl-C for itself.
                raise KeyboardInterrupt

    def _function(self) -> Callable[..., Any]:
        from inspect_ai._util.registry import is_registry_object, registry_info, registry_lookup

        file, _, name = self.task.partition("@")
        if not self.entries():
            if not callable(found := registry_lookup("task", self.task)):
                fix = "Write FILE.py@NAME, or install the package that has it and write PACKAGE/NAME."
                raise GovernError("Inspect has no task of that name", fix=fix)
            return cast("Callable[..., Any]", found)
        values = vars(current_importer().module(file)).values()
        tasks: dict[str, Callable[..., Any]] = {
            registry_info(one).name.rpartition("/")[2]: one
            for one in values
            if callable(one) and is_registry_object(one, "task")
        }
        if (name := name or (next(iter(tasks)) if len(tasks) == 1 else "")) not in tasks:
            fix = f"Write {file}@NAME, with one of: {shortlist(tasks)}." if tasks else "Mark it with @task."
            raise GovernError(f"it names no task in that file{did_you_mean(name, tasks)}", fix=fix)
        return tasks[name]

    def _made(self, make: Callable[..., Any]) -> "Task":
        try:  # Inspect only warns of an argument that a task does not take.
            signature(make).bind(**self.options)
        except TypeError as error:
            fix = f"Its `options` are: {shortlist(signature(make).parameters)}."
            raise GovernError(f"its `options` do not fit: {error}", fix=fix) from None
        task: Task = make(**deepcopy(dict(self.options)))
        if task.sample_source is not None or not task.scorer:
            problem = "it makes its samples while it runs" if task.scorer else "it has no scorer"
            raise GovernError(problem, fix="Use a task with a dataset and a scorer.")
        for number, sample in enumerate(task.dataset, 1):
            sample.id = number if sample.id is None else sample.id  # As Inspect numbers them.
        return task

    def _with_only(self, ids: set[str], *, has_judge: bool) -> "Task":
        """A copy of the task with only these samples. They are copied too, since a run may change them."""
        from inspect_ai.dataset import MemoryDataset

        from govern.harnesses.tasks.inspect.models import watched

        task, whole = copy(self._task), self._task.dataset
        samples = [deepcopy(sample) for sample in whole if str(sample.id) in ids]
        task.dataset = MemoryDataset(samples, whole.name, whole.location)
        task.scorer = [watched(one, is_idle=graded and not has_judge) for one, graded in self._scorers]
        task.model = task.model_roles = task.epochs = task.epochs_reducer = task.headline_metric = None
        task.early_stopping = task.cost_limit = task.checkpoint = None
        # A timeout would count the wait for the other samples of a batch.
        task.config = task.config.model_copy(update={"timeout": None, "attempt_timeout": None, "batch": None})
        return task


def _outcome(sample: "EvalSample", refusal: str | None, converted: Sequence[str]) -> Outcome:
    if error := refusal or (sample.error and (sample.error.message or "it failed")):
        return Outcome(str(sample.id), error=error.strip().partition("\n")[0][:400])
    if sample.limit and sample.limit.type in _BY_THE_CLOCK:
        return Outcome(str(sample.id), error=f"Inspect ended it at its {sample.limit.type} limit")
    values, unread = inspect_scores({name: dict(score) for name, score in (sample.scores or {}).items()})
    values |= {name: None for name in values if any(fnmatchcase(name, one) for one in converted)}
    # An endpoint may name a part of a score without its scorer, unless two scorers have that part.
    parts = {name: name.partition("/")[2] for name in values}
    short = {part: name for name, part in parts.items() if list(parts.values()).count(part) == 1}
    names = {metric_name(one): name for one, name in (short | {name: name for name in values}).items()}
    return Outcome(
        str(sample.id),
        {metric: _number(values[name]) for metric, name in names.items()},
        is_cut=sample.limit is not None,
        unread={metric for metric, name in names.items() if name in unread},
    )


def _number(value: Any) -> Any:
    """Gives a number out of range for a value on another scale, which makes the whole score unusable.

    A scorer that grades A, B or C does not mean "correct" by its C.
    """
    with suppress(ValueError):
        return as_score(value)
    with suppress(ValueError, TypeError):
        return float(value)
    return -1.0 if isinstance(value, str) else None
