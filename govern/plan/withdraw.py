"""Ending a study that will never pass."""

from pathlib import Path

from govern.core.chain import digest_of_others
from govern.core.digests import digest_bytes
from govern.core.errors import GovernError
from govern.core.format.names import RECORD_NAME, record_name
from govern.core.format.records import Withdrawal
from govern.plan.freeze import check_reason
from govern.plan.writer import Appended, writing
from govern.workspace.layout import Workspace, plan_file


def withdraw(workspace: Workspace, study: str, reason: str, *, key: str | Path | None = None) -> Appended:
    """Sign a withdrawal. On a broken, forked or deleted ledger it also acknowledges that."""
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
        sequence = 1 + max((int(name[:4]) for name in files), default=0)
        last = max(filter(RECORD_NAME.fullmatch, files), default=None)
        body = Withdrawal(
            reason=reason, acknowledges=digest_of_others(files, record_name(sequence, "withdrawal"))
        )
        return writer.write(*writer.sign(body, sequence, digest_bytes(files[last]) if last else None))
