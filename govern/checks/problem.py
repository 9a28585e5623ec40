"""What a rule yields."""

from typing import NamedTuple

from govern.spec.contents import Location
from govern.spec.yaml_file import KeyPath
from govern.support.findings import Severity


class Problem(NamedTuple):
    """A finding whose place is still a path of keys, such as ("sources", NAME, "licence")."""

    at: KeyPath | Location
    message: str
    why: str
    fix: str
    severity: Severity = "error"
    at_key: bool = False
