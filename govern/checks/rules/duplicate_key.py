"""A key is given twice in one mapping, a name in two registry files, or an id on two rules of a plan.

Most YAML readers keep the last of two keys, while a person stops at the first.

```yaml
{id: accurate, at_least: 0.9, at_least: 0.5}  # wrong
{id: accurate, at_least: 0.9}                 # right
```
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    # Repeated keys are found while the files are read.
    return scope.unsound("duplicate-key")
