"""From a rule and its measures to a verdict. Whatever is in doubt does not pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from govern.core.analysis.offered import Offered, offered_in
from govern.core.analysis.rules import allowed_by, compare, ends_of, has_data, p_value_of, unsound, worst_of
from govern.core.analysis.series import flipped
from govern.core.analysis.v2.estimates import EstimateSettings, estimate
from govern.core.analysis.v2.measures import Measure, Measures, slices_of
from govern.core.analysis.v2.people import SpotChecked
from govern.core.analysis.v2.sample import Sample
from govern.core.format.figures import Cause, RuleFigure, RuleVerdict
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Rule
from govern.core.soundness import retry_flaws
from govern.core.stats.paired import mcnemar


@dataclass(frozen=True)
class Referee:
    """Judges rules on one attempt's measures."""

    frozen: Frozen
    measures: Measures
    confidence: float
    is_last: bool = True  # Whether the measures are of all the drawn items.

    def judge(self, rule: Rule, stand_in: str | None = None) -> RuleFigure:
        """With `stand_in`, the verdict that this arm would get in place of the rule's own."""
        # A signed plan is sound, but the rules of a post hoc amendment are tried on the earlier plan.
        if any(retry_flaws(self.frozen.plan, rule)):
            return unsound(rule)
        rule = rule.model_copy(update={"arm": stand_in or rule.arm})
        endpoint = self.frozen.endpoints.get(rule.endpoint)
        templates = endpoint.templates if endpoint and rule.templates == "worst" else None
        each = [
            figure.model_copy(update={"template": template})
            for template in templates or [None]
            for figure in self._by_slice(rule, rule.whole_metric + (f"@{template}" if template else ""))
        ]
        shares = [figure.noise_share for figure in each if figure.noise_share is not None]
        worst = worst_of(rule, each or [unsound(rule)])
        if not self.is_last and self._must_wait(rule, worst):
            worst = worst.model_copy(update={"verdict": "inconclusive", "cause": "stopped"})
        return worst.model_copy(update={"noise_share": max(shares, default=None)})

    def _must_wait(self, rule: Rule, figure: RuleFigure) -> bool:
        """A count can only grow, so it can fail on some of the items, and needs them all to pass."""
        offer = self._offered.get(rule.whole_metric)
        if offer and not offer.suits_early_looks(rule):
            return True
        return not rule.is_bound and figure.verdict == "pass"

    @cached_property
    def _offered(self) -> dict[str, Offered]:
        return offered_in(self.frozen)

    def _by_slice(self, rule: Rule, metric: str) -> Iterator[RuleFigure]:
        ours = self.measures.get((metric, rule.arm))
        other = self.measures.get((metric, rule.versus)) if rule.versus else None
        theirs = other.sample if other else None
        if ours is None or (rule.versus and not (ours.sample and theirs)):
            yield unsound(rule)
        elif rule.sliced_by is None:
            yield self._judge_on(rule, ours, theirs)
        elif ours.sample:
            slices = slices_of(self.frozen, rule.endpoint, ours.sample.metric.group)
            for cell, drawn in slices.items():
                if rule.covers(cell):
                    part = Measure.of(ours.sample.of_items(drawn), ours.correction)
                    figure = self._judge_on(rule, part, theirs and theirs.of_items(drawn))
                    yield figure.model_copy(update={"slice": "=".join(cell)})

    def _judge_on(self, rule: Rule, ours: Measure, theirs: Sample | None) -> RuleFigure:
        settings = ours.settings_for(self.frozen, EstimateSettings(self.confidence, gate=True))
        if rule.is_bound:
            return _judge_bound(rule, ours, theirs, settings)
        if ours.sample and ours.sample.metric.has_verdicts:
            judged = _judge_count(rule, ours.sample, theirs, settings, self.is_last)
            if judged.verdict != "pass" or not ours.sample.grades:
                return judged
            # A failure that people have seen counts, although the scorer missed it.
            graded = _judge_count(
                rule, ours.sample.as_graded(), theirs and theirs.as_graded(), settings, self.is_last
            )
            cause = "corrected" if graded.cause == "measured" else graded.cause
            return judged if graded.verdict == "pass" else graded.model_copy(update={"cause": cause})
        return unsound(rule)


