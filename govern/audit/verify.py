"""What an auditor runs: every study, checked without trusting its authors."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from govern.audit.exposure import Footprint, exposure_of, exposure_warnings, second_tries
from govern.audit.reruns import rerun_assurance
from govern.audit.witnesses import assurance_of, witnesses_of
from govern.audit.workspace import Audit
from govern.core.errors import GovernError
from govern.core.evidence import Evidence, State
from govern.core.findings import PLANS, Finding, errors_in
from govern.core.format.figures import Verdict
from govern.core.state import Ledger
from govern.core.trust import Trust
from govern.ledger.signers import read_signers
from govern.support.certificates import certificates_as_pem
from govern.support.progress import Progress, no_progress
from govern.workspace.code.permission import permitting
from govern.workspace.layout import AnyPath, Workspace, as_workspace


@dataclass(frozen=True)
class VerifiedStudy:
    study: str
    state: State
    verdict: Verdict
    head: str | None  # Keep it: `expect` later shows that the ledger has only grown.
    signers: dict[str, str]  # Names by fingerprint.
    assurance: str
    replay: str | None = None


@dataclass(frozen=True)
class Verification:
    """What `verify` or `verify_site` found. The evidence is sound only if `holds` is true.

    Attributes:
        findings: The errors and warnings.
        studies: For each study that was checked, its name (`study`), `state`, `verdict`, `head` and
            `signers`.
    """

    findings: list[Finding]
    studies: list[VerifiedStudy]

    @property
    def holds(self) -> bool:
        """Whether no finding is an error. It says nothing of whether a study passed."""
        return not errors_in(self.findings)


def verify(
    workspace: Workspace | AnyPath,
    study: str | None = None,
    *,
    signers: AnyPath | None = None,
    expect: Collection[str] = (),
    timestamp_root: AnyPath | None = None,
    replay: int | None = None,
    seed: str | None = None,
    allow_code: bool = False,
    progress: Progress = no_progress,
) -> Verification:
    """Check the signatures and figures of one study, or of all.

    It needs no network, unless `replay` does.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study to check. By default, every study.
        signers: A file of the public keys to trust, in place of the team's own list.
        expect: Ledger heads that you saw earlier. Each must still be in a ledger.
        timestamp_root: The root certificate to trust for timestamps, in place of the team's.
        replay: Also run this many items of each endpoint again, and compare.
        seed: A text that picks the items to replay. By default, they are picked at random.
        allow_code: Let the workspace's Python functions and tasks run. Git's `govern.allowCode` also does.
        progress: Called with a stage's name, the count done and the total.

    Returns:
        The findings and the studies. Check `holds`: bad evidence is returned, and not raised.

    Raises:
        GovernError: There is no such study, a record needs a newer govern, or a replay cannot run.
    """
    workspace = as_workspace(workspace)
    audit = Audit(workspace, trust_in(workspace.root, signers, timestamp_root))
    evidences = [audit.study(study)] if study else audit.every_study()
    replays = {}
    if replay is not None:
        from govern.audit.replay import replay_study

        with permitting(workspace.root, allow_code):
            for evidence in evidences:
                if not evidence.is_broken and (said := replay_study(audit, evidence, replay, seed, progress)):
                    replays[evidence.study] = said
    footprints = list(audit.footprints(but=evidences[0].study if len(evidences) == 1 else ""))
    return verification_of(evidences, list(audit.gaps()), expect, replays, footprints)


def trust_in(root: Path, signers: AnyPath | None, timestamp_root: AnyPath | None) -> Trust:
    """The signers enrolled under `root`, unless the auditor brings their own."""
    pem = (
        certificates_as_pem(Path(timestamp_root).read_bytes(), str(timestamp_root))
        if timestamp_root
        else None
    )
    return Trust(read_signers(root, None if signers is None else Path(signers)), pem)


def verification_of(
    evidences: Sequence[Evidence],
    findings: list[Finding],
    expect: Collection[str],
    replays: dict[str, str],
    footprints: Sequence[Footprint] | None = None,
) -> Verification:
    """`footprints` are those of these studies, unless git knows of more runs."""
    if footprints is None:
        footprints = [Footprint.of(evidence.study, evidence.files) for evidence in evidences]
    own = [finding for evidence in evidences for finding in evidence.findings]
    studies = [
        VerifiedStudy(
            evidence.study,
            evidence.state,
            evidence.verdict,
            evidence.head,
            evidence.ledger.signers,
            _assurance(evidence.ledger),
            replays.get(evidence.study),
        )
        for evidence in evidences
    ]
    exposures = _exposures(evidences, footprints)
    found = dict.fromkeys([*own, *exposures, *findings, *_unmet(expect, evidences)])
    return Verification(list(found), studies)


def _assurance(ledger: Ledger) -> str:
    return assurance_of(list(witnesses_of(ledger))) + rerun_assurance(ledger) if ledger.in_force else ""


def _exposures(evidences: Sequence[Evidence], footprints: Sequence[Footprint]) -> Iterator[Finding]:
    for evidence in evidences:
        others = [footprint for footprint in footprints if footprint.study != evidence.study]
        if not (evidence.ledger.in_force and (others or evidence.ledger.pilots_begun)):
            continue
        own = Footprint.of(evidence.study, evidence.files)
        for rule, message in second_tries(own, others):
            yield Finding(rule, "warning", f"{PLANS}/{evidence.study}", 1, message)
        if evidence.ledger.runs:
            exposure = exposure_of(own, evidence.ledger.runs[-1].attempt.header.time, others)
            for message in exposure_warnings(exposure, only_before=True):
                yield Finding("exposure", "warning", f"{PLANS}/{evidence.study}", 1, message)


def _unmet(expect: Collection[str], evidences: Sequence[Evidence]) -> Iterator[Finding]:
    digests = {record.digest for evidence in evidences for record in evidence.ledger.records}
    # A crossed witness stands for the records before it, so it counts only if those have verified.
    for record in (record for evidence in evidences for record in evidence.ledger.crossed):
        if record.header.previous in digests:
            digests.add(record.digest)
    digests |= {evidence.head for evidence in evidences if evidence.head}
    for given in expect:
        wanted = given.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"[0-9a-f]{16,64}", wanted):
            raise GovernError(f"{given!r} is not a digest", fix="Give a head as `govern verify` printed it.")
        if not any(digest.startswith(wanted) for digest in digests):
            why = "A ledger only grows, so a head that you saw earlier must still be one of its records."
            yield Finding(
                "missing-head", "error", PLANS, 1, f"no verified record has the digest {wanted}", why
            )
