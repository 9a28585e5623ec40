"""From a rule and its measures to a verdict. Whatever is in doubt does not pass."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from govern.core.analysis.derived import Measure
from govern.core.analysis.rules import allowed_by, compare, ends_of, has_data, p_value_of, unsound, worst_of
from govern.core.analysis.series import Series, flipped
from govern.core.analysis.table import Blanks, Cell
from govern.core.analysis.v1.estimates import difference, estimate
from govern.core.analysis.v1.measures import Measures
from govern.core.format.figures import Cause, Estimate, RuleFigure, RuleVerdict
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Rule
from govern.core.soundness import retry_flaws
from govern.core.stats.paired import mcnemar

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
            return unsound(rule)
        rule = rule.model_copy(update={"arm": stand_in or rule.arm})
        endpoint = self.frozen.endpoints.get(rule.endpoint)
        if rule.templates == "mean" or not (endpoint and endpoint.templates):
            return self._judge_on(rule, rule.metric)
        each = [
            self._judge_on(rule, f"{rule.metric}@{name}").model_copy(update={"template": name})
            for name in endpoint.templates
        ]
        return worst_of(rule, each)

    def _judge_on(self, rule: Rule, metric: str) -> RuleFigure:
        ours = self.measures.get((metric, rule.arm))
        theirs = self.measures.get((metric, rule.versus)) if rule.versus else None
        other = theirs.series if theirs else None
        if ours is None or (rule.versus and not (ours.series and other)):
            return unsound(rule)
        blanks = (self._blanks(rule, rule.arm), self._blanks(rule, rule.versus))
        if rule.is_bound:
            return _judge_bound(rule, ours, other, blanks, self.frozen.plan.gate_confidence)
        if ours.series and ours.series.metric.has_verdicts:
            return _judge_count(rule, ours.series, other, blanks)
        return unsound(rule)

    def _blanks(self, rule: Rule, arm: str | None) -> frozenset[Cell]:
        return self.blanks.get((rule.endpoint, arm or ""), frozenset())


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
    verdict = compare(rule, measured)
    cause: Cause = "no-data" if None in ends_of(rule, measured) else "measured"
    if verdict == "pass":
        verdict, cause = _tried_again(partial(_bound_holds, rule, ours, other, confidence), blanks)
    p_value, p_method = (None, None) if rule.blocking else p_value_of(rule, at, ours.series, other)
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
    return all(compare(rule, at(confidence)) == "pass" for at in estimators)


def _estimator(series: Series, other: Series | None) -> Callable[[float], Estimate]:
    return partial(difference, series, other) if other else partial(estimate, series, gate=True)


def _judge_count(rule: Rule, series: Series, other: Series | None, blanks: _LeftOut) -> RuleFigure:
    broke = sum(flipped(other, series) if other else series.wrong_in_any())
    mended, allowed = sum(flipped(series, other)) if other else None, allowed_by(rule, other)
    verdict: RuleVerdict
    cause: Cause
    if broke > allowed:
        verdict, cause = "fail", "measured"
    elif not has_data(series, other):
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
    return has_data(ours, theirs) and sum(broken) <= allowed_by(rule, theirs)
