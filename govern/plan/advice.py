"""What could waste the only attempt of a draft that `govern new` wrote."""

from collections.abc import Iterator
from contextlib import suppress

from govern.core.errors import GovernError
from govern.core.format.registry import Endpoint
from govern.plan.draft import Draft
from govern.plan.power.study import TARGET, power
from govern.support.wording import counted, shortlist
from govern.workspace.layout import Workspace

BE_BRIEF = "Reply with the answer alone."


def needs_bare_answer(endpoint: Endpoint) -> bool:
    """Whether a right answer inside a sentence counts as wrong, and nothing tells the model so."""
    is_guided = endpoint.template or endpoint.templates or endpoint.shots
    return endpoint.scorer.kind == "exact" and not (endpoint.scorer.extract or is_guided)


def advice_on(workspace: Workspace, study: str) -> Iterator[str]:
    """Nothing if the draft cannot be read or drawn, since `freeze` will say why."""
    with suppress(GovernError):
        draft = Draft.read(workspace, study)
        endpoints = draft.contents.registry.endpoints
        strict = [name for name in draft.plan.endpoints if needs_bare_answer(endpoints[name])]
        if strict and not draft.plan.arms["candidate"].system:
            yield (
                f"On {shortlist(strict, 5)}, a right answer inside a sentence counts as wrong. Unless the "
                f'prompts ask for a short reply, add `system: "{BE_BRIEF}"` to the arm before you freeze.'
            )
        for rule in power(workspace, study):
            if rule.chance is not None and rule.chance < TARGET and "rate" in rule.assumed:
                needed = rule.items_needed
                yield (
                    f"With {counted(rule.items, 'item')}, {rule.id} may well be inconclusive: if the true "
                    f"rate is {rule.assumed['rate'] * 100:.3g}%, its chance to pass is {rule.chance:.0%}."
                    + (f" For {TARGET:.0%}, it needs {counted(needed, 'item')}." if needed else "")
                )
