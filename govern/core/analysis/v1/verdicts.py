"""From a rule and its measures to a verdict. Whatever is in doubt does not pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from govern.core.analysis.qualification import ROUNDING
from govern.core.analysis.series import Series, flipped
from govern.core.analysis.table import Blanks, Cell
from govern.core.analysis.v1.estimates import difference, estimate
from govern.core.analysis.v1.measures import Measure, Measures
from govern.core.format.figures import Cause, Estimate, RuleFigure, RuleVerdict, Verdict
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Rule
from govern.core.soundness import retry_flaws
from govern.core.stats.paired import mcnemar

_SMALLEST_P = 1e-6
_WORST_FIRST = ("fail", "not_applicable", "inconclusive", "pass")

_LeftOut = tuple[frozenset[Cell], frozenset[Cell]]  # Of the rule's arm, and of its `versus` arm.
_NOTHING: _LeftOut = (frozenset(), frozenset())


@dataclass(frozen=True)
class Referee:
    """Judges rules on one attempt's measures."""

    frozen: Frozen
    measures: Measures
    blanks: Blanks

    def judge(self, rule: Rule, stand_in: str | None = None) -> RuleFigure:
        """With `stand_in`, the verdict that this arm would get in place of the rule's own."""
        # A signed plan is sound, but the rules of a post hoc amendment are tried on the earlier plan.
        if any(retry_flaws(self.frozen.plan, rule)):
            return _unsound(rule)
        rule = rule.model_copy(update={"arm": stand_in or rule.arm})
        endpoint = self.frozen.endpoints.get(rule.endpoint)
        if rule.templates == "mean" or not (endpoint and endpoint.templates):
            return self._judge_on(rule, rule.metric)
        each = [
            self._judge_on(rule, f"{rule.metric}@{name}").model_copy(update={"template": name})
            for name in endpoint.templates
        ]
        return min(each, key=lambda figure: (_WORST_FIRST.index(figure.verdict), _margin(rule, figure)))

    def _judge_on(self, rule: Rule, metric: str) -> RuleFigure:
        ours = self.measures.get((metric, rule.arm))
        theirs = self.measures.get((metric, rule.versus)) if rule.versus else None
        other = theirs.series if theirs else None
        if ours is None or (rule.versus and not (ours.series and other)):
            return _unsound(rule)
        blanks = (self._blanks(rule, rule.arm), self._blanks(rule, rule.versus))
        if rule.is_bound:
            return _judge_bound(rule, ours, other, blanks, self.frozen.plan.gate_confidence)
        if ours.series and ours.series.metric.has_verdicts:
            return _judge_count(rule, ours.series, other, blanks)
        return _unsound(rule)

    def _blanks(self, rule: Rule, arm: str | None) -> frozenset[Cell]:
        return self.blanks.get((rule.endpoint, arm or ""), frozenset())


def study_verdict(rules: Sequence[Rule], figures: Sequence[RuleFigure]) -> Verdict:
    verdicts = {figure.verdict for rule, figure in zip(rules, figures, strict=True) if rule.blocking}
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "inconclusive"


def _unsound(rule: Rule) -> RuleFigure:
    return RuleFigure(id=rule.id, verdict="inconclusive", cause="unsound")


def _tried_again(holds: Callable[[_LeftOut], bool], blanks: _LeftOut) -> tuple[RuleVerdict, Cause]:
    """A pass must hold with every gap against it, and then without the blank responses too.

    A blank is scored as wrong. Unchecked, that would help it under a ceiling, and help an arm past a
    baseline that said nothing.
    """
    if not holds(_NOTHING):
        return "inconclusive", "gaps"
    if any(blanks) and not holds(blanks):
        return "inconclusive", "empty"
    return "pass", "measured"


