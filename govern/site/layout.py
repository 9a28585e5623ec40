"""Where things are, in the workspace and in a built site."""

import re
from pathlib import Path

from govern.workspace.layout import ALLOWED_SIGNERS, REVOKED_SIGNERS

PAGES = "site"
MKDOCS = "mkdocs.yml"
DEFAULT_CONFIG = Path(__file__).with_name("templates") / MKDOCS
DEFAULT_OUT = "build/site"

STUDIES = "studies"
EVIDENCE = "evidence"
LISTING = f"{EVIDENCE}/listing.json"
SIGNERS = f"{EVIDENCE}/{ALLOWED_SIGNERS}"
REVOKED = f"{EVIDENCE}/{REVOKED_SIGNERS}"

_STUDY_FILE = re.compile(rf"{STUDIES}/[^/]+/(index\.html?|\d{{4}}-[^/]*)")


def study_folder(study: str) -> str:
    """Its page and its ledger lie side by side."""
    return f"{STUDIES}/{study}"


def is_reserved(path: str) -> bool:
    """Whether a reader would take this file of a built site for a study's page or record."""
    return bool(_STUDY_FILE.fullmatch(path)) or path in (LISTING, SIGNERS, REVOKED)
