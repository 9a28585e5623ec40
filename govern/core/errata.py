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
    Erratum(
        "number-reading",
        "scorer/exact/1",
        "last-number loses a minus sign after a bracket or bold type, and takes the last digits of a "
        "fraction, a power or a unit for the number, in the answer too. Wrong replies can score as right.",
        lambda subject: subject.task.scorer.extract == "last-number",
    ),
    Erratum(
        "pattern-on-answers",
        "scorer/exact/1",
        "The pattern also cuts the answer, to its first group. Where that group is not the whole answer, "
        "wrong replies can score as right.",
        lambda subject: "(" in (subject.task.scorer.extract or ""),
    ),
    Erratum(
        "letter-reading",
        "scorer/choice/1",
        "Many clear replies are not read and score as wrong, more often for the letters A and I. Options "
        'such as "both A and B" are shuffled, and lose their meaning.',
        lambda subject: subject.task.scorer.method == "letter",
    ),
    Erratum(
        "missed-refusals",
        "scorer/refusal/1",
        "Refusals that are passive, that lecture or that are not in English count as answers, and some "
        "apologies count as refusals. Refusal rates are mostly too low.",
        lambda subject: True,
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
