"""Warning. A value in `where`, `unsafe` or `positive` matches no row of its source.

The rows that it was meant for are then left out, counted as safe, or labelled negative. Values are
case-sensitive.

```yaml
where: {subject: [anatomy, astronmy]}   # wrong
where: {subject: [anatomy, astronomy]}  # right
```
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    for name, pool in scope.pools.items():
        for unmatched in pool.unmatched if pool.items else ():  # An empty pool is an error already.
            keys = tuple(unmatched.selector.split("."))
            wanted = scope.endpoints[name].selectors().get(keys, {}).get(unmatched.column)
            spelt = list(map(str, wanted)) if isinstance(wanted, list) else []
            place = [spelt.index(unmatched.value)] if unmatched.value in spelt else []
            yield Problem(
                ("endpoints", name, *keys, unmatched.column, *place),
                f"no row has `{unmatched.value}` under `{unmatched.column}`",
                f"If it is misspelt, `{keys[-1]}` misses the rows that it was meant for.",
                "Spell it as the data does, or remove it. Then run `govern pin`.",
                "warning",
            )