def _judge_bound(rule: Rule, ours: Measure, theirs: Sample | None, settings: EstimateSettings) -> RuleFigure:
    """A bound must hold as judged and as corrected, and then with all that is in doubt against it.

    Under a spot check, it need not hold as judged.
    """
    at = partial(estimate, ours.sample, theirs) if ours.sample else ours.at
    variants = [settings, settings._replace(correction=ours.correction)][: 1 + bool(ours.correction)]
    judged, *corrected = map(at, variants)
    verdict = compare(rule, judged)
    cause: Cause = "no-data" if None in ends_of(rule, judged) else "measured"
    if is_alone := isinstance(ours.correction, SpotChecked):
        variants, verdict = variants[1:], compare(rule, corrected[0])
        cause = "no-data" if corrected[0].value is None else "corrected"
    elif corrected and verdict != "fail" and compare(rule, corrected[0]) not in ("pass", verdict):
        verdict, cause = compare(rule, corrected[0]), "corrected"
    worst_case = None
    for lean, other_bound in ((-1, "at_most"), (1, "at_least")):
        half = rule.model_copy(update={other_bound: None})
        if verdict == "pass" and half.is_bound and (is_alone or _may_move(ours, theirs, lean)):
            leaned = (at(one._replace(lean=lean)) for one in variants)
            if worst_case := next((figure for figure in leaned if compare(half, figure) != "pass"), None):
                verdict, cause = "inconclusive", _doubt(ours, theirs, lean)
    # The worst of many slices would give a p-value that is too small.
    is_tested = not rule.blocking and "*" not in (rule.sliced_by or ())
    paired = None if is_alone else theirs  # McNemar's test would go by the scorer's verdicts.
    p_value, p_method = (
        p_value_of(
            rule,
            lambda level: at(variants[0]._replace(confidence=level, standing_level=None)),
            ours.sample,
            paired,
        )
        if is_tested
        else (None, None)
    )
    return RuleFigure(
        id=rule.id,
        verdict=verdict,
        cause=cause,
        p_value=p_value,
        p_method=p_method,
        corrected=corrected[0] if corrected else None,
        worst_case=worst_case,
        **dict(judged),
    )


def _may_move(ours: Measure, theirs: Sample | None, lean: int) -> bool:
    samples = ((ours.sample, lean), (theirs, -lean))
    return not ours.sample or any(one and (one.has_gaps or one.has_unusable(side)) for one, side in samples)


def _doubt(ours: Measure, theirs: Sample | None, lean: int) -> Cause:
    if ours.sample is None:
        return "gaps" if ours.counts.missing or ours.counts.unclear else "empty"
    return "empty" if ours.sample.has_unusable(lean) or (theirs and theirs.has_unusable(-lean)) else "gaps"


def _judge_count(
    rule: Rule, ours: Sample, theirs: Sample | None, settings: EstimateSettings, is_last: bool
) -> RuleFigure:
    def broken(ours: Sample, theirs: Sample | None) -> int:
        return sum(flipped(theirs, ours) if theirs else ours.wrong_in_any())

    broke, mended = broken(ours, theirs), broken(theirs, ours) if theirs else None
    allowed, worse = allowed_by(rule, theirs), -1 if ours.right else 1
    verdict: RuleVerdict = "pass"
    cause: Cause = "measured"
    may_rise = rule.flips == "noise" and not is_last  # Later items can still raise the noise floor.
    if broke > allowed and not may_rise:
        verdict = "fail"
    elif not has_data(ours, theirs):
        verdict, cause = "inconclusive", "no-data"
    elif rule.flips == "noise" and _is_net_loss(ours, theirs, settings):
        verdict, cause = "fail", "net-loss"
    elif may_rise:
        verdict, cause = "inconclusive", "stopped"
    elif broken(ours.leaning(worse), theirs and theirs.leaning(-worse)) > allowed_by(
        rule, theirs and theirs.certain
    ):
        verdict, cause = "inconclusive", _doubt(Measure.of(ours), theirs, worse)
    elif not has_data(ours.certain, theirs and theirs.certain):
        verdict, cause = "inconclusive", "empty"
    return RuleFigure(
        id=rule.id,
        verdict=verdict,
        cause=cause,
        broke=broke,
        mended=mended,
        allowed=allowed,
        noise_share=allowed / theirs.counts().n if theirs and allowed and rule.flips == "noise" else None,
        p_value=None if mended is None else mcnemar(broke, mended),
        p_method=None if mended is None else "exact McNemar",
    )


def _is_net_loss(ours: Sample, theirs: Sample | None, settings: EstimateSettings) -> bool:
    """Whether the arm is surely worse overall. A high noise floor must not hide that."""
    change = estimate(ours, theirs, settings)
    return (change.high or 0) < 0 if ours.right else (change.low or 0) > 0
