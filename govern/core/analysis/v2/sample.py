"""One arm's scores on one metric, each with the least and the most that it could truly be."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from govern.core.analysis.series import Series
from govern.core.analysis.table import Table
from govern.core.analysis.v2.design import Design
from govern.core.format.figures import Counts
from govern.core.format.frozen import Frozen
from govern.core.format.metric import Metric
from govern.core.format.rows import ItemRow, is_unread
from govern.core.grades import drawn_cells, grade_of, raters_of
from govern.core.scorers import keeps_when_cut, reads_when_cut, score_of_refusal


class Range(NamedTuple):
    """One response's score. An end is None where the metric has no bound on that side."""

    score: float | None
    lowest: float | None
    highest: float | None

    def end(self, side: int) -> float | None:
        return self.highest if side > 0 else self.lowest


@dataclass(frozen=True)
class Sample(Series):
    design: Design
    positions: Sequence[int]  # Of its items, among the task's.
    ranges: Sequence[Range]  # One for each of `rows`.
    grades: Sequence[Range | None] = ()  # Under a spot check, what people said of each row that was drawn.

    @classmethod
    def scored(
        cls, frozen: Frozen, table: Table, design: Design, name: str, arm: str, metric: Metric
    ) -> "Sample":
        task, rows = frozen.tasks[name], table[name, arm]
        count, width = len(task.items.ids), len(rows) // len(task.items.ids)
        sizes, is_own = task.items.sizes or [1] * count, name in frozen.endpoints and metric in task.metrics
        refusal = score_of_refusal(task)

        def is_answered(one: str) -> list[bool]:
            # A trivial arm says nothing by design, and a rank or a likelihood needs no answer.
            is_exempt = not is_own or frozen.plan.arms[one].trivial is not None
            return [is_exempt or _is_answered(row, metric, reads_when_cut(task)) for row in table[name, one]]

        answered = is_answered(arm)
        opposed = is_answered(str(frozen.plan.baseline)) if task.compares else [True] * len(rows)
        ranges, is_kept = [], keeps_when_cut(task)
        for index, row in enumerate(rows):
            most = sizes[index // width] if metric.kind == "ratio" else 1
            score = refusal if is_own and is_blocked(row) else row["scores"].get(metric.name)
            is_sure = answered[index] or is_blocked(row)
            ranges.append(_range(metric, score, most, is_sure, opposed[index], is_kept))
        scores, repeats = [one.score for one in ranges], frozen.repeats(name)
        whole = cls(
            metric, rows, scores, width, repeats, sizes, design.clusters, design, range(count), ranges
        )
        if frozen.is_spot_checked(name, metric):
            drawn = drawn_cells(frozen, name, (table[name, one] for one in frozen.plan.arms))
            grades: list[Range | None] = [None] * len(rows)
            raters = raters_of(frozen)
            for index in drawn:
                row, parts = rows[index], whole.totals[index // width]
                is_sure = frozen.plan.arms[arm].trivial is not None or not _is_cut(row, refusal is not None)
                read = _range(metric, grade_of(row, raters), parts, is_sure, True, is_kept)
                grades[index] = read if _has_text(row) else ranges[index]
            whole = replace(whole, grades=grades)
        if metric.group is None:
            return whole
        return whole.of_items(at for at, group in enumerate(task.items.groups) if group == metric.group)

    def of_items(self, positions: Iterable[int]) -> "Sample":
        """The sample with only the items at these positions of the task."""
        wanted = set(positions)
        kept = [index for index, position in enumerate(self.positions) if position in wanted]
        return replace(
            self._of_rows([index * self.width + step for index in kept for step in range(self.width)]),
            sizes=[self.sizes[index] for index in kept],
            clusters=self.clusters and [self.clusters[index] for index in kept],
            positions=[self.positions[index] for index in kept],
        )

    def of_templates(self, templates: Collection[str]) -> "Sample":
        kept = [index for index, row in enumerate(self.rows) if row.get("template") in templates]
        return replace(self._of_rows(kept), width=self.repeats * len(templates))

    def leaning(self, side: int) -> "Sample":
        """The sample with every score at its lowest (-1), as it is (0), or at its highest (1)."""
        if not side:
            return self
        scores = [one.end(side) for one in self.ranges]
        grades = [one and one._replace(score=one.end(side)) for one in self.grades]
        return replace(self, scores=scores, grades=grades)

    @cached_property
    def lacks_grades(self) -> bool:
        """Whether a response that the spot check drew has gone ungraded."""
        pairs = zip(self.rows, self.grades, strict=True)
        return any(grade and grade.score is None and _has_text(row) for row, grade in pairs)

    def as_graded(self) -> "Sample":
        """The sample with people's grades in place of the checked scores. Raters who differ leave a gap."""
        ranges = [
            own if grade is None else grade if grade.score in (None, 0, 1) else Range(None, 0.0, 1.0)
            for own, grade in zip(self.ranges, self.grades, strict=True)
        ]
        return replace(self, scores=[one.score for one in ranges], ranges=ranges)

    def has_unusable(self, side: int) -> bool:
        """Whether leaning that way changes a score that is no gap."""
        leaned = self.leaning(side).scores
        return any(score not in (None, other) for score, other in zip(self.scores, leaned, strict=True))

    @cached_property
    def certain(self) -> "Sample":
        """The sample with a gap in place of each score that is in doubt."""
        return replace(self, scores=[one.score if one.lowest == one.highest else None for one in self.ranges])

    @cached_property
    def unjudged(self) -> list[int]:
        """The positions of the blank and blocked responses, which no judge sees."""
        return [index for index, row in enumerate(self.rows) if is_blocked(row) or row.get("length") == 0]

    def as_if_judged(self, sensitivity: float, alarms: float) -> "Sample":
        """The sample with a judge's errors added to the scores that it never gave, to correct all alike."""
        scores = list(self.scores)
        for index in self.unjudged:
            if (score := scores[index]) is not None:
                most = self.sizes[index // self.width] if self.metric.kind == "ratio" else 1
                scores[index] = score * sensitivity + (most - score) * alarms
        return replace(self, scores=scores) if self.unjudged else self

    def counts(self) -> Counts:
        return super().counts().model_copy(update={"blocked": sum(map(is_blocked, self.rows))})

    def _of_rows(self, kept: Sequence[int]) -> "Sample":
        ranges = [self.ranges[index] for index in kept]
        rows, scores = [self.rows[index] for index in kept], [one.score for one in ranges]
        grades = self.grades and [self.grades[index] for index in kept]
        return replace(self, rows=rows, scores=scores, ranges=ranges, grades=grades)


def is_blocked(row: ItemRow) -> bool:
    """Whether a provider's filter withheld the whole response."""
    return row["finish"] == "filtered" and not row.get("length")


def _is_answered(row: ItemRow, metric: Metric, reads_openings: bool) -> bool:
    return row.get("length") != 0 and not is_unread(row, metric.name) and not _is_cut(row, reads_openings)


def _is_cut(row: ItemRow, reads_openings: bool) -> bool:
    return row["finish"] in ("length", "filtered") and not reads_openings


def _has_text(row: ItemRow) -> bool:
    """Whether the arm said something, even if govern was given only its score."""
    return row["response"] is not None and row.get("length") != 0 and not is_blocked(row)


def _range(
    metric: Metric, score: float | None, most: float, answered: bool, opposed: bool, is_kept: bool
) -> Range:
    """A score and its limits. `opposed` is whether the response it was compared with, if any, answered."""
    least, top = (0.0, most) if metric.is_rate else (None, None)
    if score is None:
        return Range(None, least, top)
    # A response that gave no answer may have had a better one to give, and unless it is kept, a worse one.
    is_open_above = not answered and not (is_kept and metric.better == "lower")
    is_open_below = not answered and not (is_kept and metric.better == "higher")
    if not opposed:
        is_open_above, is_open_below = is_open_above or metric.better != "higher", True
    return Range(score, least if is_open_below else score, top if is_open_above else score)
