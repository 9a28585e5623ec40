"""The `licence` typed for a Hub source is not the one that the Hub states.

A typed licence is only an expectation. Read the source's card, then correct or remove it.
"""

from collections.abc import Iterator

from govern.checks.licences import same_licence, stated_licences
from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.support.wording import shortlist


def check(scope: Scope) -> Iterator[Problem]:
    for name, source, facts in scope.pinned():
        if not (source.hub and source.licence and (stated := stated_licences(source, facts))):
            continue
        if not any(same_licence(source.licence, licence) for licence in (*stated, " AND ".join(stated))):
            yield Problem(
                ("sources", name, "licence"),
                f"the Hub says that {source.hub} is under {shortlist(stated)}, not {source.licence}",
                "The source was chosen in the belief that it had other terms.",
                f"Read its terms. If they suit, write `licence: {stated[0]}`.",
                scope.severity_for(name),
            )
