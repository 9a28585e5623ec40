"""Doing a packed job as a second signer: once, and with no trust in the folder.

The work is kept on the runner's machine, outside the folder. The folder gets it only when it is signed.
"""

import json
import os
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from govern.core.analysis.settled import settled_before
from govern.core.digests import digest_text
from govern.core.errors import GovernError
from govern.core.findings import errors_in
from govern.core.format.records import IndependentRun, Result, SecondSigner
from govern.core.grades import graded_endpoints
from govern.core.independent import check_runner, signed_text
from govern.core.state import Ledger
from govern.core.trust import Signers, Trust
from govern.ledger.keys import SigningKey
from govern.ledger.signers import read_signers
from govern.ledger.verify import Verifier
from govern.report.protocol import protocol_of, wordings_of
from govern.report.wording import arm_words
from govern.run import packing, sittings
from govern.run.job import SITTINGS, Job, Machine, UnfinishedError
from govern.run.outcome import outcome_of
from govern.run.preflight import check_machine
from govern.run.prepare import manifest_of, read_imports
from govern.run.work import do_job, judge_what_can_be
from govern.support.files import digest_file, write_atomically
from govern.support.locks import exclusively
from govern.support.progress import Progress, no_progress
from govern.workspace.code.permission import permitting
from govern.workspace.layout import AnyPath

_CLAIM = "runner.json"  # In the runner's folder, and in the one copy of the job that was begun.
_PACK_AGAIN = "Ask the team to pack the job again into a new folder, with this release of govern."


def work(
    folder: AnyPath,
    *,
    key: str | Path | None = None,
    finish: bool = False,
    device: str | None = None,
    batch_size: int | None = None,
    scheduler: str | None = None,
    allow_code: bool = False,
    progress: Progress = no_progress,
    review: Callable[[list[str]], None] | None = None,
) -> str:
    """Do or resume a job that `pack` wrote. It needs no workspace, and no git.

    Args:
        folder: The job's folder.
        key: A second signer's SSH key file. With it, this is an independent run, which signs its outcome.
        finish: With `key`, sign now, and count the responses that the job lacks as missing.
        device: Where local models run: cuda, cuda:N, cuda:all, mps or cpu. By default, the best there is.
        batch_size: The most requests in flight at once. By default, the backend chooses.
        scheduler: The address of a Dask cluster that runs the local models.
        allow_code: Let the workspace's Python functions and tasks run. Git's `govern.allowCode` also does.
        progress: Called with a stage's name, the count done and the total.
        review: With `key`, called first with the lines that say what will run. If it raises, nothing runs.

    Returns:
        The name of the job's study.

    Raises:
        GovernError: The folder is not a whole job, or some calls failed. Call again to retry only those.
    """
    folder = Path(folder)
    machine = Machine(device, batch_size, scheduler)
    if key is None and finish:
        raise GovernError("--finish needs --key", fix="Or close the attempt with `govern run --finish`.")
    with permitting(folder, allow_code, is_job=True):
        if key is None:
            return packing.work(folder, machine, progress)
        return _work_independently(folder, key, machine, progress, review, finish=finish)


def _work_independently(
    folder: Path,
    key: str | Path,
    machine: Machine,
    progress: Progress,
    review: Callable[[list[str]], None] | None,
    *,
    finish: bool,
) -> str:
    if not str(key):  # An unset variable in a script must not fall back on another key.
        raise GovernError("--key is empty", fix="Name the second signer's SSH key.")
    signing, packed = SigningKey.find(folder, key), packing.unpack(folder)
    _check_no_links(folder)
    ledger = _verified(packed, signing)
    packed.check_code()
    packed.code.check_may_run()
    run = _Run(packed, packed.at(_home(ledger)), ledger, signing)
    with exclusively(folder / "lock", str(folder)), exclusively(run.own.folder / "lock", ledger.study):
        run.check_first_try()
        if not (run.own.folder / packing.SIGNED).exists():
            if review:
                review(list(_description(run)))
            run.do(machine, progress, finish=finish)
        packing.deliver(run.own, folder)
    return ledger.study


