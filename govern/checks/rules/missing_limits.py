"""An endpoint does not say what its number fails to establish.

Every report prints `limits` beside the figure, for the reader who would take it to mean more.

```yaml
limits: Checks the form of an answer. A wrong answer in the right form passes.
```
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    for name, endpoint in scope.endpoints.items():
        if not (endpoint.limits or "").strip():
            yield Problem(
                ("endpoints", name, "limits"),
                f"`{name}` has no `limits`",
                "Readers take a number to show more than it does, unless they are told.",
                "Add `limits:` with a sentence on what a good score here would not establish.",
            )
