"""From a rule and its measures to a verdict. Whatever is in doubt does not pass."""

from collections.abc import Callable, Sequence
from functools import partial

from govern.analysis.estimates import difference, estimate
from govern.analysis.measures import Measure, Measures
from govern.analysis.series import Series, flipped
from govern.ledger.figures import Cause, Estimate, RuleFigure, RuleVerdict, Verdict
from govern.ledger.frozen import Frozen
from govern.spec.plan import Plan, Rule
from govern.stats.paired import mcnemar

_ROUNDING = 1e-12  # An estimate that equals its threshold meets it, whatever the last bit says.
_SMALLEST_P = 1e-6
_WORST_FIRST = ("fail", "not_applicable", "inconclusive", "pass")


def judge_rule(frozen: Frozen, measures: Measures, rule: Rule) -> RuleFigure:
    endpoint = frozen.endpoints.get(rule.endpoint)
    if rule.templates == "mean" or not (endpoint and endpoint.templates):
        return _judge(frozen.plan, measures, rule, rule.metric)
    each = [
        _judge(frozen.plan, measures, rule, f"{rule.metric}@{name}").model_copy(update={"template": name})
        for name in endpoint.templates
    ]
    return min(each, key=lambda figure: (_WORST_FIRST.index(figure.verdict), _margin(rule, figure)))


def study_verdict(rules: Sequence[Rule], figures: Sequence[RuleFigure]) -> Verdict:
    verdicts = {figure.verdict for rule, figure in zip(rules, figures, strict=True) if rule.blocking}
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "inconclusive"


def _judge(plan: Plan, measures: Measures, rule: Rule, metric: str) -> RuleFigure:
    ours = measures.get((metric, rule.arm))
    theirs = measures.get((metric, rule.versus)) if rule.versus else None
    other = theirs.series if theirs else None
    if ours is not None and _is_sound(plan, rule) and (not rule.versus or (ours.series and other)):
        if rule.is_bound:
            return _judge_bound(plan, rule, ours, other)
        if ours.series and ours.series.metric.has_verdicts:
            return _judge_count(rule, ours.series, other)
    return RuleFigure(id=rule.id, verdict="inconclusive", cause="unsound")


def _is_sound(plan: Plan, rule: Rule) -> bool:
    """The validator refuses these plans. A key holder could sign one all the same."""
    if rule.flips == "noise":
        bounds = {(other.metric, other.arm) for other in plan.rules if other.is_bound and other.blocking}
        return plan.repeats > 1 and (not rule.blocking or (rule.metric, rule.arm) in bounds)
    return not (rule.is_bound and rule.blocking and rule.basis == "estimate" and plan.attempts > 1)


def _judge_bound(plan: Plan, rule: Rule, ours: Measure, other: Series | None) -> RuleFigure:
    at = _estimator(ours.series, other) if ours.series else ours.at
    measured = at(plan.gate_confidence)
    verdict = _compare(rule, measured)
    cause: Cause = "no-data" if None in _ends(rule, measured) else "measured"
    has_gaps = ours.counts.missing or ours.counts.unclear or (other and other.has_gaps)
    if verdict == "pass" and has_gaps and not _survives_gaps(rule, ours.series, other, plan.gate_confidence):
        verdict, cause = "inconclusive", "gaps"
    p_value, p_method = (None, None) if rule.blocking else _p_value(rule, at, ours.series, other)
    return RuleFigure(
        id=rule.id, verdict=verdict, cause=cause, p_value=p_value, p_method=p_method, **dict(measured)
    )


def _estimator(series: Series, other: Series | None) -> Callable[[float], Estimate]:
    return partial(difference, series, other) if other else partial(estimate, series, gate=True)


def _ends(rule: Rule, measured: Estimate) -> tuple[float | None, float | None]:
    return (measured.value, measured.value) if rule.basis == "estimate" else (measured.low, measured.high)


def _compare(rule: Rule, measured: Estimate) -> RuleVerdict:
    low, high = _ends(rule, measured)
    if low is None or high is None:
        return "inconclusive"
    least = float("-inf") if rule.at_least is None else rule.at_least - _ROUNDING
    most = float("inf") if rule.at_most is None else rule.at_most + _ROUNDING
    if least <= low and high <= most:
        return "pass"
    return "fail" if high < least or low > most else "inconclusive"


def _survives_gaps(rule: Rule, series: Series | None, other: Series | None, confidence: float) -> bool:
    """Whether the rule would pass with every missing and unclear response against it, in either arm."""
    if series is None or not series.metric.is_rate:
        return False  # There is no worst case to try.
    worst = [rate for rate, bound in ((0.0, rule.at_least), (1.0, rule.at_most)) if bound is not None]
    estimators = (
        _estimator(series.filled(rate), other.filled(1 - rate) if other else None) for rate in worst
    )
    return all(_compare(rule, at(confidence)) == "pass" for at in estimators)


def _judge_count(rule: Rule, series: Series, other: Series | None) -> RuleFigure:
    worst = series.filled(1 - series.right) if series.has_gaps else series
    if other is None:
        allowed, mended = rule.max_failures or 0, None
        broke, most = sum(series.wrong_in_any()), sum(worst.wrong_in_any())
    else:
        allowed, mended = sum(other.unstable()) if rule.flips == "noise" else 0, sum(flipped(series, other))
        broke = most = sum(flipped(other, series))
        if series.has_gaps or other.has_gaps:
            most = sum(flipped(other.filled(other.right), worst))
    has_data = any(amount is not None for amount in series.amounts)
    verdict: RuleVerdict = (
        "fail" if broke > allowed else "pass" if has_data and most <= allowed else "inconclusive"
    )
    return RuleFigure(
        id=rule.id,
        verdict=verdict,
        cause="measured" if verdict != "inconclusive" else "gaps" if has_data else "no-data",
        broke=broke,
        mended=mended,
        allowed=allowed,
        p_value=None if mended is None else mcnemar(broke, mended),
        p_method=None if mended is None else "exact McNemar",
    )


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
