"""The names of a ledger's folder and files."""

import re

from govern.core.errors import GovernError
from govern.core.findings import PLANS
from govern.core.format.base import NAME_PATTERN

RECORD_NAME = re.compile(r"(\d{4})-(pilot|freeze|amendment|attempt|result|witness|withdrawal)\.json")


def record_name(sequence: int, kind: str) -> str:
    return f"{sequence:04}-{kind}.json"


def signature_name(record: str) -> str:
    return f"{record}.sig"


def rows_name(record: str) -> str:
    return f"{record[:4]}-items.jsonl"


def ledger_folder(study: str) -> str:
    if not re.fullmatch(NAME_PATTERN, study):
        raise GovernError(
            f"{study!r} is not a study's name",
            fix=f"Give NAME for {PLANS}/NAME.yaml: letters, digits, dots, hyphens and underscores.",
        )
    return f"{PLANS}/{study}"
