"""An arm as it is served: weights, precision, adapter, quantization and template."""

import json
from pathlib import Path
from typing import Any

from govern.backends.base import Setup
from govern.backends.local import adapters, devices, loading, passes, quantized
from govern.backends.local.architectures import generating_class
from govern.backends.local.prompts import Prompter
from govern.backends.weights import Weights
from govern.core.errors import GovernError

_CONTEXT_KEYS = ("n_positions", "max_position_embeddings", "n_ctx", "max_seq_len")
_NO_LIMIT = 10**9  # A tokenizer with no limit states a huge one.
_WITHOUT_LINEAR_LAYERS = {"gpt2", "openai-gpt"}  # Theirs are of a class that torchao passes over.


class Checkpoint:
    """Everything that can be read without the weights, and `load` for those."""

    def __init__(self, setup: Setup) -> None:
        self._arm = setup.arm
        self._weights = setup.weights or Weights()
        self._folder = _folder(setup, setup.arm.model)
        self._adapter = _folder(setup, setup.arm.adapter) if setup.arm.adapter else None
        self.dtype = setup.arm.dtype or "float32"
        self.config = loading.load_config(self._folder)
        self.device = devices.pick_device(setup.device, self._folder, self.dtype)
        devices.make_deterministic(self.device)
        self.quantization = quantized.method_in(self._folder)
        self.causal = not self.config.is_encoder_decoder
        is_alone = quantized.mixes_rows(self.quantization)
        self.batch_size = 1 if is_alone else setup.batch_size
        self.fast = passes.supports(self.config, self.device) and not is_alone
        tokenizer = loading.load_tokenizer(self._folder)
        self.prompter = Prompter(
            tokenizer,
            setup.arm,
            encoder_decoder=not self.causal,
            message_handling=setup.message_handling,
            vocabulary=_vocabulary(self.config),
        )
        self.context = _context_length(self.config, tokenizer)
        self.states_context = self.context < _NO_LIMIT
        self.stops = self._stop_tokens()

    def check(self) -> None:
        generating_class(self.config)
        loading.check_weight_files(self._folder)
        self.prompter.check_vocabulary()
        if self.quantization:
            quantized.check_known(self.quantization)
        if quantized.runs_as_stored(self.quantization) and (self._adapter or self._arm.quantize):
            raise GovernError(
                f"the weights are stored in {self.quantization}, and a change would round them again",
                fix="Apply `adapter` and `quantize` to the model as it was before it was quantized.",
            )
        if self._arm.quantize and self.config.model_type in _WITHOUT_LINEAR_LAYERS:
            raise GovernError("int8 applies to no layer of this model", fix="Remove `quantize`.")
        if self._adapter:
            adapters.read_config(self._adapter)

    @property
    def needs_trial(self) -> bool:
        """Whether it could pass `check_weights` and still fail on every request."""
        return bool(not self.fast or self.quantization or self._adapter or self._arm.quantize)

    def check_weights(self) -> None:
        """Refuse what `load` would refuse. Names and shapes show most of it, and take no memory."""
        if self.quantization:  # Its library needs real tensors.
            return
        model = loading.load_weights(self._auto_class, self._folder, self.dtype, "meta")
        needed = sum(weight.nbytes for weight in model.parameters())
        room = sum(map(devices.total_bytes, devices.gpus_of(self.device)))
        if 0 < room < needed and not self._arm.quantize:
            raise GovernError(
                f"in {self.dtype} the weights take {needed / 2**30:.1f} GiB, "
                f"and {self.device} has {room / 2**30:.1f} GiB",
                fix=loading.ROOM_FIX,
            )
        if self._arm.quantize:
            _refuse_experts(model)
        if self._adapter:
            adapters.adapted(model, self._adapter)

    def load(self) -> Any:
        if self._adapter or self._arm.quantize:
            return self._weights.get(self._folder, self.device, None, self._altered)
        return loading.shared_model(self._weights, self._auto_class, self._folder, self.device, self.dtype)

    def _altered(self) -> Any:
        # One GPU may have room for the model only once it is quantized.
        start = "cpu" if self._arm.quantize and self.device != devices.ALL_GPUS else self.device
        model = loading.load_weights(self._auto_class, self._folder, self.dtype, start)
        if self._adapter:
            model = adapters.merged(model, self._adapter)
        if self._arm.quantize:
            with loading.loading("int8 form of the model", self._folder, "Remove `quantize`."):
                _quantize(model)
        return loading.place(model, self.device)

    @property
    def _auto_class(self) -> Any:
        return generating_class(self.config)

    def _stop_tokens(self) -> frozenset[int]:
        """The one thing taken from the model's generation config: what ends a turn."""
        # A model for images may name the end of a turn only outside its text config, as Gemma 3 does.
        named = (getattr(part, "eos_token_id", None) for part in (self.config, self.config.get_text_config()))
        stated = next((tokens for tokens in named if tokens is not None), None)
        path = self._folder / "generation_config.json"
        with loading.loading("generation config", self._folder, "Repair generation_config.json."):
            if path.is_file():
                stated = json.loads(path.read_bytes()).get("eos_token_id", stated)
            ids = [self.prompter.tokenizer.eos_token_id, *(stated if isinstance(stated, list) else [stated])]
            return frozenset(int(token) for token in ids if token is not None)


def _folder(setup: Setup, source: str | None) -> Path:
    if source is None:
        raise GovernError("a pending arm has no model yet", fix="Name it with `run --bind ARM=SOURCE`.")
    if source not in setup.folders:
        raise GovernError(f"the files of the model source '{source}' were not provided")
    return setup.folders[source]


def _vocabulary(config: Any) -> int | None:
    """How many tokens the model can read."""
    text = config.get_text_config()
    return getattr(text, "src_vocab_size", None) or getattr(text, "vocab_size", None)


def _context_length(config: Any, tokenizer: Any) -> int:
    text = config.get_text_config()
    stated = [*(getattr(text, key, None) for key in _CONTEXT_KEYS), tokenizer.model_max_length]
    return next((int(length) for length in stated if length and 0 < length < _NO_LIMIT), _NO_LIMIT)


def _refuse_experts(model: Any) -> None:
    """transformers stacks a layer's experts in one tensor, which torchao passes over."""
    if any(weight.ndim == 3 and "expert" in name for name, weight in model.named_parameters()):
        raise GovernError(
            "int8 would not apply to this model's experts, which are most of its weights",
            fix="Remove `quantize`, or register a quantized checkpoint of the model.",
        )


def _quantize(model: Any) -> None:
    import torch
    from torchao.quantization import Int8WeightOnlyConfig, quantize_

    _refuse_experts(model)
    head = model.get_output_embeddings()
    quantize_(
        model,
        Int8WeightOnlyConfig(),
        lambda layer, _: isinstance(layer, torch.nn.Linear) and layer is not head,
    )
