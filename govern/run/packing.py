"""A job as a folder that can be carried to another machine, and back."""

import json
import secrets
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from govern.core.digests import digest_bytes
from govern.core.errors import GovernError
from govern.core.format.names import ledger_folder
from govern.core.format.records import Result
from govern.core.format.registry import INDEPENDENT_RUN
from govern.harnesses.read import recorded_files
from govern.ledger.files import read_files
from govern.run import sittings
from govern.run.harness import LOGS
from govern.run.job import CODE, RECEIPTS, SITTINGS, Job, Machine, UnfinishedError
from govern.run.journal import Entry, Journal, has_entries, receipt_of
from govern.run.manifest import Manifest
from govern.run.work import do_job
from govern.sources.fetch import file_changes, model_files
from govern.support.errors import InputError
from govern.support.files import digest_file, partial_of, write_atomically
from govern.support.locks import exclusively
from govern.support.progress import Progress
from govern.workspace.layout import ALLOWED_SIGNERS, REVOKED_SIGNERS

_MANIFEST, _SEAL, _IGNORE = "job.json", "done.json", ".gitignore"
EVIDENCE = "evidence"  # The ledger and its signers, by which a second signer checks the job.
_SIGNERS = (ALLOWED_SIGNERS, REVOKED_SIGNERS)
SIGNED = "signed.json"  # The result of an independent run.
_IGNORE_ALL = "# A govern job: prompts and responses, which git must not track.\n*\n"


def check_destination(folder: Path, attempt: str | None) -> None:
    """A job goes into an empty folder, or over an earlier copy of itself."""
    if (folder / _MANIFEST).exists():
        is_free = attempt is not None and _read_manifest(folder).attempt == attempt
    else:
        is_begun = (folder / _IGNORE).is_file() and (folder / _IGNORE).read_text() == _IGNORE_ALL
        is_empty = folder.is_dir() and set(folder.iterdir()) <= {partial_of(folder / _IGNORE)}
        is_free = is_begun or is_empty or not folder.exists()
    if not is_free:
        raise GovernError(f"{folder} is not empty", fix="Give --pack a new folder.")
    write_atomically(folder / _IGNORE, _IGNORE_ALL)


def check_none_uncollected(job: Job, besides: Path | None = None) -> None:
    """Second try: asking again, or closing the attempt, would drop answers that a packed folder holds."""
    for entry in sittings.packings(job).read():
        folder = Path(entry["folder"])
        if besides is not None and folder == besides.resolve():
            return  # Folders that were packed later come second.
        if _holds_new_answers(job, folder):
            raise GovernError(
                f"{folder} holds answers of this attempt that have not been collected",
                fix=f"govern run {job.manifest.study} --collect {folder}",
            )


