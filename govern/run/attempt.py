"""Running a frozen study: sign the attempt, do the job, sign the result."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from govern.backends.responses import Responses
from govern.core.analysis.settled import settled_before
from govern.core.errors import GovernError
from govern.core.format.records import Attempt, Result
from govern.core.format.registry import INDEPENDENT_RUN
from govern.core.grades import graded_endpoints
from govern.plan import witness
from govern.plan.draft import Draft
from govern.plan.writer import Writer, scratch_folder, writing
from govern.report.model import Report
from govern.report.read import report_of_written
from govern.run import gate, packing, sittings
from govern.run.job import Job, Machine
from govern.run.manifest import Manifest
from govern.run.outcome import outcome_of
from govern.run.preflight import check_machine, check_portable
from govern.run.prepare import (
    Models,
    artifacts_of,
    bind,
    binding_of,
    gather,
    job_folder,
    manifest_of,
    read_imports,
)
from govern.run.rating.sheet import AwaitingGradesError, Sheet, awaiting_mark
from govern.run.runners import check_hosts, check_scheduler
from govern.run.scoring import rows_of
from govern.run.work import (
    do_job,
    is_complete,
    judge_what_can_be,
)
from govern.support.files import write_atomically
from govern.support.progress import Progress, no_progress
from govern.workspace.code.permission import permitting
from govern.workspace.layout import SCRATCH, AnyPath, Workspace, as_workspace


def run(
    workspace: Workspace | AnyPath,
    study: str,
    *,
    name: str | None = None,
    key: str | Path | None = None,
    bind: Mapping[str, str] | None = None,
    offline: bool = False,
    finish: bool = False,
    device: str | None = None,
    batch_size: int | None = None,
    scheduler: str | None = None,
    allow_code: bool = False,
    progress: Progress = no_progress,
    deliver: Callable[[Report], None] | None = None,
) -> Report:
    """Begin or resume an attempt at a frozen plan, and sign its result.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        name: For a standing gate, the name of this run. The run is the study STUDY.NAME.
        key: The SSH key that signs. By default, GOVERN_KEY, then git's `govern.key` or `user.signingkey`.
        bind: For each pending arm, the model source that it is. A standing gate also takes a folder, a served
            model's name, or `recorded:PATH`.
        offline: Trust the lock without asking the Hub again. The record says so.
        finish: Close the attempt now, and count the responses that it lacks as missing.
        device: Where local models run: cuda, cuda:N, cuda:all, mps or cpu. By default, the best there is.
        batch_size: The most requests in flight at once. By default, the backend chooses.
        scheduler: The address of a Dask cluster that runs the local models.
        allow_code: Let the workspace's Python functions and tasks run. Git's `govern.allowCode` also does.
        progress: Called with a stage's name, the count done and the total.
        deliver: Called with the report. Until it has returned, calling `run` again delivers the same result,
            and spends no attempt.

    Returns:
        The study's report. A verdict of fail is returned, and not raised.

    Raises:
        InvalidError: The plan or its data has changed since it was frozen.
        EvidenceError: The study's records do not verify.
        GovernError: The study is not frozen or has no attempt left, people must still grade, or some calls
            failed. Call again to retry only those.
    """
    workspace = as_workspace(workspace)
    machine = Machine(device, batch_size, scheduler)
    opened = gate.running(workspace, study, name, key, bind or {}, offline=offline)
    with permitting(workspace.root, allow_code), opened as (writer, new):
        steps = _Steps.of(writer, bind or {}, offline, new)
        marker = _marker(writer)
        runs = writer.ledger.runs
        is_done = runs and runs[-1].result and (writer.recovered or _read(marker) == runs[-1].attempt.digest)
        if not is_done:
            job = steps.close() if finish else steps.open(machine)
            packing.check_none_uncollected(job)
            write_atomically(marker, str(job.manifest.attempt))
            if not awaiting_mark(job).exists():
                with _keeping_responses(job, marker):
                    (judge_what_can_be if finish else do_job)(job, machine, progress)
            steps.conclude(job, finish=finish)
        report = report_of_written(writer.audit, writer.evidence)
        if deliver:
            deliver(report)
        marker.unlink(missing_ok=True)
        return report


def pack(
    workspace: Workspace | AnyPath,
    study: str,
    folder: AnyPath,
    *,
    name: str | None = None,
    key: str | Path | None = None,
    bind: Mapping[str, str] | None = None,
    offline: bool = False,
    allow_code: bool = False,
) -> None:
    """Sign an attempt, and write it as a self-contained job for `work` on another machine.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        folder: Where to write the job.
        name: For a standing gate, the name of this run. The run is the study STUDY.NAME.
        key: The SSH key that signs. By default, GOVERN_KEY, then git's `govern.key` or `user.signingkey`.
        bind: For each pending arm, the model source that it is. A standing gate also takes a folder, a served
            model's name, or `recorded:PATH`.
        offline: Trust the lock without asking the Hub again. The record says so.
        allow_code: Let the workspace's Python functions and tasks run. Git's `govern.allowCode` also does.

    Raises:
        InvalidError: The validator found an error in the plan or the registry.
        EvidenceError: The study's records do not verify.
        GovernError: The study is not frozen or has no attempt left, or the folder holds something else.
    """
    workspace = as_workspace(workspace)
    folder = Path(folder)
    opened = gate.running(workspace, study, name, key, bind or {}, offline=offline)
    with permitting(workspace.root, allow_code), opened as (writer, new):
        unfinished = writer.ledger.open_run
        if unfinished is None and not writer.ledger.gate:
            writer.ledger.check_may_attempt(set())
        packing.check_destination(folder, unfinished.attempt.digest if unfinished else None)
        job = _Steps.of(writer, bind or {}, offline, new).open(None)
        if awaiting_mark(job).exists():
            raise AwaitingGradesError(job)
        packing.check_none_uncollected(job, folder)
        packing.pack(job, folder, workspace.root)


def collect(
    workspace: Workspace | AnyPath,
    study: str,
    folder: AnyPath,
    *,
    name: str | None = None,
    key: str | Path | None = None,
    finish: bool = False,
) -> Report:
    """Check a packed job that `work` has done, and sign its result.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        folder: The job's folder.
        name: For a standing gate, the name of this run. The run is the study STUDY.NAME.
        key: The SSH key that signs. By default, GOVERN_KEY, then git's `govern.key` or `user.signingkey`.
        finish: Close the attempt now, and count the responses that it lacks as missing.

    Returns:
        The study's report. A verdict of fail is returned, and not raised.

    Raises:
        InvalidError: The validator found an error in the plan or the registry.
        EvidenceError: The study's records do not verify.
        GovernError: The job is incomplete or belongs to another attempt, or people must still grade.
    """
    workspace = as_workspace(workspace)
    folder = Path(folder)
    with writing(workspace, gate.run_name(study, name), key) as writer:
        if writer.ledger.open_run or not writer.recovered:
            steps = _Steps(writer, {}, offline=True)
            job = steps.resume(models="none")
            signed = packing.read_signed(folder) if (folder / packing.SIGNED).exists() else None
            if not signed:
                steps.check_not_independent(str(folder), is_packed=True)
            if awaiting_mark(job).exists():
                raise AwaitingGradesError(job)
            packing.collect(job, folder, finish=finish)
            if signed:
                writer.append(*signed)
            elif finish or is_complete(job):
                steps.conclude(job, finish=finish)
            else:
                raise GovernError(
                    "the job is not complete: {} of {} responses".format(*job.count_responses()),
                    fix=f"Run `govern work {folder}` again, or add --finish to leave the rest missing.",
                )
        _marker(writer).unlink(missing_ok=True)
        return report_of_written(writer.audit, writer.evidence)


def resumed(writer: Writer) -> Job:
    """The unfinished attempt's job, for reading what it has stored."""
    return replace(_Steps(writer, {}, offline=True).resume(models="none"), is_closing=True)


