"""How a figure is set against a rule. Every analysis shares this, so it never changes."""

from collections.abc import Callable, Iterable, Sequence

from govern.core.analysis.qualification import ROUNDING
from govern.core.analysis.series import Series, flipped
from govern.core.format.figures import Estimate, RuleFigure, RuleVerdict, Verdict
from govern.core.format.plan import Rule
from govern.core.stats.paired import mcnemar

_SMALLEST_P = 1e-6
WORST_FIRST = ("fail", "not_applicable", "inconclusive", "pass")


def worst_of(rule: Rule, figures: Iterable[RuleFigure]) -> RuleFigure:
    return min(figures, key=lambda figure: (WORST_FIRST.index(figure.verdict), _margin(rule, figure)))


def study_verdict(rules: Sequence[Rule], figures: Sequence[RuleFigure]) -> Verdict:
    verdicts = {figure.verdict for rule, figure in zip(rules, figures, strict=True) if rule.blocking}
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "inconclusive"


def unsound(rule: Rule) -> RuleFigure:
    return RuleFigure(id=rule.id, verdict="inconclusive", cause="unsound")


def ends_of(rule: Rule, measured: Estimate) -> tuple[float | None, float | None]:
    return (measured.value, measured.value) if rule.basis == "estimate" else (measured.low, measured.high)


def compare(rule: Rule, measured: Estimate) -> RuleVerdict:
    low, high = ends_of(rule, measured)
    if low is None or high is None:
        return "inconclusive"
    least = float("-inf") if rule.at_least is None else rule.at_least - ROUNDING
    most = float("inf") if rule.at_most is None else rule.at_most + ROUNDING
    if least <= low and high <= most:
        return "pass"
    return "fail" if high < least or low > most else "inconclusive"


def allowed_by(rule: Rule, other: Series | None) -> int:
    return sum(other.unstable()) if other and rule.flips == "noise" else rule.max_failures or 0


def has_data(series: Series, other: Series | None) -> bool:
    """Whether some item has a score in each arm."""
    return any(None not in pair for pair in zip(series.amounts, (other or series).amounts, strict=True))


def p_value_of(
    rule: Rule, at: Callable[[float], Estimate], series: Series | None, other: Series | None
) -> tuple[float | None, str | None]:
    """A two-sided test of whether the true value is the rule's threshold."""
    if series is None or (rule.at_least is None) == (rule.at_most is None):
        return None, None
    threshold = rule.at_least if rule.at_least is not None else rule.at_most or 0.0
    if other and threshold == 0 and series.metric.has_verdicts and series.width == 1 and not series.clusters:
        return mcnemar(sum(flipped(other, series)), sum(flipped(series, other))), "exact McNemar"
    if at(0.95).low is None:
        return None, None
    rejected, kept = 1.0, _SMALLEST_P
    for _ in range(14):  # Halving the logarithm: three significant figures.
        level = (rejected * kept) ** 0.5
        interval = at(1 - level)
        if interval.low is None or interval.high is None or interval.low <= threshold <= interval.high:
            kept = level
        else:
            rejected = level
    return rejected, "inverted interval"


def _margin(rule: Rule, figure: RuleFigure) -> float:
    """How far the figure is on the good side of its rule."""
    if figure.value is None:
        return (figure.allowed or 0) - (figure.broke or 0)
    above = [] if rule.at_least is None else [figure.value - rule.at_least]
    return min(above if rule.at_most is None else [*above, rule.at_most - figure.value])
