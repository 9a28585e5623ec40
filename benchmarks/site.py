"""How the time of `govern site` grows with the studies, and the size of its largest page.

Every study runs the same items, which is the worst case: each page then lists the others' runs.
"""

import argparse
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.forgery import Forgery
from tests.support.lab import Lab, isolate
from tests.support.studies import marked, outcome, quiz, rule

MOST_GROWTH = 10
LARGEST_PAGE = 1_000_000


def timed(lab: Lab, *arguments: str) -> tuple[float, float]:
    """The wall and CPU seconds of a command in a process of its own."""
    wall, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = lab.process(*arguments)
    if done.code:
        sys.exit(done.text)
    return time.perf_counter() - wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def built_afresh(lab: Lab) -> tuple[float, float]:
    for name in ("site", "build"):
        shutil.rmtree(lab.root / name, ignore_errors=True)
    return timed(lab, "site")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=2, help="The quickest counts.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        isolate(patch)
        arms = {
            "old": marked(("1110" * options.items)[: options.items]),
            "new": marked(("11110" * options.items)[: options.items]),
        }
        lab = quiz(Path(scratch), arms, [rule(at_least=0.7), rule("no-worse", versus="old", at_least=-0.02)])
        outcome(lab)
        ledger, plans, walls = Forgery(lab, "study"), lab.root / "preregistrations", []
        for first, count in ((1, 10), (10, 100)):
            for name in (f"study-{number}" for number in range(first, count)):
                shutil.copy(plans / "study.yaml", plans / f"{name}.yaml")
                ledger.sign(study=name)
            lab.commit()
            wall, cpu = min(built_afresh(lab) for _ in range(options.rounds))
            walls.append(wall)
            print(f"{count} studies of {options.items:,} items, 2 arms: {wall:.1f} s ({cpu:.1f} s of CPU)")
        print(f"verify --site on the 100: {timed(lab, 'verify', '--site', 'build/site')[0]:.1f} s")
        largest = max(path.stat().st_size for path in (lab.root / "build/site").rglob("*.html"))
    growth = walls[1] / walls[0]
    print(f"10 times the studies: {growth:.1f} times the time (target: under {MOST_GROWTH})")
    print(f"largest page: {largest:,} bytes (target: at most {LARGEST_PAGE:,})")
    return int(growth >= MOST_GROWTH or largest > LARGEST_PAGE)


if __name__ == "__main__":
    sys.exit(main())
