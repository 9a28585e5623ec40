"""From a freeze and its rows to every figure and verdict."""

from collections.abc import Iterator, Sequence

from govern.core.analysis.conclusion import conclude
from govern.core.analysis.offered import offered_in
from govern.core.analysis.qualification import arrange
from govern.core.analysis.settled import Settled
from govern.core.analysis.table import calibration_scores
from govern.core.analysis.v2.estimates import Reading
from govern.core.analysis.v2.measures import Measures, measure_all
from govern.core.analysis.v2.verdicts import Referee
from govern.core.format.figures import Figures, MetricFigure
from govern.core.format.frozen import Frozen
from govern.core.format.rows import Rows


def analyse(frozen: Frozen, rows: Rows, settled: Settled) -> Figures:
    judges, table = arrange(frozen, rows, settled)
    measures = measure_all(frozen, table, calibration_scores(rows.calibration))
    # A slice has no noise floor of its own in the report.
    samples = {key: one.sample for key, one in measures.items() if "=" not in key[0].partition("@")[2]}
    metrics = list(_metric_figures(frozen, measures))
    return conclude(frozen, settled, judges, metrics, samples, Referee(frozen, measures).judge)


def _metric_figures(frozen: Frozen, measures: Measures) -> Iterator[MetricFigure]:
    reading = Reading(frozen.plan.confidence)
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
                corrected=measure.at(reading._replace(correction=correction)) if correction else None,
                **dict(measure.at(reading)),
                **dict(measure.counts),
            )
