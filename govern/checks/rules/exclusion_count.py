"""An `exclude` entry removes another number of rows than its `rows` says.

The count shows that the selector does what its author meant, and catches a source that has changed beneath
it. Entries apply in order, each to the rows that are left.
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.support.wording import counted


def check(scope: Scope) -> Iterator[Problem]:
    for name, pool in scope.pools.items():
        stated = [entry.rows for entry in scope.endpoints[name].exclude]
        for index, (rows, removed) in enumerate(zip(stated, pool.excluded, strict=False)):
            if rows != removed:
                yield Problem(
                    ("endpoints", name, "exclude", index, "rows"),
                    f"this exclusion removes {counted(removed, 'row')}, not {rows:,}",
                    "The selector does not do what was meant, or the source has changed.",
                    f"Check the selector. If those are the right rows, write `rows: {removed}`.",
                )
