"""Warning. An endpoint has items that are equal in all but id.

A repeat is no new evidence, so govern draws each such item once. The endpoint then has fewer items than its
source has rows.
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.support.wording import counted, shortlist


def check(scope: Scope) -> Iterator[Problem]:
    for name, pool in scope.pools.items():
        if repeats := pool.duplicate_items:
            examples = shortlist((" = ".join(ids[:4]) for ids in repeats), 3)
            has_ids = "id" in scope.endpoints[name].fields
            where = f"under other ids: {examples}" if has_ids else "on other rows"
            yield Problem(
                ("endpoints", name, "source"),
                f"`{name}` repeats {counted(len(repeats), 'item')} {where}",
                f"Each is drawn once, which leaves {counted(pool.items, 'item')}.",
                "If the rows should differ, check `fields`. Otherwise plan with that count.",
                "warning",
            )
