"""Checks a finished study's new rules against what it signed, since today's registry may have moved on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from govern.checks.catalogue import located, run_rule
from govern.checks.problem import Problem
from govern.checks.rules.unknown_reference import unknown
from govern.checks.scope import Scope
from govern.checks.validate import in_order
from govern.core.analysis.offered import Offered, offered_in
from govern.core.declaration import flaws_of
from govern.core.findings import Finding
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Plan
from govern.core.format.registry import Registry
from govern.support.wording import listed
from govern.workspace.contents import Contents

AMENDABLE = ("rules", "title", "question", "expect")
"""The keys of a plan that can be amended without the registry."""

_RULES = ("duplicate-key", "unsound-rule", "no-blocking-rule")


def check_against_signed(root: Path, contents: Contents, study: str, frozen: Frozen) -> list[Finding]:
    """`frozen` is what was signed, with today's plan in it."""
    scope = _SignedScope(root, contents, study, frozen=frozen)
    findings = [finding for path, finding in contents.flaws if path[:2] == ("plans", study)]
    findings += [finding for rule in _RULES for finding in run_rule(scope, rule)]
    return in_order(findings + [located("unknown-reference", one, contents) for one in _unknown_names(scope)])


def retirement(signed: Frozen, plan: Plan, registry: Registry) -> str | None:
    """If the plan still needs an entry that has left the registry: what that rules out, and what to do."""
    models = {name for arm in plan.arms.values() for name in arm.source_names()}
    gone = (signed.endpoints.keys() & plan.endpoints.keys()) - registry.endpoints.keys()
    gone |= (signed.sources.keys() & models) - registry.sources.keys()
    if not gone:
        return None
    return (
        f"The registry no longer has `{min(gone)}`, so an amendment can change only {listed(AMENDABLE)}. "
        "To test something else, copy the plan under a new name and freeze that."
    )


@dataclass(kw_only=True)
class _SignedScope(Scope):
    frozen: Frozen

    @cached_property
    def offered(self) -> dict[str, dict[str, Offered]]:
        return {str(self.study): offered_in(self.frozen)}

    def unsound(self, check: str) -> Iterator[Problem]:
        for flaw in flaws_of(self.frozen):
            if flaw.check == check:
                yield Problem(("plans", str(self.study), *flaw.path), flaw.message, flaw.why, flaw.fix)


def _unknown_names(scope: Scope) -> Iterator[Problem]:
    for path, study, plan, rule, _ in scope.rules():
        yield from unknown((*path, "metric"), rule.whole_metric, "metric", scope.offered[study])
        yield from unknown((*path, "arm"), rule.arm, "arm", plan.arms)
        yield from unknown((*path, "versus"), rule.versus, "arm", plan.arms)
