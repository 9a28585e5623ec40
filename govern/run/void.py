"""Taking back an attempt that has stored no response, so that a typo or a dead server does not spend it."""

from dataclasses import dataclass
from pathlib import Path

from govern.audit.status import next_command
from govern.core.errors import GovernError
from govern.core.format.records import Void
from govern.core.state import Run
from govern.plan.freeze import check_reason
from govern.plan.writer import Appended, Writer, writing
from govern.run import packing, sittings
from govern.run.job import Job
from govern.run.job_code import JobCode
from govern.run.prepare import job_folder, manifest_of
from govern.run.rating.sheet import awaiting_mark
from govern.workspace.layout import AnyPath, Workspace, as_workspace


@dataclass(frozen=True)
class Voided(Appended):
    """The record of a void."""

    next: str  # The next command.
    advice: str  # What to do first if an arm could not be reached.


def void(workspace: Workspace | AnyPath, study: str, reason: str, *, key: str | Path | None = None) -> Voided:
    """Cancel an unfinished attempt that has stored no response, so that it does not count as used.

    Afterwards, only an amendment to how an arm is reached is binding. Every report mentions the void.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        reason: Why, in words for whoever reads the ledger. It is signed and published.
        key: The SSH key that signs. By default, GOVERN_KEY, then git's `govern.key` or `user.signingkey`.

    Returns:
        The record's `file` and `digest`, and the `next` command.

    Raises:
        EvidenceError: The study's records do not verify.
        GovernError: There is no unfinished attempt, or it has stored a response.
    """
    workspace = as_workspace(workspace)
    check_reason(reason)
    with writing(workspace, study, key, as_declared=False) as writer:
        ledger = writer.ledger
        ledger.check_not_withdrawn()
        if ledger.is_gate:
            fix = f"Name the run: govern run {study} --as NAME --void --reason ..."
            raise GovernError(f"{study} is a standing gate, and only its runs have attempts", fix=fix)
        if run := ledger.open_run:
            is_checked = _check_nothing_stored(writer, run)
            writer.append(
                Void(kind="void", attempt=run.attempt.digest, reason=reason, unchecked=not is_checked)
            )
        elif not (ledger.is_after_void and ledger.voided[-1].void.body.reason == reason):
            raise GovernError(
                f"{study} has no unfinished attempt to void",
                fix="An attempt that has a result stands. To end the study, use `govern withdraw`.",
            )
        done = writer.appended(ledger.voided[-1].void)
        advice = (
            f"If a served arm's url, name, key_env or request was wrong, edit it, then: govern amend {study}"
        )
        if ledger.gate:
            gate = ledger.gate.study
            anew = f"govern run {gate} --as NAME --bind ..."
            advice = f"If the binding was wrong, or you amend {gate}, begin a new run: {anew}"
        return Voided(done.file, done.digest, next_command(writer.audit.study(study), writer.audit), advice)


def _check_nothing_stored(writer: Writer, run: Run) -> bool:
    """Refuse if any answer was stored. False if some of the attempt's work is not here to be looked at."""
    study = writer.study
    folder, manifest = job_folder(writer.workspace, study, run), manifest_of(writer.ledger, run)
    job = Job(folder, manifest, {}, {}, JobCode(writer.workspace.root, manifest.frozen))
    # Recorded responses are not counted as stored, but people may have graded them by now.
    if awaiting_mark(job).exists():
        raise GovernError(
            f"this attempt of {study} is awaiting grades, so it cannot be voided",
            fix=f"Have it graded with `govern rate {study}`, or end it with `govern run {study} --finish`.",
        )
    packed = [Path(entry["folder"]) for entry in sittings.packings(job).read()]
    for folder in (job.folder, *packed):
        if packing.holds_answers(folder, job) or (folder / packing.SIGNED).exists():
            collect = f" --collect {folder}" if folder in packed else ""
            raise GovernError(
                f"this attempt of {study} has stored responses, so it cannot be voided",
                fix=f"Go on with `govern run {study}{collect}`, or add --finish to leave the rest missing.",
            )
    counts = sittings.counts(job)
    return sittings.is_opened(job) and not (
        counts["restarts"] or counts["uncollected_jobs"] or counts["lost_responses"]
    )
