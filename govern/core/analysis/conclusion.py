"""From one analysis's metrics and its judgement of each rule to the figures that are signed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations

from govern.core.analysis.qualification import disqualified_in
from govern.core.analysis.rules import study_verdict
from govern.core.analysis.series import Series
from govern.core.analysis.settled import Settled
from govern.core.format.figures import Figures, JudgeFigure, MetricFigure, NoiseFigure, RuleFigure
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Plan, Rule
from govern.core.stats.paired import holm


def conclude(
    frozen: Frozen,
    settled: Settled,
    judges: list[JudgeFigure],
    metrics: list[MetricFigure],
    series: Mapping[tuple[str, str | None], Series | None],
    judge_rule: Callable[[Rule, str | None], RuleFigure],
) -> Figures:
    """`judge_rule` takes a rule, and an arm to stand in for the rule's own."""

    def judge(rule: Rule, stand_in: str | None = None) -> RuleFigure:
        if rule.endpoint in disqualified_in(judges):
            return RuleFigure(id=rule.id, verdict="not_applicable", cause="disqualified")
        return judge_rule(rule, stand_in)

    rules = _with_holm(frozen.plan.rules, [_stand(judge(rule), settled) for rule in frozen.plan.rules])
    return Figures(
        analysis=frozen.analysis_version,
        verdict=study_verdict(frozen.plan.rules, rules),
        metrics=metrics,
        rules=rules,
        judges=judges,
        noise=[
            NoiseFigure(arm=arm, metric=name, items=sum(one.unstable()))
            for (name, arm), one in series.items()
            if arm and one and one.metric.has_verdicts and one.repeats > 1
        ],
        order_holds=dict(_order_holds(frozen, metrics)),
        trivial_passes=_trivial_passes(frozen.plan, judge),
    )


def _trivial_passes(plan: Plan, judge: Callable[[Rule, str], RuleFigure]) -> list[str]:
    trivial = [name for name, arm in plan.arms.items() if arm.trivial]
    # A rule that holds a trivial arm down is no test of ability, and must not hide the warning for another.
    blocking = [rule for rule in plan.rules if rule.blocking and rule.arm and rule.arm not in trivial]
    return [name for name in trivial if {judge(rule, name).verdict for rule in blocking} == {"pass"}]


def _stand(figure: RuleFigure, settled: Settled) -> RuleFigure:
    if figure.id in settled.failed_rules and figure.verdict != "fail":
        return figure.model_copy(update={"verdict": "fail", "cause": "earlier-attempt"})
    return figure


def _with_holm(rules: Sequence[Rule], figures: list[RuleFigure]) -> list[RuleFigure]:
    family = {
        index: figure.p_value
        for index, figure in enumerate(figures)
        if not rules[index].blocking and figure.p_value is not None
    }
    adjusted = dict(zip(family, holm(list(family.values())), strict=True))
    return [figure.model_copy(update={"holm_p_value": adjusted.get(i)}) for i, figure in enumerate(figures)]


def _order_holds(frozen: Frozen, metrics: Sequence[MetricFigure]) -> Iterator[tuple[str, bool]]:
    """The order holds unless two templates put some pair of arms in opposite orders."""
    values = {(figure.metric, figure.arm): figure.value for figure in metrics if figure.value is not None}
    for name, endpoint in frozen.endpoints.items():
        for metric in frozen.tasks[name].metrics:
            names = [f"{name}.{metric.name}@{template}" for template in endpoint.templates or ()]
            arms = [arm for arm in frozen.plan.arms if all((one, arm) in values for one in names)]
            if len(names) > 1 and len(arms) > 1:
                leads = ([values[one, a] - values[one, b] for one in names] for a, b in combinations(arms, 2))
                yield f"{name}.{metric.name}", not any(min(lead) < 0 < max(lead) for lead in leads)
