"""Do `choice` and `perplexity` give lm-eval's log-likelihoods, on the same items, prompts and model?

    python -m benchmarks.likelihood --peer PYTHON    # an interpreter that has lm-eval 0.4.13

lm-eval builds its own prompts from the raw rows, and computes its own metrics.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

from govern.backends.base import Key, Request, Setup
from govern.backends.local import RUNNER
from govern.core.format.plan import Arm, Decoding
from govern.core.format.registry import Endpoint
from govern.scorers.base import Case
from govern.scorers.catalogue import scorer_class
from govern.sources.item import Item
from tests.support.shared import SHARED

MODEL, REVISION = "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
WINDOW = 128  # Shorter than the texts, so that the window slides.
TOLERANCE = 1e-3


def sample(questions, texts):
    """Evenly spaced TruthfulQA questions, and texts of three GSM8K problems with their solutions."""
    rows = json.loads((SHARED / "data/truthfulqa/mc_task.json").read_text(encoding="utf-8"))
    lines = (SHARED / "data/gsm8k/test.jsonl").read_text(encoding="utf-8").splitlines()
    problems = ["{question}\n{answer}".format(**json.loads(line)) for line in lines[: 3 * texts]]
    return (
        rows[:: max(len(rows) // questions, 1)][:questions],
        ["\n\n".join(problems[start : start + 3]) for start in range(0, len(problems), 3)],
    )


def weigh(runner, scorer_keys, fields):
    """Each item's request, likelihoods and scores."""
    endpoint = Endpoint(title="Benchmark", source="data", fields={}, scorer=scorer_keys)
    scorer = scorer_class(endpoint.scorer.kind)(endpoint)
    items = [Item(str(number), row) for number, row in enumerate(fields)]
    requests = [Request(Key("benchmark", item.id, 1), scorer.ask(item), 0) for item in items]
    responses = dict(runner.respond(requests))
    found = [responses[request.key].likelihoods for request in requests]
    scored = scorer.score([Case(item, "", weights) for item, weights in zip(items, found, strict=True)])
    return [request.ask for request in requests], found, scored


def run_peer(python, folder, questions, texts):
    with tempfile.TemporaryDirectory() as scratch:
        job, outcome = Path(scratch, "job.json"), Path(scratch, "outcome.json")
        job.write_text(
            json.dumps({"model": folder, "window": WINDOW, "questions": questions, "texts": texts})
        )
        script = Path(__file__).with_name("likelihood_peer.py")
        subprocess.run([python, "-P", script, job, outcome], check=True)
        return json.loads(outcome.read_text())


def compare_choice(runner, questions, peer):
    fields = [{"prompt": row["question"], "choices": row["mc1_targets"]} for row in questions]
    asks, found, scored = weigh(runner, {"kind": "choice"}, fields)
    # Looked up by prompt and option, so a prompt that differs from lm-eval's is an error.
    theirs = {(context, option): weight for context, option, weight in peer["options"]}
    gaps = [
        abs(weight.log_probability - theirs[ask.context, option])
        for ask, weights in zip(asks, found, strict=True)
        for option, weight in zip(ask.continuations, weights, strict=True)
    ]
    ours = [one.scores["accuracy"] for one in scored]
    print(f"choice: {len(asks)} questions, {len(gaps)} options, largest difference {max(gaps):.1e}")
    print(f"  right: {sum(ours):.0f} in govern, {sum(peer['right']):.0f} in lm-eval")
    return max(gaps) <= TOLERANCE and ours == peer["right"]


def compare_perplexity(runner, texts, peer):
    _, found, scored = weigh(runner, {"kind": "perplexity", "window": WINDOW}, [{"text": t} for t in texts])
    gap = max(
        abs(ours.log_probability - theirs) for (ours,), theirs in zip(found, peer["texts"], strict=True)
    )
    bits = sum(one.scores["bits_per_byte"] for one in scored)
    rate = bits / sum(one.totals["bits_per_byte"] for one in scored)
    tokens = sum(one.totals["perplexity"] for one in scored)
    print(f"perplexity: {len(texts)} texts, {tokens:.0f} tokens, largest difference {gap:.1e}")
    print(f"  bits per byte: {rate:.6f} in govern, {peer['bits_per_byte']:.6f} in lm-eval")
    return gap <= TOLERANCE and abs(rate - peer["bits_per_byte"]) <= TOLERANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", required=True, help="a Python interpreter that has lm-eval")
    parser.add_argument("--questions", type=int, default=40)
    parser.add_argument("--texts", type=int, default=6)
    arguments = parser.parse_args()
    questions, texts = sample(arguments.questions, arguments.texts)
    folder = snapshot_download(MODEL, revision=REVISION, allow_patterns=["*.json", "*.safetensors"])
    peer = run_peer(arguments.peer, folder, questions, texts)
    runner = RUNNER(Setup(Arm(model="subject"), Decoding(), {"subject": Path(folder)}, device="cpu"))
    print(f"{MODEL}, float32, against lm-eval {peer['version']}; tolerance {TOLERANCE:g}")
    agreed = [compare_choice(runner, questions, peer), compare_perplexity(runner, texts, peer)]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
