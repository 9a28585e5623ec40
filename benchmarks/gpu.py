"""The local runner against batched `generate` on one GPU. Needs no network: the weights are random.

    python -m benchmarks.gpu [--dtype float32]

The model is a Llama of 1.1B parameters at the default size. One token in 200 ends a reply, so that replies
differ in length. Only generation is timed, after a warm-up, and speeds are in generated tokens, because
outside float32 the two sides need not give the same replies.
"""

import argparse
import random
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import torch

from tests.support.local import answers, local, stock, user
from tests.support.models import tiny_chat_model, tiny_tokenizer

VOCABULARY = 32_000
WORDS = range(VOCABULARY - len(tiny_tokenizer()))
STOPS = list(range(1, VOCABULARY, 200))


def save_model(folder, layers, width):
    tiny_chat_model(
        folder,
        vocab_size=VOCABULARY,
        eos_token_id=STOPS,
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=width * 11 // 4,
        num_attention_heads=width // 64,
        num_key_value_heads=max(1, width // 512),
        head_dim=64,
        max_position_embeddings=4096,
        initializer_range=0.02,
    )
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens([f"[{word}]" for word in WORDS])
    tokenizer.save_pretrained(folder)


def plain(model, tokenizer, prompts, batch_size, tokens):
    texts = []
    for start in range(0, len(prompts), batch_size):
        chats = [user(prompt) for prompt in prompts[start : start + batch_size]]
        rendered = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        inputs = tokenizer(rendered, padding=True, padding_side="left", return_tensors="pt").to(model.device)
        output = model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
        for row in output[:, inputs["input_ids"].shape[1] :].tolist():
            end = next((place for place, token in enumerate(row) if token in STOPS), len(row))
            texts.append(tokenizer.decode(row[:end], skip_special_tokens=True))
    return texts


def timed(name, work, tokenizer):
    """Generated tokens a second, and the replies."""
    on_gpu = torch.cuda.is_available()
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    began = time.perf_counter()
    texts = work()
    seconds = time.perf_counter() - began
    speed = sum(map(len, tokenizer(texts)["input_ids"])) / seconds
    peak = f"{torch.cuda.max_memory_allocated() / 2**20:7.0f} MB" if on_gpu else ""
    print(f"{name:<22} {seconds:7.1f} s {speed:8.0f} tokens/s {peak}", flush=True)
    return speed, texts


def parse():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--dtype", default="bfloat16", choices=["bfloat16", "float16", "float32"])
    parser.add_argument("--layers", type=int, default=22)
    parser.add_argument("--width", type=int, default=2048, help="a power of two, from 64")
    parser.add_argument("--items", type=int, default=1024)
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[128, 512], help="for generate")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("this machine has no CUDA device")
    return options


def main():
    options, draw = parse(), random.Random(0)
    lengths = sorted(draw.randint(20, 200) for _ in range(options.items))
    prompts = ["".join(f"[{word}]" for word in draw.choices(WORDS, k=length)) for length in lengths]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_model(folder, options.layers, options.width)
        model, tokenizer = stock(folder, options.dtype)
        decoding = {"max_new_tokens": options.tokens}
        with closing(local(folder, device=options.device, dtype=options.dtype, decoding=decoding)) as runner:
            print(
                "{hardware}, {dtype}, torch {torch}, transformers {transformers}".format(**runner.describe())
            )
            answers(runner, prompts[:2])
            speed, ours = timed("govern", lambda: [one.text for one in answers(runner, prompts)], tokenizer)
        plain(model.to(options.device), tokenizer, prompts[:2], 2, options.tokens)
        best, theirs = max(
            timed(
                f"generate, batch {size}",
                partial(plain, model, tokenizer, prompts, size, options.tokens),
                tokenizer,
            )
            for size in options.batch_sizes
        )
    same = sum(one == other for one, other in zip(ours, theirs, strict=True))
    print(f"speed: {speed / best:.2f} times generate's best (target: at least 1)")
    print(f"identical replies: {same} of {len(prompts)}")
    return 0 if speed >= best else 1


if __name__ == "__main__":
    sys.exit(main())
