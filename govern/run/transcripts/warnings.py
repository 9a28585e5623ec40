"""What a list of responses or flips leaves out. Otherwise an empty list would read as "nothing broke"."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

from govern.core.format.frozen import Frozen
from govern.run.transcripts.filters import Filter
from govern.run.transcripts.result import SignedResult
from govern.support.wording import counted, listed


def result_warnings(result: SignedResult) -> Iterator[str]:
    ledger, frozen = result.ledger, result.frozen
    if ledger.withdrawal:
        yield "This study has been withdrawn."
    if result.run is not (latest := ledger.runs[-1]):
        state = "" if latest.result else ", which has no result yet"
        yield (
            f"This is attempt {result.run.attempt.body.number}, and not the latest attempt. "
            f"The latest is attempt {latest.attempt.body.number}{state}."
        )
    if (ran := _count_items(frozen)) < (drawn := _count_items(ledger.check_drawn())):
        yield f"The run stopped early, after {ran:,} of {counted(drawn, 'item')}, as its plan allowed."
    for name in frozen.endpoints:
        if not result.has_scores(name):
            yield f"The test “{name}” has no responses here, since its scorer was disqualified."
        elif frozen.plan.endpoints[name].spot_check:
            yield f"The verdicts on “{name}” are the scorer's. The report also goes by people's grades."


def flip_warnings(result: SignedResult, wanted: Filter) -> Iterator[str]:
    """Where an item could have got worse and still not be listed as a flip."""
    if not result.pairs:
        yield (
            "No item can flip, since the plan has no `baseline` and no rule has a `versus`. "
            "For the wrong responses, use --verdict wrong."
        )
        return
    tested = list(dict.fromkeys(arm for arm, _ in result.pairs))
    if wanted.arm not in ("", *tested):
        yield f"Flips are listed under the arm that is tested ({listed(tested)}), and not under {wanted.arm}."
        return
    undecided: dict[str, set[str]] = defaultdict(set)  # It has a key for each endpoint that is compared.
    for arm, _, name, ours, theirs in result.comparisons():
        if wanted.arm in ("", arm) and wanted.metric in ("", f"{name}.{ours.metric.name}"):
            gaps = [
                None in (*now, *then) for now, then in zip(ours.by_wording, theirs.by_wording, strict=True)
            ]
            undecided[name].update(compress(ours.ids, ours.in_any_wording(gaps)))
    only = wanted.metric.rpartition(".")[0] or wanted.endpoint
    for name in (name for name in result.frozen.endpoints if only in ("", name) and result.has_scores(name)):
        if name not in undecided:
            yield f"No item can flip on “{wanted.metric or name}”: its scores are not simply right or wrong."
        elif undecided[name]:
            items = counted(len(undecided[name]), "item")
            yield f"The test “{name}” has {items} with a missing or unclear response, which may hide a flip."


def _count_items(frozen: Frozen) -> int:
    return sum(len(frozen.tasks[name].items.ids) for name in frozen.endpoints)