@dataclass(frozen=True)
class _Run:
    packed: Job  # In the folder that the team made.
    own: Job  # In the runner's own folder.
    ledger: Ledger
    key: SigningKey

    def check_first_try(self) -> None:
        """Best of many: refuse a second copy of the job, or a copy that holds somebody else's answers."""
        folder, claim = self.packed.folder, self.own.folder / _CLAIM
        attempt = f"attempt {len(self.ledger.runs)} of {self.ledger.study}"
        if claim.exists():
            done = "signed" if (self.own.folder / packing.SIGNED).exists() else "begun"
            earlier = json.loads(claim.read_bytes())
            if earlier["attempt"] != self.packed.manifest.attempt:
                raise GovernError(
                    f"this machine has {done} another {attempt}, which this job's ledger leaves out",
                    fix=f"The ledger has been rewritten. Ask the team why it lacks {earlier['attempt']}.",
                )
            if not (folder / _CLAIM).is_file() or (folder / _CLAIM).read_bytes() != claim.read_bytes():
                raise GovernError(
                    f"this machine has already {done} {attempt}, in {earlier['folder']}",
                    fix=f"Use that folder. If it is lost, copy {claim} into this one, to get the same run.",
                )
        self._check_voids()
        imported = packing.imported_journals(self.packed)
        for path in packing.journals_in(folder):
            own = self.own.journal(path.stem).path
            if path.name in imported or path.stem == SITTINGS:
                continue  # Neither is read.
            if not own.exists() or digest_file(own) != digest_file(path):
                raise GovernError(
                    f"{path} holds work that is not this machine's own run of {attempt}",
                    fix="An independent run does the whole job, once. Ask the team where that came from.",
                )

    def _check_voids(self) -> None:
        """Run until it passes: a void is untrue if this machine has stored answers for that attempt."""
        voided = {one.attempt.digest for one in self.ledger.voided}
        for claim in sorted(self.own.folder.parent.glob(f"*/{_CLAIM}")):
            attempt = json.loads(claim.read_bytes())["attempt"]
            if attempt in voided and packing.holds_answers(claim.parent, self.packed):
                raise GovernError(
                    f"the ledger voids attempt {attempt}, but this machine has stored answers for it",
                    fix=f"Ask the team why they voided it. The answers are in {claim.parent}.",
                )

    def do(self, machine: Machine, progress: Progress, *, finish: bool) -> None:
        job, packed = self.own, self.packed.folder
        copies = {arm: packing.recorded_copy(packed, job, arm) for arm in job.frozen.plan.arms}
        imports = read_imports(packed, job, copies)
        if not (job.folder / _CLAIM).exists():
            if finish:
                raise GovernError("this machine has not begun this job", fix="Leave out --finish.")
            check_machine(job, machine)
            self._claim()
        elif not sittings.is_opened(job):
            sittings.note(job, restarts=1)
        for arm, responses in imports.items():
            job.take_recorded(arm, responses)
        attempt = self.ledger.runs[-1].attempt
        try:
            (judge_what_can_be if finish else do_job)(job, machine, progress)
            outcome, rows = outcome_of(job, settled_before(attempt.body, job.frozen, self.ledger.runs))
        except UnfinishedError as error:
            error.fix = "Run the same command again to retry only the rest, or add --finish to sign as it is."
            raise
        signature = self.key.sign(signed_text(attempt.digest, outcome)).decode()
        signed = IndependentRun(key=self.key.fingerprint, signature=signature)
        result = Result(attempt=attempt.digest, outcome=outcome, independent=signed)
        packing.store_signed(job.folder, result, rows)

    def _claim(self) -> None:
        self.own.journal(SITTINGS).replace([])
        claim = {
            "study": self.ledger.study,
            "attempt": self.packed.manifest.attempt,
            "folder": str(self.packed.folder.resolve()),
            "items": _items_of(self.packed),
            "token": secrets.token_hex(16),
        }
        for folder in (self.packed.folder, self.own.folder):  # After a kill between them, nothing has begun.
            write_atomically(folder / _CLAIM, json.dumps(claim, indent=1))


