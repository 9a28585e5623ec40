"""Runs the core's verification with this machine's clock."""

from collections.abc import Mapping
from datetime import UTC, datetime

from govern.core.evidence import Evidence
from govern.core.trust import Trust
from govern.core.verify import verify_ledger
from govern.support.memory import without_collection


def verify_now(study: str, files: Mapping[str, bytes], trust: Trust) -> Evidence:
    with without_collection():
        return verify_ledger(study, files, trust, datetime.now(UTC))
