"""Which endpoints `same_items_as` links."""

from collections.abc import Collection, Iterable, Mapping

from govern.core.format.registry import Endpoint, as_list


def same_items(
    endpoints: Mapping[str, Endpoint], among: Collection[str], known: Iterable[Collection[str]] = ()
) -> list[list[str]]:
    """The groups of two or more of `among` that are linked, from either side and through any others.

    `known` gives groups that are linked already.
    """
    groups: list[set[str]] = []
    declared = ([name, *as_list(one.same_items_as)] for name, one in endpoints.items() if one.same_items_as)
    for link in (*known, *declared):
        joined = set(link).union(*(group for group in groups if not group.isdisjoint(link)))
        groups = [*(group for group in groups if group.isdisjoint(joined)), joined]
    return sorted(kept for group in groups if len(kept := sorted(group.intersection(among))) > 1)
