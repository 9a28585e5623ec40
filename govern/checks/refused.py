"""The sources that the policy turns down on their listing alone, so that `pin` does not download them."""

from govern.checks.rules import licence_not_allowed, rejected_source, too_large, unlicensed
from govern.checks.scope import Scope

_RULES = (unlicensed, licence_not_allowed, rejected_source, too_large)


def refused_sources(scope: Scope) -> set[str]:
    return {str(problem.at[1]) for rule in _RULES for problem in rule.check(scope)}
