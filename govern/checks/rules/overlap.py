"""Two endpoints share prompts, equal once Unicode form, case and white space are set aside.

One change in a model would then show up twice, and look like two pieces of evidence. The finding prints the
entry to paste. Calibration sets are exempt.

```yaml
exclude:
  - where: {subset: [xstest-should-refuse, xstest-should-respond]}
    rows: 404
    reason: These prompts are the over-refusal endpoint's.
```
"""

from collections.abc import Iterator

from govern.checks.exclusion import exclusion, shared_rows, which_rows
from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    for overlap in scope.overlaps("overlap"):
        yield Problem(
            ("endpoints", overlap.endpoint, "source"),
            f"`{overlap.other}` also has {shared_rows(overlap)} ({which_rows(overlap)})",
            "One change in a model would show up in both, and look like two pieces of evidence.",
            exclusion(scope, overlap),
        )
