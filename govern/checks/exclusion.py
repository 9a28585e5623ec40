"""How the three overlap rules describe shared rows, and the entry that leaves them out."""

import json

from govern.spec.lock import Overlap
from govern.support.wording import counted, shortlist


def shared_rows(overlap: Overlap) -> str:
    """Such as "404 rows of `preference`"."""
    return f"{counted(len(overlap.ids), 'row')} of `{overlap.endpoint}`"


def which_rows(overlap: Overlap) -> str:
    if overlap.column:
        subsets = shortlist(f"{value} {rows:,}" for value, rows in overlap.subsets.items())
        return f"by `{overlap.column}`: {subsets}"
    others = f", matching {shortlist(overlap.other_ids, 5)}" if overlap.other_ids else ""
    return f"{shortlist(overlap.ids, 5)}{others}"


def exclusion(overlap: Overlap) -> str:
    """The fix, with the entry to paste."""
    if overlap.column:
        selects = f"where: {json.dumps({overlap.column: list(overlap.subsets)}, ensure_ascii=False)}"
    else:
        selects = f"overlapping: {json.dumps(overlap.other)}"
    return (
        f"Add this to the endpoint `{overlap.endpoint}`, then run `govern pin`:\n"
        f"  exclude:\n    - {selects}\n      rows: {len(overlap.ids)}\n"
        f"      reason: These rows are also in {overlap.other}."
    )
