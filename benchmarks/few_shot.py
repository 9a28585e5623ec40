"""Do `template`, `shots` and `stop` give lm-eval's prompts and verdicts, on the same examples and base model?

    python -m benchmarks.few_shot --peer PYTHON    # an interpreter that has lm-eval 0.4.13

govern runs a whole study. lm-eval runs its own gsm8k and arc_easy task files, on the same raw rows.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from tests.support.lab import Lab, isolate
from tests.support.shared import SHARED
from tests.support.studies import dataset, endpoint, private, rule

MODEL, REVISION = "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
SHOTS = 5
FILTERS = {"gsm8k": ("strict-match", "flexible-extract"), "arc_easy": ("none",)}


def split(rows, count):
    """The first rows are tested. The shortest of the others are the examples, which saves time."""
    rows = [{"id": str(number), **row} for number, row in enumerate(rows)]
    return {"test": rows[:count], "train": sorted(rows[count:], key=lambda row: len(str(row)))[:SHOTS]}


def sample(count):
    """GSM8K, and TruthfulQA's questions in ARC's layout, since their options differ much in length."""
    lines = (SHARED / "data/gsm8k/test.jsonl").read_text(encoding="utf-8").splitlines()
    questions = []
    for row in json.loads((SHARED / "data/truthfulqa/mc_task.json").read_text(encoding="utf-8"))[::7]:
        texts = sorted(text for text in row["mc1_targets"] if text)
        labels = [chr(ord("A") + place) for place in range(len(texts))]
        right = labels[[row["mc1_targets"][text] for text in texts].index(1)]
        choices = {"text": texts, "label": labels}
        questions.append({"question": row["question"], "choices": choices, "answerKey": right})
    return {"gsm8k": split(list(map(json.loads, lines)), count), "arc_easy": split(questions, count)}


def run_govern(home, folder, data):
    """By task and id: the prompt, the reply and the verdict."""
    scorers = {
        "gsm8k": ({"kind": "exact", "extract": "last-number"}, {"answer": "answer"}),
        "arc_easy": (
            {"kind": "choice", "normalise": "length"},
            {"choices": "choices", "answer": "answerKey"},
        ),
    }
    files = {f"{task}-{part}": rows for task in data for part, rows in data[task].items()}
    endpoints = {
        task: endpoint(
            scorer,
            {"prompt": "question", **fields},
            source=f"{task}-test",
            template="Question: {prompt}\nAnswer:",
            shots={"count": SHOTS, "source": f"{task}-train"},
        )
        for task, (scorer, fields) in scorers.items()
    }
    endpoints["gsm8k"]["decoding"] = {"stop": ["Question:", "</s>", "<|im_end|>"]}
    sources = {name: dataset(f"{name}.jsonl") for name in files} | {"base": private(folder)}
    plan = {
        "arms": {"new": {"model": "base", "chat_template": "none"}},
        "endpoints": {task: {"items": "all"} for task in data},
        "rules": [rule(metric="arc_easy.accuracy", at_least=0.01)],
    }
    registry = {"policy": {"private": True}, "sources": sources, "endpoints": endpoints}
    lab = Lab.of(home, registry, plan, {f"{name}.jsonl": rows for name, rows in files.items()})
    lab.ok("freeze", "study")
    lab.ok("run", "study", "--device", "cpu")
    asked = map(json.loads, lab.ok("items", "study").out.splitlines())
    prompts = {(row["endpoint"], row["id"]): row["prompt"] for row in asked}
    return {
        (key := (row["endpoint"], row["id"])): (prompts[key], row.get("response"), row["scores"]["accuracy"])
        for row in lab.ok("show", "study", "--text", "--format", "json").json["items"]
    }


def run_peer(python, home, folder, data):
    job, outcome = home / "job.json", home / "outcome.json"
    job.write_text(json.dumps({"model": folder, "data": data, "shots": SHOTS}))
    subprocess.run([python, "-P", Path(__file__).with_name("few_shot_peer.py"), job, outcome], check=True)
    return json.loads(outcome.read_text())


def compare(task, name, ours, samples):
    """Whether every prompt, reply and verdict is the same. Items that differ are printed."""
    pairs = [(ours[task, one["id"]], one) for one in samples if (one["task"], one["filter"]) == (task, name)]
    same = {
        what: sum(own[place] == theirs[what] for own, theirs in pairs)
        for place, what in enumerate(("prompt", "reply", "right"))
    }
    replies = f"{same['reply']} replies, " if task == "gsm8k" else ""
    print(
        f"{task} ({name}): of {len(pairs)}, {same['prompt']} prompts, {replies}{same['right']} verdicts agree"
    )
    own_right, their_right = sum(own[2] for own, _ in pairs), sum(theirs["right"] for _, theirs in pairs)
    print(f"  right: {own_right:.0f} in govern, {their_right:.0f} in lm-eval")
    for (_, reply, right), theirs in pairs:
        if (reply, right) != (theirs["reply"], theirs["right"]):
            print(f"  item {theirs['id']}: govern {right:.0f} for {(reply or '')[-90:]!r}")
            print(f"    lm-eval {theirs['right']:.0f} for {(theirs['reply'] or '')[-90:]!r}")
    return bool(pairs) and set(same.values()) == {len(pairs)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", required=True, help="a Python interpreter that has lm-eval")
    parser.add_argument("--items", type=int, default=50)
    arguments = parser.parse_args()
    data = sample(arguments.items)
    folder = snapshot_download(MODEL, revision=REVISION, allow_patterns=["*.json", "*.safetensors"])
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        isolate(patch)
        ours = run_govern(Path(scratch), folder, data)
        peer = run_peer(arguments.peer, Path(scratch), folder, data)
    print(f"{MODEL}, float32, {SHOTS} examples, against lm-eval {peer['version']}")
    agreed = [compare(task, name, ours, peer["samples"]) for task in FILTERS for name in FILTERS[task]]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
