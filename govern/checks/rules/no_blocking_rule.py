"""Warning. Every rule of a plan has `blocking: false`.

Nothing that the study measures can then fail it. That suits an exploration, but not a release gate.
"""

from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope


def check(scope: Scope) -> Iterator[Problem]:
    for study, plan in scope.plans.items():
        if not any(rule.blocking for rule in plan.rules):
            yield Problem(
                ("plans", study, "rules"),
                f"`{study}` has no blocking rule",
                "No result could fail it, so its verdict says nothing about the arms.",
                "Remove `blocking: false` from the rules that should decide.",
                "warning",
            )
