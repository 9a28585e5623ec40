"""What a rule yields."""

from typing import NamedTuple

from govern.core.findings import Severity
from govern.workspace.contents import Location
from govern.workspace.yaml_file import KeyPath


class Problem(NamedTuple):
    """A finding whose place is still a path of keys, such as ("sources", NAME, "licence")."""

    at: KeyPath | Location
    message: str
    why: str
    fix: str
    severity: Severity = "error"
    at_key: bool = False
