"""From a freeze and its rows to every figure and verdict."""

from collections.abc import Iterator, Sequence
from math import isclose

from govern.core.analysis.conclusion import conclude
from govern.core.analysis.offered import offered_in
from govern.core.analysis.qualification import arrange
from govern.core.analysis.settled import Settled
from govern.core.analysis.table import calibration_scores
from govern.core.analysis.v2.estimates import EstimateSettings
from govern.core.analysis.v2.measures import Measures, measure_all
from govern.core.analysis.v2.people import raters_figures
from govern.core.analysis.v2.verdicts import Referee
from govern.core.draw import at_look
from govern.core.errors import BreachError
from govern.core.format.figures import Figures, MetricFigure, TokenFigure
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Plan
from govern.core.format.rows import Rows
from govern.core.grades import check_grades
from govern.core.looks import Look


def analyse(frozen: Frozen, rows: Rows, settled: Settled) -> Figures:
    """The figures of the first look that decides, provided that the rows end there.

    Optional stopping: whoever could choose where to stop would choose the look that suits them.
    """
    plan = frozen.plan
    if plan.looks == 1:
        return analyse_look(frozen, rows, settled, plan.schedule[0])
    stages = [(look, at_look(frozen, look)) for look in plan.schedule]
    held = next((stage for _, stage in stages if rows_within(stage, rows) == rows), frozen)
    scored = {task for task, _ in arrange(held, rows, settled)[1]}
    for look, stage in stages:
        if any(len(stage.tasks[task].items.ids) > len(held.tasks[task].items.ids) for task in scored):
            raise BreachError("wrong-stop", f"it stopped after look {look.number - 1}, which decided nothing")
        figures = analyse_look(stage, own := rows_within(stage, rows), settled, look)
        if is_decided(plan, figures):
            break
    if own != rows:
        message = f"it ran on after look {look.number}, where its verdict was already {figures.verdict}"
        raise BreachError("wrong-stop", message)
    return figures


def is_decided(plan: Plan, figures: Figures) -> bool:
    """Whether a run stops at this look. All blocking rules must pass at one look, or one must fail."""
    blocking = {
        figure.verdict for rule, figure in zip(plan.rules, figures.rules, strict=True) if rule.blocking
    }
    return figures.verdict != "inconclusive" or blocking == {"not_applicable"}


def rows_within(stage: Frozen, rows: Rows) -> Rows:
    ids = {name: set(task.items.ids) for name, task in stage.tasks.items()}
    return Rows(rows.calibration, [row for row in rows.items if row["id"] in ids.get(row["endpoint"], ())])


def analyse_look(frozen: Frozen, rows: Rows, settled: Settled, look: Look) -> Figures:
    """`frozen` and `rows` hold only the items that this look sees."""
    plan = frozen.plan
    confidence = frozen.budget.part(look.share).confidence
    is_widened = not isclose(confidence, plan.confidence, rel_tol=1e-12)
    judges, table = arrange(frozen, rows, settled)
    check_grades(frozen, rows)
    measures = measure_all(frozen, table, calibration_scores(rows.calibration))
    # A slice has no noise floor of its own in the report.
    samples = {key: one.sample for key, one in measures.items() if "=" not in key[0].partition("@")[2]}
    # A metric is widened with its rules, so that one figure has one interval.
    settings = EstimateSettings(confidence, gate=True) if is_widened else EstimateSettings(plan.confidence)
    metrics = list(_metric_figures(frozen, measures, settings))
    referee = Referee(frozen, measures, confidence, look.is_last)
    stop = {"look": look.number if plan.looks > 1 else None, "confidence": confidence if is_widened else None}
    figures = conclude(frozen, settled, judges, metrics, samples, referee.judge)
    more = {"raters": list(raters_figures(frozen, table)), "tokens": list(_tokens(frozen, rows))}
    return figures.model_copy(update={**stop, **more})


def _metric_figures(frozen: Frozen, measures: Measures, settings: EstimateSettings) -> Iterator[MetricFigure]:
    for name, offered in offered_in(frozen).items():
        arms: Sequence[str | None] = offered.arms or [None]
        for arm in arms:
            if (measure := measures.get((name, arm))) is None:
                yield MetricFigure(arm=arm, metric=name)
                continue
            sample, correction = measure.sample, measure.correction
            yield MetricFigure(
                arm=arm,
                metric=name,
                failures=sum(sample.wrong_in_any()) if sample and sample.metric.has_verdicts else None,
                p_value=measure.p_value,
                corrected=measure.at(settings._replace(correction=correction)) if correction else None,
                **dict(measure.at(measure.settings_for(frozen, settings))),
                **dict(measure.counts),
            )


def _tokens(frozen: Frozen, rows: Rows) -> Iterator[TokenFigure]:
    for arm in frozen.plan.arms:
        own = [row for row in rows.items if row["arm"] == arm and "reused" not in row]
        if counts := [row["tokens"] for row in own if "tokens" in row]:
            read, written = map(sum, zip(*counts, strict=True))
            uncounted = sum(row["response"] is not None and "tokens" not in row for row in own)
            yield TokenFigure(arm=arm, input=read, output=written, uncounted=uncounted)
