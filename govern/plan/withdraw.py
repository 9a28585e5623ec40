"""Ending a study that will never pass."""

from pathlib import Path

from govern.core.chain import digest_of_others
from govern.core.digests import digest_bytes
from govern.core.errors import GovernError
from govern.core.format.frozen import GateRun
from govern.core.format.names import RECORD_NAME, number_of, record_name
from govern.core.format.records import Withdrawal
from govern.core.gates.family import claim_in, may_be_gate
from govern.plan.freeze import check_reason
from govern.plan.writer import Appended, Writer, writing
from govern.workspace.layout import AnyPath, Workspace, as_workspace, plan_file


def withdraw(
    workspace: Workspace | AnyPath, study: str, reason: str, *, key: str | Path | None = None
) -> Appended:
    """End a study, so that it can never pass. Its records stay public.

    If its ledger is broken, forked or deleted, the withdrawal also acknowledges that.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        reason: Why, in words for whoever reads the ledger. It is signed and published.
        key: The SSH key that signs. By default, GOVERN_KEY, then git's `govern.key` or `user.signingkey`.

    Returns:
        The record's `file` and `digest`.

    Raises:
        GovernError: The study has nothing signed yet, or the record cannot be signed.
    """
    workspace = as_workspace(workspace)
    check_reason(reason)
    with writing(workspace, study, key, as_declared=False, broken=True) as writer:
        evidence, files = writer.evidence, writer.evidence.files
        if done := evidence.acknowledgement or (None if evidence.is_broken else writer.ledger.withdrawal):
            return writer.appended(done)
        if not evidence.is_broken:
            if not files:
                writer.check_may_append()  # Its records may be lost, or on another branch.
                raise GovernError(
                    f"{study} is a draft, with nothing signed", fix=f"Delete {plan_file(study)}."
                )
            return writer.append(Withdrawal(reason=reason))
        sequence = 1 + max(map(number_of, files), default=0)
        last = max(filter(RECORD_NAME.fullmatch, files), default=None)
        body = Withdrawal(
            reason=reason,
            acknowledges=digest_of_others(files, record_name(sequence, "withdrawal")),
            run=_lost_link(writer),
        )
        return writer.write(*writer.sign(body, sequence, digest_bytes(files[last]) if last else None))


def _lost_link(writer: Writer) -> GateRun | None:
    """What a lost first record said of its gate. It is signed again, since a site has no history."""
    audit, study = writer.audit, writer.study
    if audit.gates is None:
        return None
    link = audit.gates.claim_of_absent(study)
    if audit.gates.history.shallow and not (link or writer.ledger.records or claim_in(writer.evidence.files)):
        for gate in (one for one in audit.studies if study.startswith(f"{one}.")):
            if may_be_gate(audit.verifier.read(gate)):
                raise GovernError(
                    f"{study} has lost its first record, and a shallow clone cannot tell if it ran {gate}",
                    fix="Run `git fetch --unshallow`, then the same command again.",
                )
    return link
