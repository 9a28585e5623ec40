"""A rule asks for something that its metric or plan cannot give.

| A rule | Needs |
|---|---|
| on any metric but a correlation | an `arm` that has the metric; a pairwise baseline has none |
| with `versus` | a metric with a score for each item |
| with `flips` or `max_failures` | a metric on which each response is right or wrong |
| with `flips: noise` | `repeats` of 2 or more; to block, a blocking bound on that metric and arm |
| that blocks with `basis: estimate` | `attempts: 1`, since only an interval widens for more tries |
| with `templates: worst` | an endpoint with `templates`, and a metric of all of them |
| with `slice` | that column in the endpoint's `slices`, and a metric with a score for each item |
| on a rate | a threshold from 0 to 1, or from -1 to 1 with `versus`, that something could miss |
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    yield from scope.unsound("unsound-rule")
    for path, _, _, rule, offer in scope.rules():
        least = offer.least(paired=bool(rule.versus)) if offer and rule.is_bound else None
        if least is not None and rule.at_least in (None, least) and rule.at_most in (None, 1):
            yield Problem(
                (*path, "at_most" if rule.at_least is None else "at_least"),
                f"the rule `{rule.id}` passes whatever the arm does",
                f"This figure always lies between {least} and 1.",
                "Choose a threshold that a bad arm would miss.",
                "warning",
            )
