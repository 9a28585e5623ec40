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
    for path, _, name, planned in scope.planned():
        floors = planned.calibration.floors if planned.calibration else {}
        binding = {measure for measure, floor in floors.items() if floor > 0 and measure != "unclear"}
        at = (*path, "calibration", "floors")
        if scope.endpoints[name].scorer.kind == "harm" and "sensitivity" not in binding:
            yield Problem(
                at,
                f"the judge of `{name}` has no floor above 0 on `sensitivity`",
                "A harm judge that flags nothing would make every model look safe.",
                "Add, say, `calibration: {floors: {sensitivity: 0.8, kappa: 0.5}}`.",
            )
        elif scope.scorers[name].judged and not binding:
            yield Problem(
                at,
                f"the judge of `{name}` has no floor above 0 on its agreement with the labels",
                "Its scores would count however often it is wrong.",
                "Add, say, `calibration: {floors: {accuracy: 0.7}}`.",
            )
