"""Replies in the making, and the choice of each next token. Both engines choose here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from govern.backends.base import Request
from govern.core.format.plan import Decoding


@dataclass(eq=False)
class Generation:
    request: Request
    prompt: list[int]
    limit: int  # The most tokens that the plan and the context allow.
    opened: str = ""  # The reasoning mark in which the prompt ends.
    tokens: list[int] = field(default_factory=list)
    end: Literal["stop", "length", "overflow"] | None = None

    def restarted(self) -> Self:
        """Without what a try that ran out of memory may have left."""
        self.tokens, self.end = [], None
        return self


@dataclass(frozen=True)
class Chooser:
    """Applies the plan's decoding, and nothing from the model's own generation config."""

    decoding: Decoding
    stops: frozenset[int]
    has_stop_text: Callable[[Generation], bool] = lambda _: False

    def extend(self, generations: Sequence[Generation], logits: torch.Tensor) -> None:
        """Add a token to each generation from its row of `logits`, or end it."""
        best, tokens = logits.max(dim=-1)
        if self.decoding.temperature > 0:
            tokens = self._sample(generations, logits.float() - best[:, None])
        for generation, token, finite in zip(
            generations, tokens.tolist(), best.isfinite().tolist(), strict=True
        ):
            if not finite:
                generation.end = "overflow"
            elif token in self.stops:
                generation.end = "stop"
            else:
                generation.tokens.append(token)
                if self.has_stop_text(generation):
                    generation.end = "stop"
                elif len(generation.tokens) == generation.limit:
                    generation.end = "length"

    def _sample(self, generations: Sequence[Generation], logits: torch.Tensor) -> torch.Tensor:
        logits = logits / max(self.decoding.temperature, torch.finfo(torch.float32).tiny)
        if self.decoding.top_k:
            logits = TopKLogitsWarper(self.decoding.top_k)(None, logits)
        if self.decoding.top_p < 1:
            logits = TopPLogitsWarper(self.decoding.top_p)(None, logits)
        # An exponential race, which rounding hardly ever decides, where it would shift a cumulative sum.
        # First among blocks of tokens, then within the winner: two short draws for one vocabulary-long.
        rows, vocabulary = logits.shape
        side = math.isqrt(vocabulary - 1) + 1
        weights = torch.nn.functional.pad(logits.exp(), (0, side * side - vocabulary)).view(rows, side, side)
        times = torch.stack([_race_times(generation, side) for generation in generations]).to(logits.device)
        blocks = (weights.sum(dim=-1) / times[:, 0]).argmax(dim=-1)
        return blocks * side + (weights[torch.arange(rows), blocks] / times[:, 1]).argmax(dim=-1)


def _race_times(generation: Generation, side: int) -> torch.Tensor:
    """From the request's seed and the token's place alone, so the same in any batch and on any device."""
    generator = numpy.random.default_rng([generation.request.seed, len(generation.tokens)])
    return torch.from_numpy(generator.standard_exponential((2, side))).float().clamp(min=1e-30)
