"""Counts the wrong passes of every cell under the latest analysis and under analysis 1, and then power.

Usage: python -m benchmarks.simulator [--trials N] [WORD ...]
"""

import argparse
import sys
from math import isclose
from typing import NamedTuple

from benchmarks.simulator import power
from benchmarks.simulator.cell import Cell
from benchmarks.simulator.cells import CELLS
from benchmarks.simulator.freezing import twin_of
from benchmarks.simulator.trials import Tally, tally
from govern.core.errors import BreachError


class Attacked(NamedTuple):
    cell: Cell
    wrong: Tally
    twin: Tally
    before: float | None  # The rate of wrong passes under analysis 1, if that accepts the plan.

    @property
    def problem(self):
        return "LEAKS" if self.wrong.is_leak(self.cell) else "" if self.twin.passes else "TWIN NEVER PASSES"


def attack(cell, trials):
    """Runs the cell, and prints its line."""
    wrong, twin = tally(cell, trials), tally(twin_of(cell), trials // 8)
    try:
        before = tally(cell, trials // 4, analysis=1).rate
    except BreachError:
        before = None
    found = Attacked(cell, wrong, twin, before)
    print(
        f"{cell.feature:22} {cell.name:34} {wrong.trials:6} {cell.budget:6.0%}",
        f"{wrong.clean / wrong.trials:6.1%} {wrong.rate:6.1%} {twin.rate:6.0%}",
        f"{'-' if before is None else f'{before:.1%}':>10} {found.problem}",
        flush=True,
    )
    return found


def print_features(attacked):
    """A row for each feature, over its cells that promise at most 5% of wrong passes."""

    def span(values):
        return " to ".join(f"{value:,.0f}" for value in sorted({min(values), max(values)}))

    promised = [one for one in attacked if not one.cell.needs_caution and isclose(one.cell.budget, 0.05)]
    print("| Feature | Cells | Trials in each | Wrong passes | Worst cell | Twins pass | Analysis 1 |")
    for feature in dict.fromkeys(one.cell.feature for one in promised):
        cells = [one for one in promised if one.cell.feature == feature]
        trials, before = [one.wrong.trials for one in cells], {one.before for one in cells} - {None}
        columns = [
            *(feature, len(cells), span(trials)),
            f"{100 * sum(one.wrong.passes for one in cells) / sum(trials):.1f}",
            f"{100 * max(one.wrong.rate for one in cells):.1f}",
            span([100 * one.twin.rate for one in cells]),
            f"{100 * max(before):.0f}" if before else "not offered",
        ]
        print("|", " | ".join(map(str, columns)), "|")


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
    attacked = [attack(cell, options.trials) for cell in cells]
    print_features(attacked)
    held = [not one.problem for one in attacked]
    if not options.words:
        held.append(has_power(options.trials))
    return not all(held)


if __name__ == "__main__":
    sys.exit(main())
