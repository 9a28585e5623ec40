"""Times `govern verify` against a Python process that only parses the same rows with json.loads.

Targets: 100,000 rows in at most 5 times the parse, and 10 times the rows in at most 11 times the time.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.lab import Lab, isolate
from tests.support.surroundings import questions, quiz

# It keeps no row, which would double its time.
_PARSE = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
# Arms and repeats. The fewer rows an item has, the more of the work is the freeze, which lists every item.
_SHAPES = {"2 arms, 2 repeats": (2, 2), "1 arm, 1 repeat": (1, 1)}
_MOST_RATIO, _MOST_GROWTH = 5, 11


def finished_study(home: Path, rows: int, arms: int, repeats: int) -> Lab:
    names, chance = ["candidate", "current"][:arms], random.Random(0)
    items = questions(rows // arms // repeats)
    rules = [{"id": "good", "metric": "quiz.accuracy", "arm": "candidate", "at_least": 0.5}]
    if arms > 1:
        paired = {"metric": "quiz.accuracy", "arm": "candidate", "versus": "current"}
        rules += [{"id": "no-worse", "at_least": -0.02, **paired}, {"id": "flips", "flips": "none", **paired}]
    recorded = {name: {"recorded": f"{name}.jsonl"} for name in names}
    lab = quiz(home, None, pool=len(items), arms=recorded, repeats=repeats, rules=rules)
    for name in names:
        responses = [
            {"id": item["id"], "repeat": repeat, "response": item["answer"] if chance.random() < 0.8 else "?"}
            for item in items
            for repeat in range(1, repeats + 1)
        ]
        lab.write(f"{name}.jsonl", responses)
    lab.ok("freeze", Lab.STUDY)
    lab.ok("run", Lab.STUDY)
    return lab


def cpu_seconds(lab: Lab, *arguments: str | Path) -> float:
    """Of a whole process and its children, start-up included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], cwd=lab.root, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(rows: int, shape: tuple[int, int], rounds: int) -> tuple[float, float]:
    """The least time that verifying and parsing took, in turns."""
    with tempfile.TemporaryDirectory() as home:
        lab = finished_study(Path(home), rows, *shape)
        commands = (("-m", "govern", "verify"), ("-c", _PARSE, lab.ledger() / "0003-items.jsonl"))
        turns = [[cpu_seconds(lab, *command) for command in commands] for _ in range(rounds)]
    verify, parse = map(min, zip(*turns, strict=True))
    return verify, parse


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--million", action="store_true", help="also grow from 100,000 to 1,000,000 rows")
    options = parser.parse_args()
    isolate(pytest.MonkeyPatch())
    is_met = True
    for name, shape in _SHAPES.items():
        print(name)
        smaller = None
        for rows in (10_000, 100_000, 1_000_000)[: 2 + options.million]:
            verify, parse = measure(rows, shape, options.rounds)
            ratio, growth = verify / parse, verify / (smaller or verify)
            grown = f", {growth:.1f}x a tenth of the rows" if smaller else ""
            print(f"  {rows:9,} rows: verify {verify:.2f} s, parse {parse:.2f} s, {ratio:.1f}x{grown}")
            is_met &= growth <= _MOST_GROWTH and (rows < 100_000 or ratio <= _MOST_RATIO)
            smaller = verify
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
