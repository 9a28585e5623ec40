"""Runs the core's verification with this machine's clock."""

from collections.abc import Mapping
from datetime import UTC, datetime

from govern.core.errors import ledger_finding
from govern.core.evidence import Evidence
from govern.core.findings import PLANS, errors_in
from govern.core.trust import Trust
from govern.core.verify import verify_ledger
from govern.ledger.files import lfs_digest
from govern.support.memory import without_collection


def verify_now(study: str, files: Mapping[str, bytes], trust: Trust) -> Evidence:
    with without_collection():
        evidence = verify_ledger(study, files, trust, datetime.now(UTC))
    # The core says that the file was changed, which is true and does not help.
    if errors_in(evidence.findings) and (pointers := [name for name in files if lfs_digest(files[name])]):
        message = "this is a Git LFS pointer, and not the file that was signed"
        fix = (
            "Install Git LFS and run `git lfs pull`. To keep ledgers in git itself, then run `govern init` "
            f"and `git add --renormalize {PLANS}`, and commit."
        )
        others = [finding for finding in evidence.findings if finding.severity != "error"]
        evidence.findings = [ledger_finding("lfs-pointer", study, pointers[0], message, fix=fix), *others]
    return evidence
