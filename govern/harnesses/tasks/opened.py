"""Loading a task, which runs its code: for `pin`, and again to see that it is still what was pinned."""

import json
import posixpath
import shutil
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from govern.core.digests import digest_bytes, digest_text
from govern.core.errors import GovernError
from govern.core.format.lock import HubDataset, SourceFacts, TaskFacts
from govern.core.format.registry import Source
from govern.harnesses.tasks import network, reads
from govern.harnesses.tasks.base import Harness, Loaded, Model, Outcome
from govern.harnesses.tasks.hub_data import HubData, UnusableDataError
from govern.harnesses.tasks.table import encode_samples
from govern.sources.digests import digest_data_file
from govern.sources.entries import source_entry
from govern.sources.fetch import file_changes
from govern.sources.task_facts import CACHE, SAMPLES, samples_path, standing_of
from govern.support.errors import InputError, first_line, require_extra
from govern.support.files import write_atomically
from govern.support.memory import without_collection
from govern.support.paths import is_inside
from govern.workspace.code.files import Sources, read_code
from govern.workspace.code.importer import importing
from govern.workspace.code.permission import require_permission

_NAME_IT = "Add the data as a source of its own, and name that in the task's source with `dataset: SOURCE`."


def pin_task(
    root: Path, source: Source, commits: Mapping[str, str], is_usable: Callable[[SourceFacts], bool]
) -> SourceFacts:
    """The task's facts. If a dataset behind it may not be fetched, they hold only what the Hub said."""

    if source.path:  # Only a replay sets it, to the files that it has restored.
        raise InputError(source.path, None, "`path` has no effect on a task", fix="Name its file in `task`.")

    def may_fetch(datasets: list[HubDataset]) -> bool:
        return is_usable(_facts(source, TaskFacts(datasets=datasets)))

    task = OpenTask(root, source, HubData(root / CACHE / "data", commits, may_fetch))
    try:
        facts = task.load()
    except UnusableDataError:
        seen = list(task.data.seen.values())
        if all(one.gating == "open" for one in seen) and may_fetch(seen):
            raise
        return _facts(source, TaskFacts(datasets=seen))
    task.keep_samples(root, facts)
    return facts


def open_task(root: Path, name: str, source: Source, signed: SourceFacts) -> "OpenTask":
    """Load a task. Raises GovernError unless its code, settings and samples are the signed ones."""
    if signed.task is None or SAMPLES not in signed.files:
        raise GovernError(f"task '{name}' has not been pinned", fix="Run `govern pin --allow-code`.")
    # The files of a finished study may have been restored from git, into a folder of their own.
    home, expected = root / (source.path or ""), signed.task.files
    present = [path for path in expected if is_inside(home, path) and (home / path).is_file()]
    changes = file_changes(expected, {path: digest_data_file(home / path, path) for path in present})
    if not changes:
        task = OpenTask(
            home, source, HubData(root.resolve() / CACHE / "data", {}, pinned=signed.task.datasets)
        )
        changes = _changes(signed, task.load())
    if changes:
        raise GovernError(
            f"task '{name}' is not what was pinned: {'; '.join(changes[:3])}",
            fix="Restore it. If the change is meant, run `govern pin --allow-code`, and amend the study.",
        )
    task.keep_samples(root, signed)
    return task


