"""The one function from a freeze and its rows to every figure and verdict."""

from collections.abc import Iterator, Sequence

from govern.core.analysis.conclusion import conclude
from govern.core.analysis.offered import offered_in
from govern.core.analysis.qualification import arrange
from govern.core.analysis.settled import Settled
from govern.core.analysis.table import blanks_in
from govern.core.analysis.v1.measures import Measures, measure_all
from govern.core.analysis.v1.verdicts import Referee
from govern.core.format.figures import Figures, MetricFigure
from govern.core.format.frozen import Frozen
from govern.core.format.rows import Rows


def analyse(frozen: Frozen, rows: Rows, settled: Settled) -> Figures:
    """Raises BreachError unless the rows are exactly those that the freeze calls for."""
    judges, table = arrange(frozen, rows, settled)
    measures = measure_all(frozen, table)
    referee = Referee(frozen, measures, blanks_in(frozen, table))
    series = {key: measure.series for key, measure in measures.items()}
    return conclude(frozen, settled, judges, list(_metric_figures(frozen, measures)), series, referee.judge)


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
