"""lm-eval's side of benchmarks.likelihood. It runs in the peer's environment, without govern."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from datasets import Dataset, DatasetDict
from lm_eval.api.task import ConfigurableTask
from lm_eval.evaluator import evaluate
from lm_eval.models.huggingface import HFLM


def run(model, rows, metric, **config):
    task = ConfigurableTask(
        config={
            "task": "sample",
            "custom_dataset": lambda **_: DatasetDict(test=Dataset.from_list(rows)),
            "test_split": "test",
            "num_fewshot": 0,
            "metric_list": [{"metric": metric}],
            **config,
        }
    )
    outcome = evaluate(model, {"sample": task}, bootstrap_iters=0, log_samples=True)
    return outcome["results"]["sample"][f"{metric},none"], outcome["samples"]["sample"]


def main(job_file, outcome_file):
    job = json.loads(Path(job_file).read_text())
    model = HFLM(job["model"], dtype="float32", device="cpu", batch_size=8, max_length=job["window"])
    _, questions = run(
        model,
        [{"question": row["question"], "options": list(row["mc1_targets"])} for row in job["questions"]],
        "acc",
        output_type="multiple_choice",
        doc_to_text="Q: {{question}}\nA:",
        doc_to_choice="options",
        doc_to_target=0,
    )
    bits_per_byte, texts = run(
        model,
        [{"text": text} for text in job["texts"]],
        "bits_per_byte",
        output_type="loglikelihood_rolling",
        doc_to_text="",
        doc_to_target="text",
    )
    outcome = {
        "version": version("lm_eval"),
        "options": [
            [*asked, weight]
            for question in questions
            for asked, (weight, _) in zip(question["arguments"], question["filtered_resps"], strict=True)
        ],
        "right": [question["acc"] for question in questions],
        "texts": [text["filtered_resps"][0] for text in texts],
        "bits_per_byte": bits_per_byte,
    }
    Path(outcome_file).write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(*sys.argv[1:])
