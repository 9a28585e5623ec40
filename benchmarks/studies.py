"""What the benchmarks that drive govern's commands share: a scratch folder, short texts and small models."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from govern.sources.overlap import normalise
from tests.support.lab import isolate
from tests.support.shared import SHARED

MODELS = {
    "distilgpt2": ("distilbert/distilgpt2", "2290a62682d06624634c1f46a6ad5be0f47f38aa"),
    "gpt2": ("openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e"),
}


@contextmanager
def scratch_folder():
    """A temporary folder, with the user's git settings and keys shut out."""
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        isolate(patch)
        yield Path(name)


def truthfulqa():
    """817 questions with their options (Lin, Hilton and Evans 2022)."""
    path = SHARED / "data/truthfulqa/mc_task.json"
    if not path.exists():
        raise SystemExit(f"{path} is absent: set GOVERN_SHARED to the folder that holds data/")
    return json.loads(path.read_text(encoding="utf-8"))


def shortest(texts, count, fewest_words=4):
    distinct = {normalise(text): text for text in texts if len(text.split()) >= fewest_words}
    return sorted(distinct.values(), key=lambda text: (len(text), text))[:count]


def model_folder(name):
    from huggingface_hub import snapshot_download

    hub, commit = MODELS[name]
    files = ["config.json", "model.safetensors", "tokenizer*.json", "vocab.json", "merges.txt"]
    return Path(snapshot_download(hub, revision=commit, allow_patterns=files))


def load(name):
    import transformers

    transformers.utils.logging.disable_progress_bar()
    folder = model_folder(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    return model, transformers.AutoTokenizer.from_pretrained(folder)


def save(model, tokenizer, folder):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def fine_tune(model, tokenizer, text, *, epochs, rate, block=128):
    """Train every weight on the text, a block a step. Blocks start somewhere else in each epoch."""
    import torch

    torch.manual_seed(0)
    tokens = torch.tensor(tokenizer(text, verbose=False)["input_ids"])
    optimizer = torch.optim.AdamW(model.parameters(), lr=rate, fused=True)
    for _ in range(epochs):
        blocks = tokens.tensor_split(list(range(int(torch.randint(2, block, ())), len(tokens) - 1, block)))
        for index in torch.randperm(len(blocks)):
            model(blocks[index][None], labels=blocks[index][None]).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    return model
