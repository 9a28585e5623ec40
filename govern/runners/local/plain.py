"""Generation with transformers' own `generate`, which takes any architecture."""

import inspect
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import torch
from transformers import GenerationConfig

from govern.runners.local.drafts import Chooser, Draft
from govern.runners.local.loading import quiet
from govern.runners.local.memory import Budget, batches


def generate(model: Any, drafts: Sequence[Draft], chooser: Chooser, budget: Budget) -> Iterator[Draft]:
    may_pad = model.config.is_encoder_decoder or accepts(model, "position_ids")

    def kind(draft: Draft) -> tuple[int, int]:
        # A finished row keeps moving with its batch, so one with less room would run off the context.
        # A model that is not told positions may count the padding, or read it.
        return draft.limit, 0 if may_pad else len(draft.prompt)

    for _, alike in groupby(sorted(drafts, key=kind), key=kind):
        for batch in batches(list(alike), lambda draft: len(draft.prompt) + draft.limit, budget):
            _complete(model, [draft.restarted() for draft in batch], chooser)
            yield from batch


def accepts(model: Any, argument: str) -> bool:
    return argument in inspect.signature(model.forward).parameters


def padded(rows: Sequence[Sequence[int]], device: Any, *, left: bool) -> dict[str, torch.Tensor]:
    tensors = [torch.tensor(row) for row in rows]
    side = "left" if left else "right"
    return {
        name: torch.nn.utils.rnn.pad_sequence(values, batch_first=True, padding_side=side).to(device)
        for name, values in (("input_ids", tensors), ("attention_mask", list(map(torch.ones_like, tensors))))
    }


@torch.inference_mode()
def _complete(model: Any, batch: Sequence[Draft], chooser: Chooser) -> None:
    def force_choice(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        rows = [row for row, draft in enumerate(batch) if not draft.end]
        chooser.extend([batch[row] for row in rows], logits[rows])
        forced = torch.full_like(logits, -torch.inf)
        forced[range(len(batch)), [0 if draft.end else draft.tokens[-1] for draft in batch]] = 0
        return forced

    def ended(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return torch.tensor([draft.end is not None for draft in batch], device=tokens.device)

    own = model.generation_config
    # Replaced whole: the model's own would fill every unset field, penalties and sampling included.
    model.generation_config = GenerationConfig(
        do_sample=False,
        max_new_tokens=batch[0].limit,
        bos_token_id=own.bos_token_id,
        decoder_start_token_id=own.decoder_start_token_id,
    )
    inputs = padded([draft.prompt for draft in batch], model.device, left=not model.config.is_encoder_decoder)
    try:
        with quiet():
            model.generate(**inputs, logits_processor=[force_choice], stopping_criteria=[ended])
    finally:
        model.generation_config = own
