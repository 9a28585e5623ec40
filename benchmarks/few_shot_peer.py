"""lm-eval's side of benchmarks.few_shot. It runs in the peer's environment, without govern."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

import lm_eval
import yaml
from datasets import Dataset, DatasetDict
from lm_eval.api.task import ConfigurableTask
from lm_eval.evaluator import evaluate
from lm_eval.models.huggingface import HFLM

TASK_FILES = {"gsm8k": "gsm8k/gsm8k.yaml", "arc_easy": "arc/arc_easy.yaml"}


def run(model, name, parts, shots):
    """lm-eval's own task, with these rows as its data and the first training rows as its examples."""
    config = yaml.safe_load((Path(lm_eval.__file__).parent / "tasks" / TASK_FILES[name]).read_text())
    config |= {
        "custom_dataset": lambda **_: DatasetDict({part: Dataset.from_list(parts[part]) for part in parts}),
        "validation_split": None,
        "fewshot_split": "train",
        "fewshot_config": {"sampler": "first_n"},
        "num_fewshot": shots,
    }
    outcome = evaluate(model, {name: ConfigurableTask(config=config)}, bootstrap_iters=0, log_samples=True)
    for sample in outcome["samples"][name]:
        is_generated = config["output_type"] == "generate_until"
        yield {
            "task": name,
            "filter": sample["filter"],
            "id": sample["doc"]["id"],
            "prompt": sample["arguments"][0][0],
            "reply": sample["resps"][0][0] if is_generated else None,
            "right": float(sample["exact_match" if is_generated else "acc_norm"]),
        }


def main(job_file, outcome_file):
    job = json.loads(Path(job_file).read_text())
    model = HFLM(job["model"], dtype="float32", device="cpu", batch_size=10)
    samples = [one for name, parts in job["data"].items() for one in run(model, name, parts, job["shots"])]
    Path(outcome_file).write_text(json.dumps({"version": version("lm_eval"), "samples": samples}))


if __name__ == "__main__":
    main(*sys.argv[1:])
