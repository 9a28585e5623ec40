"""A job as a folder that can be carried to another machine, and back."""

import json
import shutil
from pathlib import Path

from pydantic import ValidationError

from govern.core.digests import digest_bytes
from govern.core.errors import GovernError
from govern.run.job import Job, Machine, Manifest
from govern.run.journal import Journal
from govern.run.work import UnfinishedError, do_job
from govern.sources.fetch import file_changes, model_files
from govern.support.errors import InputError
from govern.support.files import digest_file, write_atomically
from govern.support.locks import exclusively
from govern.support.progress import Progress, no_progress

_MANIFEST, _SEAL, _IGNORE = "job.json", "done.json", ".gitignore"
_PACKED = "packed.jsonl"  # In the workspace's copy of a job: the folders that it was packed into.
_IGNORE_ALL = "# A govern job: prompts and responses, which git must not track.\n*\n"


def check_destination(folder: Path, attempt: str | None) -> None:
    """A job goes into an empty folder, or over an earlier copy of itself."""
    if (folder / _MANIFEST).exists():
        is_free = attempt is not None and _read_manifest(folder).attempt == attempt
    else:
        is_begun = (folder / _IGNORE).is_file() and (folder / _IGNORE).read_text() == _IGNORE_ALL
        is_free = is_begun or not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_free:
        raise GovernError(f"{folder} is not empty", fix="Give --pack a new folder.")
    write_atomically(folder / _IGNORE, _IGNORE_ALL)


def check_none_uncollected(job: Job, besides: Path | None = None) -> None:
    """Second try: asking again, or closing the attempt, would drop answers that a packed folder holds."""
    for entry in Journal(job.folder / _PACKED, job.digest).read():
        folder = Path(entry["folder"])
        if besides is not None and folder == besides.resolve():
            return  # Folders that were packed later come second.
        if _holds_new_answers(job, folder):
            raise GovernError(
                f"{folder} holds answers of this attempt that have not been collected",
                fix=f"govern run {job.manifest.study} --collect {folder}",
            )


def pack(job: Job, folder: Path) -> None:
    """Write all that `work` needs. Answers that the folder already holds are kept."""
    job.store_items(folder)
    for name, files in job.manifest.model_files().items():
        for file in files:
            (copy := folder / "models" / name / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(job.models[name] / file, copy)
    for journal in _journals(job.folder):
        if not (copy := folder / "journals" / journal.name).exists():
            write_atomically(copy, journal.read_bytes())
    write_atomically(folder / _MANIFEST, job.manifest.encode())
    Journal(job.folder / _PACKED, job.digest).add({"folder": str(folder.resolve())})


def work(
    folder: Path,
    *,
    device: str | None = None,
    batch_size: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> str:
    """Do or resume a packed job, with no key, git or network. Returns the name of its study."""
    job = _unpack(folder)
    job.check_code()
    with exclusively(folder / "lock", str(folder)):
        (folder / _SEAL).unlink(missing_ok=True)
        try:
            do_job(job, Machine(device, batch_size, scheduler), progress)
        except UnfinishedError as error:
            _seal(folder)
            error.fix += f" --collect {folder}"
            raise
        _seal(folder)
    return job.manifest.study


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
    recorded = {
        job.response_journal(name).path.name for name, arm in job.frozen.plan.arms.items() if arm.recorded
    }
    for path in _journals(folder):
        if path.name not in recorded:  # Those were read again from the files that the attempt signed.
            # Answers made here count first: a second copy of the job is no second try.
            own, theirs = job.journal(path.stem), list(Journal(path, job.digest).read())
            kept = [entry for entry in own.read() if path.stem != "sittings" or entry not in theirs]
            own.replace([*theirs, *kept])


def _holds_new_answers(job: Job, folder: Path) -> bool:
    try:
        if _read_manifest(folder).attempt != job.manifest.attempt:
            return False
    except InputError:
        return False  # It has been carried away.
    # Fresh views, since a job keeps the responses that it has read, and collecting changes them.
    own, theirs = (Job(place, job.manifest, job.materials, {}) for place in (job.folder, folder))
    return any(theirs.responses(arm).keys() - own.responses(arm).keys() for arm in job.frozen.plan.arms)


def _unpack(folder: Path) -> Job:
    manifest = _read_manifest(folder)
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


def _journals(folder: Path) -> list[Path]:
    return sorted((folder / "journals").glob("*.jsonl"))


def _seal_text(folder: Path) -> str:
    return json.dumps({path.name: digest_file(path) for path in _journals(folder)}, indent=1)


def _seal(folder: Path) -> None:
    write_atomically(folder / _SEAL, _seal_text(folder))