def _check_no_links(folder: Path) -> None:
    """Writing through a link that the team made would change a file of the runner's."""
    for path in (*folder.iterdir(), *folder.glob("journals/*")):
        if path.is_symlink() and path != folder / "models":
            raise GovernError(f"{path} is a link, which a packed job never holds", fix=_PACK_AGAIN)


def _verified(job: Job, key: SigningKey) -> Ledger:
    """The job's ledger, provided that its open attempt signed this job and will accept this runner.

    The folder's list of signers need not be trusted. The runner signs the attempt's digest, which covers
    every record before it, and counts only in the ledger that holds that attempt.
    """
    root, study = job.folder / packing.EVIDENCE, job.manifest.study
    signers = read_signers(root)
    evidence = Verifier.under(root, Trust(signers)).evidence(study)
    ledger, errors = evidence.ledger, errors_in(evidence.findings)
    if errors or evidence.state != "unfinished":
        problem = errors[0].message if errors else "it holds no unfinished attempt"
        raise GovernError(f"the ledger in {job.folder} does not verify: {problem}", fix=_PACK_AGAIN)
    if manifest_of(ledger, ledger.runs[-1]).encode() != job.manifest.encode():
        raise GovernError(f"the job in {job.folder} is not what the attempt signed", fix=_PACK_AGAIN)
    if graded_endpoints(job.frozen):
        fix = "Leave out --key. The team signs the result when the grades are in."
        raise GovernError(f"people grade {study}, so an independent run could not sign its rows", fix=fix)
    check_runner(ledger, _enrolled(key.fingerprint, signers))
    return ledger


def _enrolled(key: str, signers: Signers) -> SecondSigner:
    for line in signers.allowed:
        if line.fingerprint == key and line.is_valid(datetime.now(UTC)) and key not in signers.revoked:
            return SecondSigner(key, line.name, signers.names_of(key))
    raise GovernError(
        f"your key, {key}, is not an allowed signer of this job, so its signature would not count",
        fix="Have the team enrol it with `govern init --key FILE.pub`, and pack the job again.",
    )


def _home(ledger: Ledger) -> Path:
    """The runner's own folder for this attempt. Its name stays the same if the attempt is signed anew."""
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    state = state if state.is_absolute() else Path.home() / ".local" / "state"
    number = len(ledger.runs) + len(ledger.voided)
    return state / "govern" / "independent" / f"{ledger.declarations[0].digest[:32]}-{number}"


def _items_of(job: Job) -> list[str]:
    return [digest_text(" ".join(sorted(task.items.prompts))) for task in job.frozen.tasks.values()]


def _description(run: _Run) -> Iterator[str]:
    job, attempt = run.packed, run.ledger.runs[-1].attempt
    frozen, plan = job.frozen, job.frozen.plan
    yield f"{run.ledger.study}: {plan.title}"
    yield f"attempt {attempt.body.number} of {plan.attempts}, {attempt.digest}"
    yield f"signed by {attempt.header.key}, which the folder calls {attempt.signer}"
    for name, artifact in job.manifest.artifacts.items():
        yield f"arm {name}: {arm_words(artifact.arm, attempt.body.sources | frozen.sources)}"
    yield from protocol_of(frozen)
    yield from wordings_of(frozen)
    if frozen.code_files:
        yield f"it runs the team's code, in {job.code.root}: {', '.join(frozen.code_files)}"
    for name in (frozen.endpoints[task].source for task in frozen.harness_tasks):
        source, facts = frozen.sources[name], frozen.facts[name].task
        yield f"it runs the {source.harness} task {source.task}, with the team's files in {job.code.root}"
        if facts and facts.decoding:
            yield f"that task replaces the plan's decoding with {json.dumps(facts.decoding.as_json())}"
    items = set(_items_of(job))
    for claim in sorted(run.own.folder.parent.glob(f"*/{_CLAIM}")):
        other = json.loads(claim.read_bytes())
        is_alike = other["study"] == run.ledger.study or items.intersection(other["items"])
        if is_alike and other["attempt"] != attempt.digest:
            yield f"This machine ran this study or these items before: {other['study']}, {other['attempt']}"
