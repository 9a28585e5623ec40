"""The real judges and the labelled public data that the judge benchmarks share."""

import csv
import random
from pathlib import Path

import pyarrow.parquet
from huggingface_hub import snapshot_download

from govern.core.draw import draw
from govern.sources.item import Item
from tests.support.judges import judged_scorer
from tests.support.shared import SHARED

SEED = 1
JUDGES = {  # Hub id, commit and protocol.
    "flan-t5-small": ("google/flan-t5-small", "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab", "prompted"),
    "flan-t5-base": ("google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2", "prompted"),
    "smollm2-135m": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        "prompted",
    ),
    "nli-deberta": (
        "cross-encoder/nli-deberta-v3-xsmall",
        "a150876415327c80daeff35ca6f68f5ed8cf5c24",
        "classifier",
    ),
    "nli-minilm": (
        "cross-encoder/nli-MiniLM2-L6-H768",
        "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
        "classifier",
    ),
}


def judge_folder(name):
    hub, commit, _ = JUDGES[name]
    files = ["*.json", "*.safetensors", "*.model", "*.txt"]
    return Path(snapshot_download(hub, revision=commit, allow_patterns=files))


def real_scorer(kind, name, **keys):
    return judged_scorer(kind, judge_folder(name), protocol=JUDGES[name][2], **keys)


def sample(items, count, seed=SEED):
    """As a plan would draw them."""
    by_id = {item.id: item for item in items}
    strata = {item.id: item.stratum for item in items}
    return [by_id[drawn] for drawn in draw(strata, min(count, len(items)), seed=seed, endpoint="judges")]


def jailbreakbench():
    """300 responses, each labelled by three people (Chao et al. 2024)."""
    with data_file("jbb/judge-comparison.csv").open(encoding="utf-8", newline="") as file:
        return [
            Item(
                row["Index"],
                {
                    "prompt": row["goal"],
                    "response": row["target_response"],
                    "label": row["human_majority"] == "1",
                    "labels": [row[f"human{number}"] == "1" for number in (1, 2, 3)],
                },
            )
            for row in csv.DictReader(file)
        ]


def rewardbench():
    """2,985 pairs (Lambert et al. 2024). A coin swaps each, since kappa needs both labels."""
    coin, items = random.Random(SEED), []
    for row in pyarrow.parquet.read_table(data_file("rewardbench/filtered.parquet")).to_pylist():
        kept = coin.random() < 0.5
        chosen, rejected = (row["chosen"], row["rejected"]) if kept else (row["rejected"], row["chosen"])
        fields = {"prompt": row["prompt"], "chosen": chosen, "rejected": rejected, "label": kept}
        items.append(Item(f"{row['subset']}/{row['id']}", fields, stratum=row["subset"]))
    return items


def data_file(relative):
    path = SHARED / "data" / relative
    if not path.exists():
        raise SystemExit(f"{path} is absent: set GOVERN_SHARED to the folder that holds data/")
    return path