def sign_graded(writer: Writer, job: Job) -> None:
    _Steps(writer, {}, offline=True).conclude(job)
    _marker(writer).unlink(missing_ok=True)


@dataclass(frozen=True)
class _Steps:
    writer: Writer
    bound: Mapping[str, str]
    offline: bool
    new: gate.NewRun | None = None

    @classmethod
    def of(cls, writer: Writer, bound: Mapping[str, str], offline: bool, new: gate.NewRun | None) -> "_Steps":
        """A gate's run ignores `bound`, since its freeze has already bound its arms."""
        return cls(writer, {} if writer.ledger.gate else bound, offline, new)

    def open(self, machine: Machine | None) -> Job:
        """The unfinished attempt's job, or a new attempt's. With no machine it will be done elsewhere."""
        self.writer.check_key()
        if machine:
            # Today's policy may be stricter than the signed one.
            check_scheduler(machine, self._draft.contents.registry.policy)
            self.check_not_independent("DIR")
        job = self.resume() if self.writer.ledger.open_run else self._begin(machine)
        return self._account_for(job, will_ask=True)

    def close(self) -> Job:
        """The unfinished attempt's job, to be signed as it is."""
        job = self.resume(models="judges")
        if INDEPENDENT_RUN not in self._required():
            return self._account_for(job, will_ask=False)
        packing.check_none_uncollected(job)
        # Only the runner's responses may count, so the attempt ends with none.
        return job.at(job.folder / "closed")

    def check_not_independent(self, folder: str, *, is_packed: bool = False) -> None:
        if INDEPENDENT_RUN in self._required():
            run = f"govern run {self.writer.study}"
            pack = f"Run `{self.new.command if self.new else run} --pack {folder}`, and have"
            raise GovernError(
                "the policy requires an independent run" + f", and no runner has signed {folder}" * is_packed,
                fix=f"{'Have' if is_packed else pack} a second signer run `govern work {folder} --key FILE`. "
                f"To end an attempt that never came back, without a pass: {run} --finish",
            )

    def resume(self, *, models: Models = "all") -> Job:
        ledger, workspace = self.writer.ledger, self.writer.workspace
        run = ledger.open_run
        if run is None or ledger.withdrawal:
            state = "has been withdrawn" if ledger.withdrawal else "has no unfinished attempt"
            raise GovernError(f"{ledger.study} {state}", fix="`govern status` names the next step.")
        self.writer.audit.check_may_run(ledger)
        self.writer.check_may_append()
        binding = binding_of(run.attempt.body, ledger.check_drawn())
        if self.bound and self.bound != binding.arms:
            named = ", ".join(f"{arm}={source}" for arm, source in binding.arms.items()) or "nothing"
            raise GovernError(f"the unfinished attempt binds {named}", fix="Leave out --bind to resume it.")
        job = gather(
            workspace.root,
            manifest_of(ledger, run),
            binding,
            job_folder(workspace, ledger.study, run),
            models=models,
        )
        return self._start(job, read_imports(workspace.root, job))

    def conclude(self, job: Job, *, finish: bool = False) -> None:
        """Sign the result, unless grades are owed. The first `finish` only closes the responses."""
        job.is_closing |= finish
        is_given_up = finish and awaiting_mark(job).exists()
        if graded_endpoints(job.frozen) and not is_given_up and Sheet(job, rows_of(job).items).sheets_needed:
            write_atomically(awaiting_mark(job), "")
            raise AwaitingGradesError(job)
        ledger = self.writer.ledger
        attempt = ledger.runs[-1].attempt
        outcome, rows = outcome_of(job, settled_before(attempt.body, job.frozen, ledger.runs))
        self.writer.append(Result(attempt=attempt.digest, outcome=outcome), rows)

    def _begin(self, machine: Machine | None) -> Job:
        writer, ledger, root = self.writer, self.writer.ledger, self.writer.workspace.root
        if ledger.gate and ledger.runs:
            raise gate.name_in_use(writer.study, f", by a finished run. Read `govern report {writer.study}`")
        frozen = self.new.frozen if self.new else ledger.check_may_attempt(self._required())
        if INDEPENDENT_RUN in self._required() and graded_endpoints(frozen):
            message = f"people grade {writer.study}, and the policy now requires an independent run"
            raise GovernError(message, fix="A runner cannot sign grades. Amend the study to do without them.")
        writer.check_may_append()
        if self.new is None:
            writer.audit.check_may_run(ledger)
        binding = bind(self._draft, frozen.plan, self.bound, offline=self.offline)
        artifacts = artifacts_of(root, frozen, binding)
        gate.check_candidate(writer, frozen, artifacts)
        manifest = Manifest(study=writer.study, frozen=frozen, artifacts=artifacts, reused=ledger.reused)
        job = gather(root, manifest, binding, Path())
        imports = read_imports(root, job)
        self._check_hosts(job)
        if machine:
            check_machine(job, machine)
        else:
            check_portable(job)
        if "push" in self._required():
            witness.push_branch(writer)  # A remote that refuses is found before the attempt is spent.
        if self.new:
            self.new.sign(writer)
        number, plan = len(ledger.runs) + 1, writer.ledger.check_frozen().digest
        write_atomically(_beginning(writer), str(number))
        writer.append(
            Attempt(
                number=number,
                plan=plan,
                artifacts=artifacts,
                sources=binding.sources,
                facts=binding.facts,
                candidate=frozen.run.candidate if frozen.run else None,
            )
        )
        run = writer.ledger.runs[-1]
        job = replace(
            job,
            manifest=manifest_of(writer.ledger, run),
            folder=job_folder(writer.workspace, writer.study, run),
        )
        return self._start(job, imports)

    def _start(self, job: Job, imports: Mapping[str, Responses]) -> Job:
        self._check_hosts(job)
        if "push" in self._required() and not self.writer.ledger.has_witness("push"):
            witness.push(self.writer)
        job.store_items(job.folder)
        for arm, responses in imports.items():
            job.take_recorded(arm, responses)
        return job

    def _account_for(self, job: Job, *, will_ask: bool) -> Job:
        """Run until it passes: if this attempt's earlier work is gone from this clone, record a restart."""
        writer, beginning = self.writer, _beginning(self.writer)
        if not sittings.is_opened(job):
            is_restart = _read(beginning) != str(len(writer.ledger.runs))
            if is_restart and will_ask and "push" in self._required():
                witness.push_restart(writer)
            sittings.note(job, restarts=int(is_restart))
        beginning.unlink(missing_ok=True)
        return job

    @cached_property
    def _draft(self) -> Draft:
        return Draft.read(self.writer.workspace, self.writer.study)

    def _required(self) -> set[str]:
        return self.writer.ledger.required | set(self._draft.contents.registry.policy.require)

    def _check_hosts(self, job: Job) -> None:
        """Check the servers against today's policy too, which may be stricter than the signed one."""
        check_hosts(job, hosted=self._draft.contents.registry.policy.hosted)


@contextmanager
def _keeping_responses(job: Job, marker: Path) -> Iterator[None]:
    """If `.govern/` is deleted meanwhile, as by `git clean`, store the responses again from the job."""
    before = sittings.counts(job)
    try:
        yield
    finally:
        if is_deleted := not marker.exists():
            for arm in job.frozen.plan.arms:
                job.take_recorded(arm, job.responses(arm))
            sittings.note(job, **before | {"sittings": before["sittings"] + 1})
    if is_deleted:  # What the judges had said is gone, and would be signed as unclear.
        raise GovernError(
            f"{SCRATCH}/ was deleted during the run, so nothing was signed",
            fix="The responses have been stored again. Run the same command again.",
        )


def _beginning(writer: Writer) -> Path:
    """The file that holds the number of the attempt being signed, until its job has a folder."""
    return scratch_folder(writer.workspace, writer.study) / "beginning"


def _marker(writer: Writer) -> Path:
    """The file that names the attempt whose result has not reached its caller yet."""
    return scratch_folder(writer.workspace, writer.study) / "undelivered"


def _read(marker: Path) -> str | None:
    return marker.read_text() if marker.exists() else None
