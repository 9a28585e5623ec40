"""A job's account of itself: how often it was started, and what was lost in between.

A sitting is one start of the work. This account lies in files that the team can edit, so it shows an
accident or a casual cheat. Only an independent run stops a determined one.
"""

import secrets
from collections import Counter
from pathlib import Path

from govern.run.job import RECEIPTS, SITTINGS, Job
from govern.run.journal import Entry, Journal, receipt_of
from govern.support.errors import InputError

_COUNTS = ("sittings", "restarts", "lost_responses", "uncollected_jobs")  # Keys of the signed environment.


def note(job: Job, **entry: object) -> None:
    """Each entry has an id, so that it counts once when two copies of the job are merged."""
    job.journal(SITTINGS).add({"id": secrets.token_hex(8), **entry})


def begin_sitting(job: Job, machine: dict[str, str]) -> None:
    if not (receipts := job.journal(RECEIPTS)).path.exists():
        # Release 0.1 kept no receipts, and gave its sittings no id.
        if any({"id", "machine"} <= entry.keys() for entry in job.journal(SITTINGS).read()):
            note(job, lost_responses=1)
        receipts.replace([])
    note(job, machine=machine)


def is_opened(job: Job) -> bool:
    """Whether the job's folder is still the one that its attempt began with."""
    was_packed_by_0_1 = any("copy" not in entry for entry in packings(job).read())
    return job.journal(SITTINGS).path.exists() or was_packed_by_0_1


def packings(job: Job) -> Journal:
    """The folders that the workspace's copy of a job was packed into."""
    return Journal(job.folder / "packed.jsonl", job.digest)


def copies_in(job: Job) -> list[str]:
    """The ids of the packed copies whose work this folder holds."""
    return [entry["copy"] for entry in job.journal(SITTINGS).read() if "copy" in entry]


def counts(job: Job) -> dict[str, int]:
    entries = list(job.journal(SITTINGS).read())
    found = Counter(
        sittings=sum("machine" in entry for entry in entries),
        lost_responses=_lost_responses(job),
        uncollected_jobs=_uncollected_jobs(job, entries),
    )
    return {name: found[name] + sum(entry.get(name, 0) for entry in entries) for name in _COUNTS}


def _lost_responses(job: Job) -> int:
    """Second try: a line that was deleted and asked again has two receipts, and is there once."""
    owed = Counter((entry["journal"], entry["line"]) for entry in job.journal(RECEIPTS).read())
    for name in {name for name, _ in owed}:
        owed.subtract((name, receipt_of(entry)) for entry in job.journal(name).read())
    return (+owed).total()


def _uncollected_jobs(job: Job, entries: list[Entry]) -> int:
    """Best of many: a packed copy that was not collected, unless it can be seen that nobody worked on it."""
    folders = {entry["copy"]: Path(entry["folder"]) for entry in packings(job).read() if "copy" in entry}
    collected = copies_in(job)
    away = ((copy, job.at(folder)) for copy, folder in folders.items() if copy not in collected)
    return sum(not _is_untouched(theirs, copy, entries) for copy, theirs in away)


def _is_untouched(theirs: Job, copy: str, known: list[Entry]) -> bool:
    try:
        entries = list(theirs.journal(SITTINGS).read())
    except InputError:
        return False  # The folder holds another job now.
    return [entry.get("copy") for entry in entries if entry not in known] == [copy]
