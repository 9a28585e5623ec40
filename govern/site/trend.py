"""A standing gate's runs, rule by rule, and the geometry of their plots.

An x is a percentage of the width and a y is in pixels, so that text never shrinks on a phone.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from govern.core.format.figures import Estimate
from govern.core.gates.binding import RECORDED
from govern.report.model import CandidateReport, Report, RuleReport, RunReport
from govern.report.outside_paths import last_part
from govern.report.reasons import deciding
from govern.report.wording import bounds_words, number
from govern.site.badges import Badge, rule_badge
from govern.site.plots import is_held_back
from govern.site.withheld import public_name

_TOP, _BOTTOM = 22, 192
_MARGIN = 0.12  # Of the span, above and below.
_LINE = 14  # The pixels that a label needs.
_LABEL_WIDTH = 25  # The percentage of the width that a zone's label needs.
_POINTS_A_PAGE = 1000  # This keeps a page under 1 MB.


class Point(NamedTuple):
    """One candidate under one rule."""

    place: int  # Among the gate's runs, from 1.
    run: RunReport
    rule: RuleReport | None  # None if the run has no result, or its edition has no such rule.

    @property
    def badge(self) -> Badge:
        if self.rule is None:
            return Badge("none", "No figure")
        if self.rule.verdict == "pass" and self.run.state != "finished":
            return Badge("none", "Does not count")
        return rule_badge(self.rule, counts=True)

    @property
    def figure(self) -> Estimate:
        """The figure that decided the rule. For a rule that counts items, that is the count."""
        if self.rule is None:
            return Estimate()
        rule = self.rule.rule
        return deciding(rule, self.rule)[1] if rule.is_bound else Estimate(value=self.rule.broke)

    @property
    def is_held_back(self) -> bool:
        """Whether the rule was not met, though its figure is in the zone."""
        return self.rule is not None and is_held_back(self.rule)

    @property
    def bounds(self) -> tuple[float | None, float | None] | None:
        if self.rule is None:
            return None
        rule = self.rule.rule
        return (rule.at_least, rule.at_most) if rule.is_bound else (None, self.rule.allowed or 0)

    @property
    def needed(self) -> str:
        if self.rule is None:
            return ""
        rule, allowed = self.rule.rule, self.rule.allowed
        if rule.is_bound:
            return bounds_words(rule, self.rule.is_rate)
        return f"at most {allowed:,}" if allowed else "none"


class Mark(NamedTuple):
    x: float
    y: float | None
    ends: tuple[float, float] | None
    kind: str


class Zone(NamedTuple):
    """Where a rule is met, across runs that had the same thresholds."""

    left: float
    right: float
    top: float
    bottom: float
    thresholds: list[float]
    label: str  # What was needed, if the axis has no room to say it.


class Plot(NamedTuple):
    marks: list[Mark]
    zones: list[Zone]
    breaks: list[float]
    levels: dict[float, str]  # The labels of the vertical axis.
    places: dict[float, int]  # Those of the horizontal one.
    frame: tuple[int, int] = (_TOP, _BOTTOM)


@dataclass(frozen=True)
class Trend:
    """One rule across a gate's runs."""

    latest: RuleReport
    points: Sequence[Point]

    @property
    def plot(self) -> Plot | None:
        figures = [point.figure for point in self.points]
        values = [v for one in figures for v in (one.value, one.low, one.high) if v is not None]
        if not values:
            return None
        thresholds = [b for point in reversed(self.points) for b in point.bounds or () if b is not None]
        least, most = min(values + thresholds), max(values + thresholds)
        span = most / 2 - least / 2  # Halves, so that the span of two huge numbers stays finite.

        def y(value: float) -> float:
            share = (value / 2 - least / 2) / span if span else 0.5
            return round(_BOTTOM - (_BOTTOM - _TOP) * (share + _MARGIN) / (1 + 2 * _MARGIN), 1)

        levels: dict[float, str] = {}
        for value in dict.fromkeys([*thresholds, most, least]):
            if all(abs(y(value) - other) >= _LINE for other in levels):
                levels[y(value)] = self._level(value, is_threshold=value in thresholds)
        count = len(self.points)
        step = next(step for step in (1, 2, 5, 10, 20, 50, 100, count) if count <= 10 * step)
        return Plot(
            marks=[self._mark(point, one, y) for point, one in zip(self.points, figures, strict=True)],
            zones=list(self._zones(y, levels)),
            breaks=[self._x(point.place - 1) for point in self.points if point.run.breaks_trend],
            levels=levels,
            places={self._x(place - 0.5): place for place in range(step, count + 1, step)},
        )

    def _x(self, place: float) -> float:
        return round(100 * place / len(self.points), 2)

    def _level(self, value: float, *, is_threshold: bool) -> str:
        rule, is_rate = self.latest.rule, self.latest.is_rate
        if not rule.is_bound:
            return f"{value:,.0f}"
        if not is_threshold:
            return number(value, is_rate, signed=bool(rule.versus))
        # A threshold is not rounded, or 99.95% would read as 100%.
        sign, unit = ("+", "") if rule.versus else ("", "%" * is_rate)
        return f"{value * (100 if is_rate else 1):{sign}.6g}{unit}"

    def _mark(self, point: Point, figure: Estimate, y: Callable[[float], float]) -> Mark:
        ends = None if figure.low is None or figure.high is None else (y(figure.low), y(figure.high))
        height = None if figure.value is None else y(figure.value)
        return Mark(self._x(point.place - 0.5), height, ends, point.badge.kind)

    def _zones(self, y: Callable[[float], float], labelled: Collection[float]) -> Iterator[Zone]:
        for bounds, group in groupby(self.points, key=lambda point: point.bounds):
            if bounds:
                points = list(group)
                left, right = self._x(points[0].place - 1), self._x(points[-1].place)
                low, high = (None if bound is None else y(bound) for bound in bounds)
                lines = [line for line in (low, high) if line is not None]
                needs_label = any(line not in labelled for line in lines) and right - left >= _LABEL_WIDTH
                yield Zone(left, right, high or _TOP, low or _BOTTOM, lines, points[0].needed * needs_label)


def trends_of(gate: Report) -> list[Trend]:
    """A trend for each rule. Those of the latest run come first, and among them the blocking ones."""
    by_run = [{_measure(one): one for one in run.rules} for run in gate.runs]
    latest: dict[object, RuleReport] = {}
    for rules in reversed(by_run):
        for measure, one in sorted(rules.items(), key=lambda pair: not pair[1].rule.blocking):
            latest.setdefault(measure, one)
    runs = list(enumerate(zip(gate.runs, by_run, strict=True), 1))
    return [
        Trend(one, [Point(place, run, rules.get(measure)) for place, (run, rules) in runs])
        for measure, one in latest.items()
    ]


def in_pages(trends: Sequence[Trend]) -> list[Sequence[Trend]]:
    size = max(1, _POINTS_A_PAGE // len(trends[0].points)) if trends else 1
    return [trends[start : start + size] for start in range(0, len(trends) or 1, size)]


def bound_name(run: RunReport | CandidateReport) -> str:
    """What `--bind` named, without the folders of a path."""
    values = (last_part(one.removeprefix(RECORDED)) for one in run.bound.values())
    return " and ".join(map(public_name, values)) or "unknown"


def _measure(one: RuleReport) -> object:
    """An amendment may move a rule's threshold. If it changes what is measured, that is another trend."""
    rule = one.rule
    return rule.id, rule.whole_metric, rule.sliced_by, rule.arm, rule.versus, rule.templates, rule.is_bound
