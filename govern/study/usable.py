"""Whether the policy could accept a source, judged before any of it is downloaded."""

from govern.sources.licences import spdx
from govern.spec.lock import SourceFacts
from govern.spec.registry import Registry


def is_usable(registry: Registry, name: str, facts: SourceFacts) -> bool:
    allowed = set(map(spdx, registry.policy.licences))
    return bool(facts.licences) and set(facts.licences) <= allowed
