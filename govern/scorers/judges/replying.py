"""A batch of a chat judge's replies, on the local runner's engine. Importing this imports torch.

What the rows begin with is read once, no padding reaches a linear layer, and a reply goes on from the cache.
"""

from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import Any

import torch

from govern.backends.local.batch import Batch
from govern.backends.local.memory import budget_for
from govern.backends.local.passes import forward
from govern.scorers.judges.reader import Row


class Replying:
    """Reads the rows. `logits` holds, by row and position, what follows each of its last `wanted` tokens."""

    def __init__(self, model: Any, rows: Sequence[Row], wanted: int) -> None:
        alike = takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))
        shared = min(len(list(alike)), min(map(len, rows)) - wanted) if rows[1:] else 0
        self._model = model
        self._batch = Batch(rows, [wanted] * len(rows), shared, budget_for(model, None).pass_tokens)
        self.logits = self._read(len(rows))

    def finish(self, indices: Collection[int], ends: Collection[int], most_tokens: int) -> dict[int, Row]:
        """The greedy replies of these rows. It uses up the cache, so it can be called only once."""
        replies: dict[int, Row] = dict.fromkeys(indices, ())
        running, logits = list(range(len(self.logits))), self.logits
        while True:
            chosen = dict(zip(running, logits[:, -1].argmax(-1).tolist(), strict=True))
            for place, index in reversed(list(enumerate(running))):
                if index in replies and chosen[index] not in ends:
                    replies[index] += (chosen[index],)
                    if len(replies[index]) < most_tokens:
                        continue
                self._batch.evict(place)
                running[place] = running[-1]
                running.pop()
            if not running:
                return replies
            self._batch.append([chosen[index] for index in running])
            logits = self._read(len(running))

    def _read(self, rows: int) -> torch.Tensor:
        found, owners = [], []
        while self._batch.blocks:
            logits, (wanted,) = forward(self._model, [self._batch])
            found.append(logits)
            owners.append(wanted.nonzero()[:, 0])
        by_row = torch.cat(found)[torch.cat(owners).argsort(stable=True)]
        return by_row.view(rows, -1, by_row.shape[-1])