def _judge_bound(
    rule: Rule, ours: Measure, other: Series | None, blanks: _LeftOut, confidence: float
) -> RuleFigure:
    at = _estimator(ours.series, other) if ours.series else ours.at
    measured = at(confidence)
    verdict = _compare(rule, measured)
    cause: Cause = "no-data" if None in _ends(rule, measured) else "measured"
    if verdict == "pass":
        verdict, cause = _tried_again(partial(_bound_holds, rule, ours, other, confidence), blanks)
    p_value, p_method = (None, None) if rule.blocking else _p_value(rule, at, ours.series, other)
    return RuleFigure(
        id=rule.id, verdict=verdict, cause=cause, p_value=p_value, p_method=p_method, **dict(measured)
    )


def _bound_holds(
    rule: Rule, ours: Measure, other: Series | None, confidence: float, left_out: _LeftOut
) -> bool:
    """Whether a bound that was met would still be, with every gap in either arm against it."""
    series, counts = ours.series, ours.counts
    has_gaps = counts.missing or counts.unclear or (other and other.has_gaps)
    if series is None:  # A figure with no score for each item has no worst case to try.
        return not has_gaps and not (left_out[0] and counts.empty == counts.responses)
    if not has_gaps:
        cases = [(series, other)] if any(left_out) else []
    elif series.metric.is_rate:
        worst = [rate for rate, bound in ((0.0, rule.at_least), (1.0, rule.at_most)) if bound is not None]
        cases = [(series.filled(rate), other and other.filled(1 - rate)) for rate in worst]
    else:
        return False  # Nor has a score without bounds.
    estimators = (_estimator(a.without(left_out[0]), b and b.without(left_out[1])) for a, b in cases)
    return all(_compare(rule, at(confidence)) == "pass" for at in estimators)


def _estimator(series: Series, other: Series | None) -> Callable[[float], Estimate]:
    return partial(difference, series, other) if other else partial(estimate, series, gate=True)


def _ends(rule: Rule, measured: Estimate) -> tuple[float | None, float | None]:
    return (measured.value, measured.value) if rule.basis == "estimate" else (measured.low, measured.high)


def _compare(rule: Rule, measured: Estimate) -> RuleVerdict:
    low, high = _ends(rule, measured)
    if low is None or high is None:
        return "inconclusive"
    least = float("-inf") if rule.at_least is None else rule.at_least - ROUNDING
    most = float("inf") if rule.at_most is None else rule.at_most + ROUNDING
    if least <= low and high <= most:
        return "pass"
    return "fail" if high < least or low > most else "inconclusive"


def _judge_count(rule: Rule, series: Series, other: Series | None, blanks: _LeftOut) -> RuleFigure:
    broke = sum(flipped(other, series) if other else series.wrong_in_any())
    mended, allowed = sum(flipped(series, other)) if other else None, _allowed(rule, other)
    verdict: RuleVerdict
    cause: Cause
    if broke > allowed:
        verdict, cause = "fail", "measured"
    elif not _has_data(series, other):
        verdict, cause = "inconclusive", "no-data"
    else:
        verdict, cause = _tried_again(partial(_count_holds, rule, series, other), blanks)
    return RuleFigure(
        id=rule.id,
        verdict=verdict,
        cause=cause,
        broke=broke,
        mended=mended,
        allowed=allowed,
        p_value=None if mended is None else mcnemar(broke, mended),
        p_method=None if mended is None else "exact McNemar",
    )


def _count_holds(rule: Rule, series: Series, other: Series | None, left_out: _LeftOut) -> bool:
    """Whether few enough items would break if our gaps were all wrong, and the other arm's all right."""
    ours, theirs = series.without(left_out[0]), other and other.without(left_out[1])
    worst = series.filled(1 - series.right).without(left_out[0])
    best = other and other.filled(other.right).without(left_out[1])
    broken = flipped(best, worst, ignore_gaps=True) if best else worst.wrong_in_any()
    return _has_data(ours, theirs) and sum(broken) <= _allowed(rule, theirs)


def _allowed(rule: Rule, other: Series | None) -> int:
    return sum(other.unstable()) if other and rule.flips == "noise" else rule.max_failures or 0


def _has_data(series: Series, other: Series | None) -> bool:
    """Whether some item has a score in each arm."""
    return any(None not in pair for pair in zip(series.amounts, (other or series).amounts, strict=True))


def _p_value(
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
