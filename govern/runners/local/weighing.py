"""Likelihoods from whole forward passes, which any architecture can make."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from govern.runners.local.memory import Budget, batches
from govern.runners.local.passages import Passage
from govern.runners.local.plain import padded

_BATCH_TOKENS = 2048  # Each takes a vocabulary of logits.


def weigh(model: Any, passages: Sequence[Passage], budget: Budget) -> Iterator[Passage]:
    budget = Budget(budget.rows, min(budget.tokens, _BATCH_TOKENS))
    for batch in batches(passages, lambda passage: len(passage.tokens), budget):
        for passage, logits in zip(batch, _scoring_logits(model, batch), strict=True):
            passage.log_probability = log_probability(logits, passage.scored)
        yield from batch


def log_probability(logits: torch.Tensor, tokens: Sequence[int]) -> float:
    targets = torch.tensor(tokens, device=logits.device)
    return -sum(
        float(torch.nn.functional.cross_entropy(part.float(), target, reduction="none").cpu().double().sum())
        for part, target in zip(logits.split(256), targets.split(256), strict=True)
    )


@torch.inference_mode()
def _scoring_logits(model: Any, batch: Sequence[Passage]) -> list[torch.Tensor]:
    """For each passage, the logits that predict its scored tokens."""
    if model.config.is_encoder_decoder:
        inputs = padded([passage.context for passage in batch], model.device, left=False)
        labels = padded([passage.scored for passage in batch], model.device, left=False)["input_ids"]
        logits = model(**inputs, labels=labels, use_cache=False).logits
        return [row[: len(passage.scored)] for row, passage in zip(logits, batch, strict=True)]
    inputs = padded([passage.tokens for passage in batch], model.device, left=False)
    width = inputs["input_ids"].shape[1]
    options = {}
    if "logits_to_keep" in inspect.signature(model.forward).parameters:
        options["logits_to_keep"] = width - min(len(passage.context) for passage in batch) + 1
    logits = model(**inputs, **options, use_cache=False).logits
    skipped = width - logits.shape[1]
    return [
        row[len(passage.context) - 1 - skipped :][: len(passage.scored)]
        for row, passage in zip(logits, batch, strict=True)
    ]
