"""The known flaws of released analyses and scorers, and the rules that each touches.

A study that is touched still verifies and keeps its signed verdict. Its report carries the erratum.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from govern.core.format.figures import Figures
from govern.core.format.frozen import Frozen, Task
from govern.core.format.plan import Rule


class Subject(NamedTuple):
    """One rule of a study, with the task that it is about."""

    rule: Rule
    task: Task
    figures: Figures | None  # None before there is a result.


class Erratum(NamedTuple):
    id: str
    of: str  # The flawed version: analysis/N, or scorer/KIND/VERSION.
    text: str
    touches: Callable[[Subject], object]


ERRATA = (
    Erratum(
        "judge-errors",
        "analysis/1",
        "The interval takes the scorer's verdicts as true, and leaves out the errors that its calibration "
        "measured. A model on the wrong side of the threshold can pass far more often than stated.",
        lambda subject: subject.task.calibration,
    ),
    Erratum(
        "unweighted-strata",
        "analysis/1",
        "Every drawn item counts equally, although the draw gives small strata more than their share.",
        lambda subject: subject.task.items.strata and subject.rule.is_bound,
    ),
)


def errata_for(frozen: Frozen, figures: Figures | None) -> Iterator[tuple[Erratum, list[str]]]:
    """Each erratum that touches the study, with the ids of the rules that it touches."""
    rules = (rule for rule in frozen.plan.rules if rule.endpoint in frozen.tasks)
    subjects = [Subject(rule, frozen.tasks[rule.endpoint], figures) for rule in rules]
    for erratum in ERRATA:
        used = (one for one in subjects if erratum.of in _versions(frozen, one.task))
        if touched := [one.rule.id for one in used if erratum.touches(one)]:
            yield erratum, touched


def _versions(frozen: Frozen, task: Task) -> tuple[str, str]:
    return f"analysis/{frozen.analysis_version}", f"scorer/{task.scorer.kind}/{task.code.version}"
