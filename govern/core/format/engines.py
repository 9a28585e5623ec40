"""The engines that run a model, and the settings that a plan may give them."""

from collections.abc import Collection
from typing import Literal

from pydantic import Field

from govern.core.format.base import Name, Stored

Engine = Literal["transformers", "vllm", "llama.cpp"]

OPTIONS: dict[str, set[str]] = {
    "transformers": set(),
    "vllm": {
        *("context_length", "cache_dtype", "tensor_parallel", "pipeline_parallel", "gpu_memory"),
        *("batch_invariant", "tool_parser", "reasoning_parser"),
    },
    "llama.cpp": {"context_length", "cache_dtype", "gpu_layers", "threads"},
}
_CACHE_DTYPES = {"vllm": ("fp8",), "llama.cpp": ("f32", "f16", "bf16", "q8_0", "q4_0")}
_IN_THE_FILES = "save the model in that form, and name the new files as its source"
_UNABLE = {"vllm": ("adapter", "quantize"), "llama.cpp": ("adapter", "quantize", "dtype")}


class EngineOptions(Stored):
    """Settings of vLLM or llama.cpp. None of them can name a file, another model or code."""

    context_length: int | None = Field(
        None,
        ge=16,
        le=2**24,
        description="The most tokens in a prompt and its reply. By default, the model's limit.",
    )
    cache_dtype: Literal["fp8", "f32", "f16", "bf16", "q8_0", "q4_0"] | None = Field(
        None, description="The precision of the attention cache: fp8 for vllm, another for llama.cpp."
    )
    tensor_parallel: int | None = Field(
        None, ge=1, le=64, description="vllm: how many GPUs share each layer."
    )
    pipeline_parallel: int | None = Field(
        None, ge=1, le=64, description="vllm: the number of pipeline stages."
    )
    gpu_memory: float | None = Field(
        None, gt=0, le=1, description="vllm: the share of each GPU's memory to use."
    )
    batch_invariant: bool | None = Field(None, description="vllm: makes a reply independent of its batch.")
    tool_parser: Name | None = Field(None, description="vllm: the tool-call parser, such as hermes.")
    reasoning_parser: Name | None = Field(None, description="vllm: the reasoning parser, such as qwen3.")
    gpu_layers: int | None = Field(None, ge=0, le=9999, description="llama.cpp: the layers on the GPU.")
    threads: int | None = Field(None, ge=1, le=9999, description="llama.cpp: the number of CPU threads.")


def is_server(engine: Engine | None) -> bool:
    """Whether govern starts a server for it."""
    return engine not in (None, "transformers")


def check_engine(engine: Engine | None, options: EngineOptions | None, keys: Collection[str] = ()) -> None:
    """Raise ValueError for a setting that the engine would ignore, since the result would still claim it."""
    name, given = engine or "transformers", options.as_json() if options else {}
    if foreign := given.keys() - OPTIONS[name]:
        takes = ", ".join(sorted(OPTIONS[name])) or "none; choose an `engine`"
        raise ValueError(f"`{min(foreign)}` is not an option of the engine {name}, which takes {takes}")
    if "cache_dtype" in given and given["cache_dtype"] not in _CACHE_DTYPES[name]:
        raise ValueError(f"the `cache_dtype` of {name} is one of {', '.join(_CACHE_DTYPES[name])}")
    if unable := [key for key in _UNABLE.get(name, ()) if key in keys]:
        raise ValueError(f"the engine {name} cannot apply `{unable[0]}`: {_IN_THE_FILES}")
