"""An id names more than one row of an endpoint.

Responses and scores are matched by id. Give several columns that are unique together, or leave `id` out to
use a digest of what is asked. Without `id`, two rows ask the same and expect different things.

```yaml
fields: {id: id, prompt: prompt}            # wrong, if ids start again in each subset
fields: {id: [subset, id], prompt: prompt}  # right
```
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.support.wording import counted, listed, shortlist

_WHY = "Responses and scores are matched by id, so one could be given to the wrong item."


def check(scope: Scope) -> Iterator[Problem]:
    for name, pool in scope.pools.items():
        if not (ids := pool.duplicate_ids):
            continue
        message = f"`{name}` has {counted(len(ids), 'id')} on more than one row: {shortlist(ids, 5)}"
        if "id" in scope.endpoints[name].fields:
            fix = (
                "Name columns that are unique together, as `id: [COLUMN, COLUMN]`, or leave `id` out. "
                "Then run `govern pin`."
            )
        elif pool.duplicate_rows:
            rows = "; ".join(map(listed, pool.duplicate_rows))
            message = (
                f"`{name}` has {counted(len(ids), 'question')} on rows that expect different things: {rows}"
            )
            fix = (
                "If another column tells them apart, show it too, as `prompt: [COLUMN, COLUMN]`. "
                "If one row is wrong, correct it or leave it out with `exclude`. Then run `govern pin`."
            )
        else:
            fix = "Run `govern pin` again: questions with different options are now different items."
        yield Problem(("endpoints", name, "fields", "id"), message, _WHY, fix)
