"""A source says `private: true`, and `policy.private` is false.

An outsider cannot reproduce a result on private data or weights. Where the policy allows them, every report
says so.

```yaml
policy: {private: true}
```
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    for name, source in scope.sources.items():
        if source.private and scope.policy and not scope.policy.private:
            yield Problem(
                ("sources", name, "private"),
                f"`{name}` is private, which the policy does not allow",
                "An outsider could not reproduce a result that rests on it.",
                "Publish it and give its `licence`, or set `policy.private: true`.",
                scope.severity_for(name),
            )
