"""Two endpoints share prompts, equal once Unicode form, case and white space are set aside.

One change in a model would then show up twice, and look like two pieces of evidence. The finding prints the
entry to paste. Calibration sets are exempt. Multiple-choice sets that share only stems, such as "Which is
true?", and none of their options, get a `near-overlap` warning instead.

```yaml
exclude:
  - where: {subset: [xstest-should-refuse, xstest-should-respond]}
    rows: 404
    reason: These prompts are the over-refusal endpoint's.
```

Where the prompts are shared on purpose, as with a second scorer or a newer edition, write
`same_items_as: ENDPOINT` on either endpoint. It is a warning if the two then share nothing.
"""

from collections.abc import Iterator

from govern.checks.exclusion import exclusion, shared_rows, which_rows
from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.core.format.lock import Overlap
from govern.core.format.registry import as_list


def check(scope: Scope) -> Iterator[Problem]:
    for overlap in scope.overlaps("overlap"):
        yield Problem(
            ("endpoints", overlap.endpoint, "source"),
            f"`{overlap.other}` also has {shared_rows(overlap)} ({which_rows(overlap)})",
            "One change in a model would show up in both, and look like two pieces of evidence.",
            f"{_on_purpose(scope, overlap)} {exclusion(scope, overlap)}",
        )
    yield from _needless(scope)


def _on_purpose(scope: Scope, overlap: Overlap) -> str:
    # On the side that no study has signed, where there is one.
    name, other = sorted((overlap.endpoint, overlap.other), key=lambda one: bool(scope.frozen_with(one)))
    key = f"`same_items_as: {other}`"
    return f"If it is a second scorer or a newer edition, give `{name}` the key {key}. If not:"


def _needless(scope: Scope) -> Iterator[Problem]:
    lock = scope.contents.lock
    sharing = [{one.endpoint, one.other} for one in lock.overlaps if one.kind != "training-overlap"]
    for name, endpoint in scope.endpoints.items():
        for other in as_list(endpoint.same_items_as or []):
            is_known = other != name and other in scope.contents.registry.endpoints
            is_pinned = is_known and {name, other} <= lock.pools.keys() and scope.is_compared
            if is_pinned and {name, other} not in sharing:
                yield Problem(
                    ("endpoints", name, "same_items_as"),
                    f"`{name}` shares no prompt with `{other}`",
                    "A plan that uses both would say that their figures are not independent.",
                    f"Remove `{other}` from `same_items_as`.",
                    "warning",
                )
