"""The Hub's licence names in SPDX form."""

from collections.abc import Iterable, Mapping
from typing import Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

_ALIASES = {"odc-by": "ODC-By-1.0", "odbl": "ODbL-1.0", "pddl": "PDDL-1.0", "c-uda": "C-UDA-1.0"}


def spdx(name: str) -> str:
    """The SPDX spelling, or the name itself where SPDX has none, as for `llama3.1`."""
    name = name.strip()
    try:
        return str(canonicalize_license_expression(_ALIASES.get(name.lower(), name)))
    except InvalidLicenseExpression:
        return name


def declared_licences(card: Mapping[str, Any], tags: Iterable[str]) -> list[str]:
    """From the card, or else the tags. `unknown` and a bare `other` are kept, for the validator to name."""
    given = card.get("license") or [
        tag.removeprefix("license:") for tag in tags if tag.startswith("license:")
    ]
    names = [str(name) for name in (given if isinstance(given, list) else [given])]
    other = str(card.get("license_name") or "other")
    return sorted({spdx(other if name == "other" else name) for name in names})
