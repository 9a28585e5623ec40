"""A template, a system prompt or a chat template holds some of the items that are tested.

Solved examples that were copied from the test file give those items' answers away. Let `shots` draw the
examples, take them from other data, or `exclude` those rows.

```yaml
template: "Q: What is 12 plus 30? A: 42\\nQ: {prompt} A:"   # wrong, if that question is an item
shots: {count: 1}                                          # right
```

An item counts if it has eight words or more, fills a line, or is followed by its answer. A reworded one is
not found. It is an error in `template`, and a warning elsewhere. This rule reads the data, so the hook leaves
it out, and `validate` passes over data that is not on this machine. `freeze` always checks.
"""

import re
from collections.abc import Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.core.errors import GovernError
from govern.sources.item import Item
from govern.support.wording import counted, shortlist
from govern.workspace.tree import WorkingTree
from govern.workspace.yaml_file import KeyPath

_MARKUP = re.compile(r"\{%.*?%\}|\{+[^{}]*\}+")
_FEWEST_WORDS = 3  # Fewer cannot hold a question and its answer, so the data need not be read.


def check(scope: Scope) -> Iterator[Problem]:
    if not isinstance(scope.contents.tree, WorkingTree):
        return
    for name in scope.pools:
        if not (texts := {at: text for at, text in _texts(scope, name) if _could_hold_an_item(text)}):
            continue
        from govern.sources.overlap.pasted import pasted_in

        items = _items(scope, name)
        for at, text in texts.items():
            if ids := pasted_in(text, items):
                yield Problem(
                    at,
                    f"this text holds {counted(len(ids), 'item')} of `{name}`: {shortlist(ids)}",
                    "A model that is asked such an item has been shown it, and perhaps its answer.",
                    f"Use `shots: {{count: {len(ids)}}}` in `{name}` instead, or `exclude` those rows.",
                    "error" if at[-1] == "template" else "warning",
                )


def _texts(scope: Scope, name: str) -> Iterator[tuple[KeyPath, str]]:
    """What is sent with each of the endpoint's items."""
    endpoint = scope.endpoints[name]
    yield ("endpoints", name, "template"), endpoint.template or ""
    for key, template in (endpoint.templates or {}).items():
        yield ("endpoints", name, "templates", key, "text"), template.text
    for path, plan, arm in scope.arms():
        for key in ("system", "chat_template") if name in plan.endpoints else ():
            yield (*path, key), getattr(arm, key) or ""


def _could_hold_an_item(text: str) -> bool:
    fixed = _MARKUP.sub(" ", text)
    return len(re.findall(r"\w+", fixed)) >= _FEWEST_WORDS or not fixed.isascii()


def _items(scope: Scope, name: str) -> list[Item]:
    from govern.sources.hub import is_cached
    from govern.sources.pool import Pools

    registry, endpoint = scope.contents.registry, scope.endpoints[name]
    if (facts := scope.facts.get(endpoint.source)) is None:
        return []
    source = registry.sources[endpoint.source]
    # Validating a whole workspace makes no request, and scans no training data.
    if scope.study is None and (
        any(exclusion.overlapping for exclusion in endpoint.exclude)
        or (source.hub and not all(is_cached(source, file) for file in facts.files))
    ):
        return []
    try:
        return [member.item for member in Pools(scope.root, registry, scope.facts).selection(name).members]
    except GovernError:
        return []  # Another rule, or the freeze itself, says why the data cannot be read.
