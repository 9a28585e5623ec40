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
from govern.workspace.yaml_file import KeyPath


def check(scope: Scope) -> Iterator[Problem]:
    # Repeated keys are found while the files are read.
    seen: dict[tuple[str, str], KeyPath] = {}
    for path, study, _, rule, _ in scope.rules():
        first = seen.setdefault((study, rule.id), path)
        if first != path:
            yield Problem(
                (*path, "id"),
                f"the rule on line {scope.contents.locate(first).line} is also called `{rule.id}`",
                "Reports name each verdict by its rule's id.",
                "Rename one of the two.",
            )