@dataclass
class OpenTask:
    root: Path
    source: Source
    data: HubData
    loaded: Loaded = field(init=False)
    _harness: Harness = field(init=False)
    _entries: Sequence[str] = ()
    _code: Sources = field(default_factory=dict)
    _table: bytes = b""
    _read: set[Path] = field(default_factory=set)
    _pinned: Collection[str] = ()

    def load(self) -> SourceFacts:
        source, self.root = self.source, self.root.resolve()
        require_permission(f"the task {source.task}")
        adapter: type[Harness] = import_module(f"{__package__}.{source.harness}".replace("-", "_")).HARNESS
        require_extra(str(source.harness), f"the task {source.task}", adapter.package)
        self._harness = adapter(self.root, str(source.task), source.options or {})
        with without_collection(), self._blaming_the_task():
            self._entries = self._harness.entries()
            self._code = read_code(self.root, self._entries)
            with self._running(), self._off_the_network(), self._files_read() as self._read:
                self.loaded = loaded = self._harness.load()
            self._table = encode_samples(loaded.samples)
        own, packaged = self._files()
        self._pinned = own.keys()
        if not (own or self.data.seen or source.dataset):
            raise InputError(str(source.task), None, "govern cannot tell what data it reads", fix=_NAME_IT)
        task = TaskFacts(
            harness=loaded.version,
            files=own,
            installed_files=digest_text(json.dumps(packaged, sort_keys=True)),
            settings=digest_text(json.dumps(loaded.settings, sort_keys=True)),
            datasets=list(self.data.seen.values()),
            scores=None if loaded.scores is None else list(loaded.scores),
            unusable_scores=dict(loaded.unusable),
            lower_is_better=list(loaded.lower_is_better),
            with_other_model=list(loaded.with_other_model),
            needs_likelihoods=loaded.weighs,
            plain_text=not loaded.conversations,
            decoding=loaded.decoding,
            notes=list(loaded.notes),
            leaked=list(loaded.leaked),
        )
        update = {"files": {SAMPLES: digest_bytes(self._table)}, "rows": len(loaded.samples)}
        return _facts(source, task).model_copy(update=update)

    def run(
        self,
        ids: Sequence[str],
        model: Model,
        judge: Model | None,
        logs: Path,
        take: Callable[[Outcome], None],
    ) -> set[str]:
        """Run these samples. Returns the workspace's files that the task read and that are not pinned."""
        logs.mkdir(parents=True)
        with self._blaming_the_task(), self._running(), self._files_read() as read:
            for outcome in self._harness.run(ids, reads.unwatched()(model), logs, judge):
                take(outcome)
        return {file.relative_to(self.root).as_posix() for file in read}.difference(self._pinned)

    def keep_samples(self, root: Path, facts: SourceFacts) -> None:
        """Save the samples as a table, for the commands that run no code, such as `freeze`."""
        write_atomically(root / CACHE / ".gitignore", "*\n", sync=False)
        write_atomically(samples_path(root, facts), self._table)

    def copy_to(self, folder: Path) -> None:
        """Make `folder` a root from which the task loads with no workspace and no Hub."""
        for path in self._pinned:
            write_atomically(folder / path, (self.root / path).read_bytes(), sync=False)
        for copy in self.data.copies:
            shutil.copytree(copy, folder / CACHE / "data" / copy.name, dirs_exist_ok=True)

    def _files_read(self) -> AbstractContextManager[set[Path]]:
        return reads.files_read(self.root, self._harness.package)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with ExitStack() as stack:
            if find_spec("datasets"):
                stack.enter_context(self.data.watching())
            stack.enter_context(chdir(self.root))
            stack.enter_context(redirect_stdout(sys.stderr))  # Standard output may be a JSON report.
            stack.enter_context(importing(self.root, self._code, self._entries))
            try:
                yield
            finally:
                if self.data.error:
                    raise self.data.error

    @contextmanager
    def _off_the_network(self) -> Iterator[None]:
        if self.source.dataset:
            yield
            return
        with network.refused() as hosts:
            try:
                yield
            finally:
                if hosts:
                    problem = f"it tried to reach {hosts[0]}, and govern cannot tell what it would fetch"
                    raise InputError(str(self.source.task), None, problem, fix=_NAME_IT)

    @contextmanager
    def _blaming_the_task(self) -> Iterator[None]:
        try:
            yield
        except GovernError as error:
            if type(error) is GovernError and error is not self.data.error:
                raise InputError(str(self.source.task), None, error.message, fix=error.fix) from error
            raise
        except (Exception, SystemExit) as error:  # A task can raise anything.
            own = {str(self.root / path): path for path in self._code}
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own]
            file, line = (own[frames[-1].filename], frames[-1].lineno) if frames else (self.source.task, None)
            problem = f"{type(error).__name__}: {first_line(error)}"
            fix = f"See that the task works in {self.source.harness} alone."
            raise InputError(str(file), line, problem, fix=fix) from error

    def _files(self) -> tuple[dict[str, str], dict[str, str]]:
        """The digests of the task's files in the workspace, and of those in packages."""
        own, packaged = {}, {}
        homes = [Path(home).resolve() for home in sys.path if home]
        for path in {*map(Path, self._code), *self.loaded.files, *self._read, *self.data.local_files}:
            full = (self.root / path).resolve()
            within = sorted(
                (home for home in homes if full.is_relative_to(home)), key=lambda one: len(one.parts)
            )
            is_installed = any(home.name.endswith("-packages") for home in within)
            if full.is_relative_to(self.root) and not is_installed:
                name = posixpath.normpath(full.relative_to(self.root).as_posix())
                own[name] = digest_data_file(full, name)
            elif within:
                packaged[full.relative_to(within[-1]).as_posix()] = digest_data_file(full, full.name)
            elif not (self.source.private or self.source.dataset):
                problem = f"it reads {full}, which is outside the workspace, so no clone would have it"
                raise InputError(str(self.source.task), None, problem, fix="Copy it into the workspace.")
        return dict(sorted(own.items())), packaged


def _facts(source: Source, task: TaskFacts) -> SourceFacts:
    today = datetime.now(UTC).date()
    return SourceFacts(entry=source_entry(source), observed=today, task=task, **standing_of(task.datasets))


def _changes(signed: SourceFacts, found: SourceFacts) -> list[str]:
    assert signed.task and found.task
    if signed.task.harness != found.task.harness:
        return [f"it needs {signed.task.harness}, and {found.task.harness} is installed"]
    changes = file_changes(signed.task.files, found.task.files)
    if signed.task.installed_files != found.task.installed_files:
        changes.append("its files in the installed package differ")
    if signed.files != found.files:
        changes.append("its samples differ (if it shuffles or draws at random, give it a seed)")
    return changes or (["its settings differ"] if signed.task != found.task else [])
