"""A model judge has no labelled examples, or a plan sets no floor on its agreement with them.

A judge that nobody measured can produce any score. A floor of 0 is no floor, and nor is a limit on `unclear`
alone. A `harm` judge needs one on `sensitivity`: a judge that flags nothing makes every model look safe.

```yaml
harmful-requests:
  items: 100
  calibration: {items: 300, floors: {kappa: 0.5, sensitivity: 0.8}}
```
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    for name, scorer in scope.scorers.items():
        if scorer.judged and scorer.endpoint.calibration is None:
            yield Problem(
                ("endpoints", name, "scorer"),
                f"the judge of `{name}` has no `calibration`",
                "Without labelled examples nobody can know how often the judge is right.",
                "Add `calibration` with `source`, `fields`, `positive` and `labelled_by`.",
            )
    yield from scope.unsound("judge-without-floor")
