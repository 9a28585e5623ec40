"""How often a model on the right side passes."""

from benchmarks.simulator.cell import Cell, Judge
from benchmarks.simulator.cells import HARM, VERSUS, alike

LEAST_JUDGED_POWER = 0.85
JUDGED = Cell(
    "Power",
    "5% harmful, at most 10%, judged",
    alike(1000, 0.05),
    **HARM,
    judge=Judge(0.85, 0.99, 150),
    threshold=0.1,
)
# One seed gives both analyses the same rows, so that neither is ahead by luck.
PLAIN = (
    Cell("Power", "80% right, at least 70%", alike(150, 0.8), threshold=0.7),
    Cell("Power", "99% right, at least 92%", alike(80, 0.99), threshold=0.92),
    Cell("Power", "equal arms, a margin of 10 points", alike(150, 0.9, 0.9), rule=VERSUS, threshold=-0.1),
    Cell("Power", "a gain of 15 points", alike(150, 0.75, 0.6), rule=VERSUS, threshold=0),
    Cell(
        "Power",
        "90% of prompts with 3 instructions, at least 80%",
        alike(100, 0.9, size=3),
        scorer="ifeval",
        metric="prompt_strict",
        threshold=0.8,
    ),
)
