"""Continuous batching: finished rows leave, and new cohorts join as soon as there is room."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import torch

from govern.runners.local.cohort import Cohort
from govern.runners.local.drafts import Chooser, Draft
from govern.runners.local.memory import Budget, batches, trim_heap
from govern.runners.local.passages import Passage
from govern.runners.local.passes import forward
from govern.runners.local.weighing import log_probabilities

_MOST_PADDING = 0.04  # Of a cohort's cache. Less would make more cohorts, each with its own overhead.
_REFILL_SHARE = 8  # For the same reason, a cohort waits until it can take this fraction of the rows.
_PASSES_BETWEEN_TRIMS = 8  # Caches that have grown leave their old memory behind.


class _Load(NamedTuple):
    rows: int
    width: int
    steps: int  # The most that are still to come.


@torch.inference_mode()
def generate(model: Any, drafts: Sequence[Draft], chooser: Chooser, budget: Budget) -> Iterator[Draft]:
    waiting = deque(sorted(drafts, key=lambda draft: len(draft.prompt), reverse=True))
    running: dict[Cohort, list[Draft]] = {}
    passes = 0
    while waiting or running:
        if (passes := passes + 1) % _PASSES_BETWEEN_TRIMS == 0:
            trim_heap()
        while joining := _admit(waiting, running, budget):
            prompts = [draft.prompt for draft in joining]
            running[Cohort(prompts, [1] * len(prompts), _shared(prompts), budget.pass_tokens)] = joining
        # Prompts first, so that every step of generation is as wide as it can be.
        reading = [cohort for cohort in running if len(cohort.blocks) > 1]
        cohorts = reading[:1] or list(running)
        logits, _ = forward(model, cohorts)
        if not reading:
            chooser.extend([draft for members in running.values() for draft in members], logits)
            for cohort in cohorts:
                yield from _step(cohort, running[cohort])
            running = {cohort: members for cohort, members in running.items() if members}


def _admit(waiting: deque[Draft], running: dict[Cohort, list[Draft]], budget: Budget) -> list[Draft]:
    """Take the drafts of the next cohort, if it is time for one."""
    loads = [
        _Load(len(members), cohort.width, max(draft.limit - len(draft.tokens) for draft in members))
        for cohort, members in running.items()
    ]
    rows = sum(load.rows for load in loads)
    count = padding = steps = 0
    for draft in waiting:
        load = _Load(count + 1, len(waiting[0].prompt), steps := max(steps, draft.limit))
        padding += load.width - len(draft.prompt)
        if padding > _MOST_PADDING * load.rows * (load.width + steps):
            break
        if not budget.allows(rows + load.rows, _peak([*loads, load])):
            if count < rows // _REFILL_SHARE:
                return []
            break
        count += 1
    return [waiting.popleft().restarted() for _ in range(count)]


def _peak(loads: Sequence[_Load]) -> int:
    """The most tokens that will be cached if no reply ends early. That is just before some cohort leaves."""
    return max(
        sum(load.rows * (load.width + leaving.steps) for load in loads if load.steps >= leaving.steps)
        for leaving in loads
    )


def _shared(prompts: Sequence[list[int]]) -> int:
    """How many tokens all the prompts start with."""
    first, last = min(prompts), max(prompts)
    if first == last:  # Repeats of one item. Sharing their work would fake the noise floor.
        return 0
    common = takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False))
    return min(sum(1 for _ in common), min(map(len, prompts)) - 1)


def _step(cohort: Cohort, members: list[Draft]) -> Iterator[Draft]:
    for row in reversed(range(len(members))):
        if members[row].end:
            members[row], members[-1] = members[-1], members[row]
            cohort.evict(row)
            yield members.pop()
    if members:
        cohort.append([draft.tokens[-1] for draft in members])


@torch.inference_mode()
def weigh(model: Any, passages: Sequence[Passage], budget: Budget) -> Iterator[Passage]:
    """A request's continuations form one cohort, which reads their context once."""
    waiting = deque(_families(passages, budget))
    running: dict[Cohort, list[Passage]] = {}
    scores: dict[Passage, list[float]] = defaultdict(list)
    while waiting or running:
        while waiting and _has_room(running, waiting[0], budget):
            family = waiting.popleft()
            rows, wanted = [passage.tokens for passage in family], [len(passage.scored) for passage in family]
            shared = len(family[0].context) - 1 if family[1:] else 0
            running[Cohort(rows, wanted, shared, budget.pass_tokens)] = family
        logits, wanted_by_cohort = forward(model, list(running))
        owners, targets = [], []
        for family, where in zip(running.values(), wanted_by_cohort, strict=True):
            for passage, count in zip(family, where.sum(dim=1).tolist(), strict=False):
                owners += [passage] * count
                targets += passage.scored[len(scores[passage]) :][:count]
        for passage, score in zip(owners, log_probabilities(logits, targets), strict=True):
            scores[passage].append(score)
        for cohort in [cohort for cohort in running if not cohort.blocks]:
            for passage in running.pop(cohort):
                passage.log_probability = sum(scores.pop(passage))
                yield passage


def _families(passages: Sequence[Passage], budget: Budget) -> Iterator[list[Passage]]:
    by_context = defaultdict(list)
    for passage in passages:
        by_context[passage.key, *passage.context].append(passage)
    for family in by_context.values():
        yield from batches(family, lambda passage: len(passage.tokens), budget)


def _has_room(running: dict[Cohort, list[Passage]], family: list[Passage], budget: Budget) -> bool:
    if not running:
        return True
    queued = sum(cohort.blocks[0].tokens.numel() for cohort in running)
    families = [*running.values(), family]
    cached = sum(len(members) * len(members[0].tokens) for members in families)
    return queued < budget.pass_tokens and budget.allows(sum(map(len, families)), cached)
