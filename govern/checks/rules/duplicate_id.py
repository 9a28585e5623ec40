"""An id names more than one row of an endpoint.

Responses and scores are matched by id. Give several columns that are unique together, or leave `id` out to
use the prompt's digest.

```yaml
fields: {id: id, prompt: prompt}            # wrong, if ids start again in each subset
fields: {id: [subset, id], prompt: prompt}  # right
```
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.support.wording import counted, shortlist


def check(scope: Scope) -> Iterator[Problem]:
    for name, pool in scope.pools.items():
        if ids := pool.duplicate_ids:
            yield Problem(
                ("endpoints", name, "fields", "id"),
                f"`{name}` has {counted(len(ids), 'id')} on more than one row: {shortlist(ids, 5)}",
                "Responses and scores are matched by id, so one could be given to the wrong item.",
                "Name columns that are unique together, as `id: [COLUMN, COLUMN]`, then run `govern pin`.",
            )
