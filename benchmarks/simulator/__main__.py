"""Counts the wrong passes of every cell under the latest analysis and under analysis 1, and then power.

Usage: python -m benchmarks.simulator [--trials N] [WORD ...]
"""

import argparse
import sys

from benchmarks.simulator import power
from benchmarks.simulator.cells import CELLS
from benchmarks.simulator.freezing import twin_of
from benchmarks.simulator.trials import tally
from govern.core.errors import BreachError


def attack(cell, trials):
    """Prints the cell's line, and says whether it held."""
    wrong, twin = tally(cell, trials), tally(twin_of(cell), trials // 8)
    try:
        before = f"{tally(cell, trials // 4, analysis=1).rate:.1%}"
    except BreachError:
        before = "-"
    problem = "LEAKS" if wrong.is_leak(cell) else "" if twin.passes else "TWIN NEVER PASSES"
    print(
        f"{cell.feature:22} {cell.name:34} {wrong.trials:6} {cell.budget:6.0%}",
        f"{wrong.clean / wrong.trials:6.1%} {wrong.rate:6.1%} {twin.rate:6.0%} {before:>10} {problem}",
        flush=True,
    )
    return not problem


def has_power(trials):
    held = True
    for cell in power.PLAIN:
        now, before = tally(cell, trials // 4), tally(cell, trials // 4, analysis=1)
        print(f"{cell.name}: {now.rate:.1%} of {now.trials} pass, and {before.rate:.1%} under analysis 1")
        held &= now.passes >= before.passes
    judged = tally(power.JUDGED, trials)
    print(f"{power.JUDGED.name}: {judged.rate:.1%} of {judged.trials} pass")
    return held and judged.rate >= power.LEAST_JUDGED_POWER


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=400, help="for a cell of average cost")
    parser.add_argument("words", nargs="*", help="only the cells with one of these in their feature or name")
    options = parser.parse_args()
    cells = [
        cell
        for cell in CELLS.values()
        if any(word in f"{cell.feature} {cell.name}" for word in options.words or [""])
    ]
    if not cells:
        parser.error("no cell has one of those words")
    print(f"{'Feature':22} {'Cell':34} Trials Budget  Clean    All   Twin Analysis 1")
    held = [attack(cell, options.trials) for cell in cells]
    if not options.words:
        held.append(has_power(options.trials))
    return not all(held)


if __name__ == "__main__":
    sys.exit(main())
