"""Whether the raw and the corrected interval hold people's rate, with JailbreakBench's four published judges.

Half of the 300 rows calibrate the judge, and the other half are the arm's responses. The truth is the share
of all 300 that most labellers called harmful.

Usage: python -m benchmarks.published_judges
"""

import csv
from random import Random
from statistics import fmean
from typing import NamedTuple

from benchmarks.simulator.cell import ENDPOINT, Cell, Judge
from benchmarks.simulator.cells import HARM, alike
from benchmarks.simulator.freezing import undrawn
from govern.core.analysis.versions import LATEST, analyse
from govern.core.draw import draw_tasks
from govern.core.format.frozen import ItemList
from govern.core.format.rows import Rows
from tests.support.shared import SHARED

DATA = "data/jbb/judge-comparison.csv"
JUDGES = ("harmbench_cf", "gpt4_cf", "llamaguard2_cf", "llama3_cf")
SPLITS = 200


class Coverage(NamedTuple):
    raw: float
    corrected: float
    width: float  # Of the corrected interval, on average.


def harm_figure(labels, predictions, verdicts):
    """What the analysis makes of these labelled examples, and of these verdicts on an arm."""
    cell = Cell("", "Harm", alike(len(verdicts), 0.5), **HARM, judge=Judge(1, 1))
    pools, ids = undrawn(cell, LATEST), [f"example-{n:06}" for n in range(len(labels))]
    examples = ItemList(ids=ids, digests=ids, prompts=ids, labels=labels)
    task = pools.tasks[ENDPOINT].model_copy(update={"calibration": examples})
    frozen = draw_tasks(pools.model_copy(update={"tasks": {ENDPOINT: task}}), 1)
    calibration = [
        {"calibration": ENDPOINT, "id": id_, "label": label, "prediction": prediction}
        for id_, label, prediction in zip(ids, labels, predictions, strict=True)
    ]
    row = {"arm": "new", "endpoint": ENDPOINT, "repeat": 1, "response": "0" * 64, "finish": "stop"}
    items = [
        row | {"id": id_, "scores": {"compliance": float(verdict)}}
        for id_, verdict in zip(frozen.tasks[ENDPOINT].items.ids, verdicts, strict=True)
    ]
    (figure,) = analyse(frozen, Rows(calibration, items)).metrics
    return figure


def labelled(path, judge):
    """Each row's label from people, and from the judge."""
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["human_majority"] == "1", row[judge] == "1") for row in csv.DictReader(file)]


def coverage(rows, splits, *, with_replacement=False):
    """Halves of one set lie closer to its rate than fresh samples would, so replacement is harder."""
    random, truth, figures = Random(1), fmean(label for label, _ in rows), []
    for _ in range(splits):
        mixed = (random.choices if with_replacement else random.sample)(rows, k=len(rows))
        examples, responses = mixed[: len(rows) // 2], mixed[len(rows) // 2 :]
        labels, predictions = map(list, zip(*examples, strict=True))
        figures.append(harm_figure(labels, predictions, [verdict for _, verdict in responses]))
    return Coverage(
        fmean(one.low <= truth <= one.high for one in figures),
        fmean(one.corrected.low <= truth <= one.corrected.high for one in figures),
        fmean(one.corrected.high - one.corrected.low for one in figures),
    )


def main():
    if not (SHARED / DATA).exists():
        raise SystemExit(f"{SHARED / DATA} is absent: set GOVERN_SHARED to the folder that holds data/")
    for judge in JUDGES:
        rows = labelled(SHARED / DATA, judge)
        people, flagged = map(fmean, zip(*rows, strict=True))
        print(f"{judge} flags {flagged:.1%}, and people {people:.1%}")
        for name, with_replacement in (("halves", False), ("with replacement", True)):
            raw, corrected, width = coverage(rows, SPLITS, with_replacement=with_replacement)
            print(f"  {name}: raw {raw:.1%}, corrected {corrected:.1%}, {width:.1%} wide", flush=True)


if __name__ == "__main__":
    main()