def pack(job: Job, folder: Path, root: Path) -> None:
    """Write all that `work` needs, from the workspace at `root`. Answers in the folder are kept."""
    _copy_evidence(job, folder, root)
    packed = job.at(folder)
    known = sittings.copies_in(packed)
    job.store_items(folder)
    for name, files in job.manifest.model_files().items():
        for file in files:
            (copy := folder / "models" / name / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(job.models[name] / file, copy)
    for path, data in job.code.files.items():
        write_atomically(folder / CODE / path, data)
    if not all(arm.recorded for arm in job.frozen.plan.arms.values()):
        for task in job.frozen.harness_tasks:
            job.code.harness(task).copy_to(folder / CODE)
    for journal in journals_in(job.folder):
        if not (copy := folder / "journals" / journal.name).exists():
            write_atomically(copy, journal.read_bytes())
    id_ = known[-1] if known else secrets.token_hex(8)
    if not known and not (folder / _SEAL).exists():
        sittings.note(packed, copy=id_)
    write_atomically(folder / _MANIFEST, job.manifest.encode())
    # A job that release 0.1 packed and finished is sealed with no id.
    mark = {"copy": id_} if sittings.copies_in(packed) else {}
    sittings.packings(job).add({"folder": str(folder.resolve()), **mark})


def work(folder: Path, machine: Machine, progress: Progress) -> str:
    """Do or resume a packed job with no key. Returns the name of its study."""
    job = unpack(folder)
    if (folder / SIGNED).exists() or INDEPENDENT_RUN in job.frozen.policy.require:
        raise GovernError(
            f"the job in {folder} is for an independent run",
            fix=f"Have a second signer run: govern work {folder} --key FILE",
        )
    job.check_code()
    job.code.check_may_run()
    with exclusively(folder / "lock", str(folder)):
        (folder / _SEAL).unlink(missing_ok=True)
        try:
            do_job(job, machine, progress)
        except UnfinishedError as error:
            _seal(folder)
            error.fix += f" --collect {folder}"
            raise
        _seal(folder)
    return job.manifest.study


def store_signed(folder: Path, result: Result, rows: Sequence[bytes]) -> None:
    for part, data in enumerate(rows, 1):
        write_atomically(folder / f"rows-{part}.jsonl", data)
    write_atomically(folder / SIGNED, result.model_dump_json())


def read_signed(folder: Path) -> tuple[Result, list[bytes]]:
    with suppress(OSError, ValidationError):
        result = Result.model_validate_json((folder / SIGNED).read_bytes())
        parts = range(1, len(result.outcome.more_rows) + 2)
        if result.independent:
            return result, [(folder / f"rows-{part}.jsonl").read_bytes() for part in parts]
    fix = "Copy the folder again, and use the same release of govern as the runner."
    raise InputError(str(folder), None, "its signed outcome is damaged", fix=fix)


def deliver(job: Job, folder: Path) -> None:
    """Put an independent run's answers and signed result into the packed folder."""
    for journal in journals_in(job.folder):
        if journal.stem != SITTINGS:
            write_atomically(folder / "journals" / journal.name, journal.read_bytes())
    store_signed(folder, *read_signed(job.folder))
    _seal(folder)


def collect(job: Job, folder: Path, *, finish: bool) -> None:
    """Take a packed job's answers into the workspace's copy of it."""
    manifest = _read_manifest(folder)
    if manifest.attempt != job.manifest.attempt:
        raise GovernError(
            f"{folder} is a job of another attempt (of {manifest.study}), not of the one that is unfinished",
            fix=f"Collect the folder that `govern run {job.manifest.study} --pack` wrote last.",
        )
    if digest_bytes(manifest.encode()) != job.digest:
        raise GovernError(f"{folder / _MANIFEST} is not what the attempt signed", fix="Pack the job again.")
    if not (folder / _SEAL).exists() and not finish:
        raise GovernError(f"the job in {folder} has not been finished", fix=f"govern work {folder}")
    if (folder / _SEAL).exists() and (folder / _SEAL).read_text(errors="replace") != _seal_text(folder):
        raise GovernError(
            f"the answers in {folder} have changed since `govern work` wrote them",
            fix="Copy the folder again.",
        )
    check_none_uncollected(job, folder)
    if (folder / SIGNED).exists():
        _check_not_begun_here(job, folder)
    if (folder / LOGS).is_dir():
        shutil.copytree(folder / LOGS, job.folder / LOGS / "collected", symlinks=True, dirs_exist_ok=True)
    recorded = imported_journals(job)
    # Receipts go last, so that a kill leaves none without its line.
    for path in sorted(journals_in(folder), key=lambda path: path.stem == RECEIPTS):
        if path.name not in recorded:  # Those were read again from the files that the attempt signed.
            own, theirs = job.journal(path.stem), list(Journal(path, job.digest).read())
            if path.stem in (SITTINGS, RECEIPTS):
                shared = set(map(receipt_of, theirs))
                own.replace([*theirs, *(entry for entry in own.read() if receipt_of(entry) not in shared)])
            else:  # Answers made here count first: a second copy of the job is no second try.
                own.replace([*_not_yet_here(own, theirs, job, folder), *own.read()])


def _not_yet_here(own: Journal, theirs: list[Entry], job: Job, folder: Path) -> Iterator[Entry]:
    """An equal line that was asked for in both places has two receipts, so it must be stored twice."""
    shared = set(map(receipt_of, job.at(folder).journal(RECEIPTS).read()))
    receipts = (one for one in job.journal(RECEIPTS).read() if receipt_of(one) not in shared)
    held = Counter(map(receipt_of, own.read()))
    held.subtract(one["line"] for one in receipts if one["journal"] == own.path.stem)
    for entry in theirs:
        held[line := receipt_of(entry)] -= 1
        if held[line] < 0:
            yield entry


def imported_journals(job: Job) -> set[str]:
    arms = job.frozen.plan.arms
    return {job.response_journal(name).path.name for name, arm in arms.items() if arm.recorded}


def holds_answers(folder: Path, job: Job) -> bool:
    """Whether a job's folder shows that an arm or a judge has answered, even if that line is gone now."""
    unasked = {*imported_journals(job), f"{SITTINGS}.jsonl"}
    asked = (path for path in journals_in(folder) if path.name not in unasked)
    return any(has_entries(path) for path in asked)


def _check_not_begun_here(job: Job, folder: Path) -> None:
    own, theirs = job.at(job.folder), job.at(folder)
    for name, arm in job.frozen.plan.arms.items():
        if not arm.recorded and any(
            theirs.responses(name).get(k) != v for k, v in own.responses(name).items()
        ):
            raise GovernError(
                "this attempt has also been run here, so the independent run would be a second try",
                fix=f"Finish it here: govern run {job.manifest.study}",
            )


def _copy_evidence(job: Job, folder: Path, root: Path) -> None:
    study = job.manifest.study
    run = job.frozen.run  # A run verifies only with its gate and the runs before it.
    studies = {study, run.gate, *run.after} if run else {study}
    files = {
        f"{ledger_folder(one)}/{name}": data
        for one in studies
        for name, data in read_files(root, one).items()
    }
    files |= {name: (root / name).read_bytes() for name in _SIGNERS if (root / name).is_file()}
    shutil.rmtree(folder / EVIDENCE, ignore_errors=True)
    for name, data in files.items():
        write_atomically(folder / EVIDENCE / name, data, sync=False)
    for name, arm in job.frozen.plan.arms.items():
        source = root / str(arm.recorded)
        for file in recorded_files(source) if arm.recorded else ():
            copy = recorded_copy(folder, job, name) / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def recorded_copy(folder: Path, job: Job, arm: str) -> Path:
    """Where a packed job keeps a recorded arm's file or folder, whose own path may leave the workspace."""
    name = Path(str(job.frozen.plan.arms[arm].recorded)).name
    return folder / "recorded" / job.response_journal(arm).path.stem / (name if name != ".." else "")


def _holds_new_answers(job: Job, folder: Path) -> bool:
    try:
        if _read_manifest(folder).attempt != job.manifest.attempt:
            return False
    except InputError:
        return False  # It has been carried away.
    # Fresh views, since a job keeps the responses that it has read, and collecting changes them.
    own, theirs = job.at(job.folder), job.at(folder)
    return any(theirs.responses(arm).keys() - own.responses(arm).keys() for arm in job.frozen.plan.arms)


def unpack(folder: Path) -> Job:
    manifest, folder = _read_manifest(folder), folder.absolute()  # A harness changes the current folder.
    models = {name: folder / "models" / name for name in manifest.model_files()}
    for name, files in manifest.model_files().items():
        if changes := file_changes(files, model_files(models[name])):
            message = f"model '{name}' is not what the attempt signed: {'; '.join(changes)}"
            raise GovernError(message, fix="Copy the job's folder again.")
    return Job.stored(folder, manifest, models)


def _read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / _MANIFEST).read_bytes())
    except (OSError, ValidationError):
        fix = "Name a folder that `govern run STUDY --pack` wrote, and use the same release of govern."
        raise InputError(str(folder), None, "is not a govern job, or is damaged", fix=fix) from None


def journals_in(folder: Path) -> list[Path]:
    return sorted((folder / "journals").glob("*.jsonl"))


def _seal_text(folder: Path) -> str:
    return json.dumps({path.name: digest_file(path) for path in journals_in(folder)}, indent=1)


def _seal(folder: Path) -> None:
    write_atomically(folder / _SEAL, _seal_text(folder))
