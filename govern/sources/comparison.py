"""The overlaps between pools, and with training data, as the lock records them."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import combinations

from govern.core.format.lock import Overlap, OverlapKind
from govern.sources.items import Member
from govern.sources.overlap import compare_pools, flatten
from govern.sources.overlap.words import normalise
from govern.sources.pool import Pools, texts_of
from govern.sources.roles import NAME_ROLES, columns_of
from govern.sources.selectors import cell_matches, cell_text

MOST_OTHER_IDS = 10
MOST_SUBSETS = 12
_LONGEST_SUBSET = 48  # Characters. Anything longer is text, which the lock must not hold.


def find_overlaps(
    pools: Pools, endpoints: Collection[str], training: Collection[str], only: Collection[str] | None = None
) -> list[Overlap]:
    """Every overlap among these, or those with a side among the endpoints in `only`."""
    asked = sorted(name for name in endpoints if only is None or name in only)
    found: list[Overlap] = []
    for one, other in combinations(sorted(endpoints), 2):
        if one in asked or other in asked:
            found += _between(pools, one, other)
    for source in sorted(training):
        found += _in_training(pools, asked, source)
    return sorted(found, key=lambda overlap: (overlap.endpoint, overlap.other, overlap.kind))


def _between(pools: Pools, one: str, other: str) -> list[Overlap]:
    """Each kind once, on the side that is easier to mend: the one with a subset to drop, or the larger."""
    members = {name: pools.selection(name).members for name in (one, other)}
    sides: dict[str, list[Overlap]] = {"overlap": [], "near-overlap": []}
    for ours, theirs in ((other, one), (one, other)):
        near = pools.registry.policy.near_overlap
        found = compare_pools(texts_of(members[ours]), texts_of(members[theirs]), near)
        if not found.equal and not found.near:
            break
        kinds: dict[OverlapKind, dict[str, str]] = {"overlap": found.equal, "near-overlap": found.near}
        if _share_only_stems(members[ours], members[theirs], found.equal):
            kinds = {"near-overlap": found.near | found.equal}
        for kind, pairs in kinds.items():
            if pairs:
                named = {int(index): members[theirs][int(match)].item.id for index, match in pairs.items()}
                sides[kind].append(_overlap(pools, kind, ours, theirs, named))
    return [
        max(side, key=lambda overlap: (overlap.column is not None, len(members[overlap.endpoint])))
        for side in sides.values()
        if side
    ]


def _share_only_stems(ours: list[Member], theirs: list[Member], equal: dict[str, str]) -> bool:
    """Whether no equal prompt, such as "Which is true?", comes with an option that the other side has."""
    if not equal or not all("choices" in side[0].item.fields for side in (ours, theirs)):
        return False
    known: dict[str, set[str]] = {normalise(theirs[int(index)].compared): set() for index in equal.values()}
    for member in theirs:
        known.get(normalise(member.compared), set()).update(_options(member))
    asked = (ours[int(index)] for index in equal)
    return all(_options(one) and _options(one).isdisjoint(known[normalise(one.compared)]) for one in asked)


def _options(member: Member) -> set[str]:
    """Without single characters, which may be the options' labels."""
    choices = member.item.fields["choices"]
    texts = flatten(choices) or (list(choices) if isinstance(choices, dict) else [])
    return {normalise(text) for text in texts if len(text.strip()) > 1}


def _in_training(pools: Pools, endpoints: list[str], source: str) -> Iterator[Overlap]:
    texts = {name: texts_of(pools.selection(name).members) for name in endpoints}
    if not any(texts.values()):
        return
    for name, found in pools.in_training(texts, source, pools.registry.policy.near_overlap).items():
        equal, contained, near = ({int(index): row for index, row in pairs.items()} for pairs in found)
        if equal or contained:
            overlap = _overlap(pools, "training-overlap", name, source, contained | equal)
            yield overlap.model_copy(update={"equal": len(equal), "contained": len(overlap.ids) - len(equal)})
        if near:
            yield _overlap(pools, "near-overlap", name, source, near)


def _overlap(pools: Pools, kind: OverlapKind, endpoint: str, other: str, pairs: dict[int, str]) -> Overlap:
    members, indices = pools.selection(endpoint).members, sorted(pairs)
    fields = pools.registry.endpoints[endpoint].fields
    texts = columns_of({role: columns for role, columns in fields.items() if role not in {"id", *NAME_ROLES}})
    column, subsets = _explain(members, set(indices), texts)
    return Overlap(
        kind=kind,
        endpoint=endpoint,
        other=other,
        ids=[members[index].item.id for index in indices],
        other_ids=[pairs[index] for index in indices[:MOST_OTHER_IDS]],
        equal=len(indices) if kind == "overlap" else 0,
        column=column,
        subsets=subsets,
    )


def _explain(members: list[Member], shared: set[int], texts: list[str]) -> tuple[str | None, dict[str, int]]:
    """The column of categories with the fewest values that select exactly the shared rows."""
    if len(shared) == len(members):
        return None, {}
    candidates = []
    for column in sorted(members[min(shared)].row.values.keys() - set(texts)):
        cells = [member.row.values.get(column) for member in members]
        if any(isinstance(cell, list | dict) for cell in cells):
            continue
        names = list(map(cell_text, cells))
        subsets = Counter(names[index] for index in shared)
        is_category = 2 * len(set(names)) <= len(names) and max(map(len, names)) <= _LONGEST_SUBSET
        if not is_category or len(subsets) > MOST_SUBSETS or "" in subsets:
            continue
        if any(names[index] == members[index].compared.strip() for index in shared):
            continue
        selected = {name for name in set(names) if cell_matches([*subsets], name)}
        if {index for index, name in enumerate(names) if name in selected} == shared:
            candidates.append((column, dict(sorted(subsets.items()))))
    return min(candidates, key=lambda candidate: len(candidate[1]), default=(None, {}))
