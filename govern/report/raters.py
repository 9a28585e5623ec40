"""What a report says of the people who graded."""

from collections.abc import Iterator

from govern.core.format.figures import Figures, RatersFigure
from govern.core.format.frozen import Frozen
from govern.core.grades import graded_endpoints, raters_of
from govern.report.model import RatersReport
from govern.support.wording import counted, listed

_LOW_KAPPA = 0.4  # Landis and Koch call anything below it "fair" at best.
_CHANCE = 0.5


def raters_report(figure: RatersFigure) -> RatersReport:
    return RatersReport(shown=_words(figure), **dict(figure))


def _words(figure: RatersFigure) -> str:
    if not figure.raters:
        return f"nobody graded its {counted(figure.responses, 'response')}"
    parts = [f"{counted(figure.raters, 'rater')} graded {counted(figure.responses, 'response')}"]
    if figure.agreement is not None:
        kappa = "undefined" if figure.kappa is None else f"{figure.kappa:.2f}"
        parts.append(f"two raters agree on {figure.agreement:.1%} (Fleiss's kappa {kappa})")
    if figure.scorer_agreement is not None:
        parts.append(f"the scorer agrees with them on {figure.scorer_agreement:.1%}")
    return "; ".join(parts)


def raters_warnings(frozen: Frozen, figures: Figures) -> Iterator[str]:
    for one in figures.raters:
        if one.raters < raters_of(frozen):
            yield (
                f"{one.endpoint} has {one.raters} of the {counted(raters_of(frozen), 'sheet')} that it "
                "needs, so people's grades give it no figure."
            )
        if one.kappa is not None and one.kappa < _LOW_KAPPA:
            yield (
                f"The raters of {one.endpoint} agree little beyond chance (kappa {one.kappa:.2f}), "
                "so other raters could give another figure."
            )
        if one.scorer_agreement is not None and one.scorer_agreement < _CHANCE:
            yield (
                f"The scorer of {one.endpoint} agrees with the raters on only {one.scorer_agreement:.0%}. "
                "The figures go by the raters, and are wrong if they mistook what a yes means."
            )
    if figures.raters and all(one.identical for one in figures.raters):
        yield "Two raters gave the same grade to every response. That may be one sheet, handed in twice."


def raters_limits(frozen: Frozen) -> Iterator[str]:
    for name in graded_endpoints(frozen):
        if count := frozen.plan.endpoints[name].spot_check:
            yield (
                f"{name}: The corrected figures are prediction-powered, and decide alone. They take people's "
                f"grades of up to {count:,} of each arm's responses as right."
            )
    is_checked = any(planned.spot_check for planned in frozen.plan.endpoints.values())
    if is_checked and any(arm.recorded for arm in frozen.plan.arms.values()):
        yield "Recorded responses decide a spot check's draw, so the team could have tried several draws."
    if names := graded_endpoints(frozen):
        yield (
            f"govern cannot check that people graded {listed(names)}, each alone and without knowing the "
            "arms, or that the signed sheets are theirs and were the only ones. Other raters may differ."
        )
