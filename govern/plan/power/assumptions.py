"""What is taken to be true of the arms and the scorer, and what a pilot saw of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from govern.core.analysis.qualification import arrange
from govern.core.analysis.settled import Settled
from govern.core.analysis.table import calibration_scores
from govern.core.analysis.v2.estimates import Calibrated
from govern.core.analysis.v2.measures import measure_all
from govern.core.analysis.v2.sample import Sample
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Rule
from govern.core.format.rows import Rows


@dataclass(frozen=True)
class Assumptions:
    """What is left out comes from the latest pilot, or else from a default."""

    rate: float | None = None  # The arm's true rate. By default, halfway from the threshold to perfect.
    difference: float | None = None  # The arm's true rate minus the other's. By default 0.
    discordance: float | None = None  # The share of items on which the arms get different verdicts.
    instability: float | None = None  # The share on which two runs of one model get different verdicts.
    baseline_rate: float | None = None  # The rate of an unchanged model. By default the arm's.
    sensitivity: float | None = None
    specificity: float | None = None
    unusable: float | None = None  # The share of responses that give no answer and so count against the rule.

    def over(self, other: "Assumptions") -> "Assumptions":
        """These assumptions, with the other's in place of those that are left out."""
        # A larger difference than the pilot saw, or a scorer that shows more of it, takes more discordance.
        if other.discordance is not None and (self.difference or self.sensitivity or self.specificity):
            difference = other.difference if self.difference is None else self.difference
            other = replace(other, discordance=max(other.discordance, abs(difference or 0)))
        return replace(other, **{name: value for name, value in vars(self).items() if value is not None})


class Piloted:
    """What one pilot saw, response by response."""

    def __init__(self, frozen: Frozen, rows: Rows) -> None:
        examples = calibration_scores(rows.calibration)
        self._measures = measure_all(frozen, arrange(frozen, rows, Settled())[1], examples)
        self._scorers = {name: Calibrated.of(frozen.tasks[name], one) for name, one in examples.items()}

    def observed(self, rule: Rule, baseline: str | None, *, corrected: bool) -> Assumptions:
        """A pilot has too few items to tell slices apart, so each gets the whole endpoint's figures."""
        measures = (
            self._measures.get((rule.whole_metric, arm)) for arm in (rule.arm, rule.versus or baseline)
        )
        sample, other = (measure.sample if measure else None for measure in measures)
        ours, theirs = _shares(sample), _shares(other)
        repeats, steady = sample.repeats if sample else 1, theirs or ours
        between_arms = _differences(ours, theirs)
        between_repeats = _differences(steady[::repeats], steady[1::repeats]) if repeats > 1 else []
        judged = Assumptions(
            rate=_mean(ours),
            difference=_mean(between_arms),
            discordance=_mean(map(abs, between_arms)),
            instability=_mean(map(abs, between_repeats)),
            baseline_rate=_mean(theirs),
            unusable=_unusable(rule, sample, other if rule.versus else None) if sample else None,
        )
        scorer = self._scorers.get(rule.endpoint) if corrected else None
        return _corrected(judged, scorer) if scorer else judged


def _corrected(judged: Assumptions, scorer: Calibrated) -> Assumptions:
    """The assumptions with the scorer's measured error rates, and true rates in place of judged ones."""
    sensitivity, alarms = (
        sum(flagged) / sum(totals) if totals else None
        for flagged, totals in (scorer.positives, scorer.negatives)
    )

    def true(value: float | None, *, paired: bool = False) -> float | None:
        if value is None or sensitivity is None or alarms is None or sensitivity <= alarms:
            return None
        return min(1.0, max(-1.0 * paired, (value - alarms * (not paired)) / (sensitivity - alarms))) + 0.0

    return replace(
        judged,
        rate=true(judged.rate),
        difference=true(judged.difference, paired=True),
        baseline_rate=true(judged.baseline_rate),
        sensitivity=sensitivity,
        specificity=None if alarms is None else 1 - alarms,
    )


def _unusable(rule: Rule, ours: Sample, theirs: Sample | None) -> float | None:
    def moved(sample: Sample | None, lean: int) -> float:
        before, after = _mean(_shares(sample)), _mean(_shares(sample and sample.leaning(lean)))
        return 0.0 if after is None else 1.0 if before is None else abs(after - before)

    leans = [lean for lean, bound in ((-1, rule.at_least), (1, rule.at_most)) if bound is not None]
    shares = (moved(ours, lean) + moved(theirs, -lean) for lean in leans or [-1 if ours.right else 1])
    return min(1.0, max(shares)) or None


def _shares(sample: Sample | None) -> list[float | None]:
    """Each response's score, as a share of the most that it could be."""
    if sample is None:
        return []
    scores = enumerate(sample.scores)
    return [None if score is None else score / sample.totals[i // sample.width] for i, score in scores]


def _differences(ours: Sequence[float | None], theirs: Sequence[float | None]) -> list[float]:
    return [a - b for a, b in zip(ours, theirs, strict=False) if a is not None and b is not None]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
