"""float32 linear layers whose weights are laid out for oneDNN once, instead of on every call."""

import platform
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

# Only architectures that call their linear layers: some others read the weights directly.
ARCHITECTURES = frozenset(
    {"bart", "bert", "deberta-v2", "gpt2", "granite", "llama", "mistral", "olmo2", "qwen2", "qwen3", "t5"}
)
_TYPICAL_ROWS = 64


class PackedLinear(torch.nn.Module):
    """The same float32 products as `torch.nn.Linear`, summed in another order."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _TYPICAL_ROWS)
        self.bias = None if bias is None else bias.detach().clone()

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise.default(inputs, self.weight, self.bias, "none", [], "")


def pack_linear_layers(model: Any) -> None:
    """Replace a CPU model's plain float32 linear layers, where that is known to work."""
    on_x86 = platform.machine().lower() in {"x86_64", "amd64"}
    if not (on_x86 and torch.backends.mkldnn.is_available() and model.config.model_type in ARCHITECTURES):
        return
    # By name, so that each layer is freed as soon as it is replaced.
    for name in [name for name, layer in model.named_modules() if type(layer) in (torch.nn.Linear, Conv1D)]:
        layer = model.get_submodule(name)
        if _is_plain_float32(layer.weight):
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            model.set_submodule(name, PackedLinear(weight, layer.bias))
    # What is left still points into the mapped weight file, and would keep all of it in memory.
    for parameter in filter(_is_plain_float32, model.parameters()):
        parameter.data = parameter.data.clone()


def _is_plain_float32(weight: torch.Tensor) -> bool:
    return type(weight) is torch.nn.Parameter and weight.dtype == torch.float32
