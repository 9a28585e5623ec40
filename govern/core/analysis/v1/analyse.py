"""The one function from a freeze and its rows to every figure and verdict."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from govern.core.analysis.offered import offered_in
from govern.core.analysis.qualification import arrange, disqualified_in
from govern.core.analysis.settled import Settled
from govern.core.analysis.table import blanks_in
from govern.core.analysis.v1.measures import Measures, measure_all
from govern.core.analysis.v1.verdicts import Referee, study_verdict
from govern.core.format.figures import Figures, MetricFigure, NoiseFigure, RuleFigure
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Plan, Rule
from govern.core.format.rows import Rows
from govern.core.stats.paired import holm


def analyse(frozen: Frozen, rows: Rows, settled: Settled) -> Figures:
    """Raises BreachError unless the rows are exactly those that the freeze calls for."""
    judges, table = arrange(frozen, rows, settled)
    measures = measure_all(frozen, table)
    referee, disqualified = Referee(frozen, measures, blanks_in(frozen, table)), disqualified_in(judges)

    def judge(rule: Rule, stand_in: str | None = None) -> RuleFigure:
        if rule.endpoint in disqualified:
            return RuleFigure(id=rule.id, verdict="not_applicable", cause="disqualified")
        return referee.judge(rule, stand_in)

    rules = _with_holm(frozen.plan.rules, [_stand(judge(rule), settled) for rule in frozen.plan.rules])
    metrics = list(_metric_figures(frozen, measures))
    return Figures(
        verdict=study_verdict(frozen.plan.rules, rules),
        metrics=metrics,
        rules=rules,
        judges=judges,
        noise=list(_noise_floors(measures)),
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


def _metric_figures(frozen: Frozen, measures: Measures) -> Iterator[MetricFigure]:
    for name, offered in offered_in(frozen).items():
        arms: Sequence[str | None] = offered.arms or [None]
        for arm in arms:
            if (measure := measures.get((name, arm))) is None:
                yield MetricFigure(arm=arm, metric=name)
                continue
            series = measure.series
            yield MetricFigure(
                arm=arm,
                metric=name,
                failures=sum(series.wrong_in_any()) if series and series.metric.has_verdicts else None,
                p_value=measure.p_value,
                **dict(measure.at(frozen.plan.confidence)),
                **dict(measure.counts),
            )


def _noise_floors(measures: Measures) -> Iterator[NoiseFigure]:
    for (name, arm), measure in measures.items():
        series = measure.series
        if arm and series and series.metric.has_verdicts and series.repeats > 1:
            yield NoiseFigure(arm=arm, metric=name, items=sum(series.unstable()))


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
