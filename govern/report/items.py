"""The ids of the items under each rule. They are read from the signed rows, as the analysis reads them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress

from govern.core.analysis.qualification import disqualified_in
from govern.core.analysis.series import Series, flipped
from govern.core.analysis.table import Table, tabulate
from govern.core.analysis.v2.design import Design
from govern.core.analysis.v2.measures import slices_of
from govern.core.analysis.v2.sample import Sample
from govern.core.draw import as_run
from govern.core.evidence import Evidence
from govern.core.format.frozen import Frozen
from govern.report.model import AttemptReport, ItemsKind, ItemsReport, RuleReport
from govern.report.reasons import place_words, sentence
from govern.support.wording import counted

MOST_IDS = 50


def with_items(evidence: Evidence, attempts: Sequence[AttemptReport]) -> list[RuleReport]:
    """The latest attempt's rules. Under a fail that was carried over stand the items that caused it."""
    scores = cache(partial(_Scores.read, evidence))
    rules = []
    for position, rule in enumerate(attempts[-1].rules):
        number = rule.carried_from or attempts[-1].number
        items = _items(attempts[number - 1].rules[position], scores(number), number, bool(rule.carried_from))
        rules.append(rule.model_copy(update={"items": list(items)}))
    return rules


@dataclass(frozen=True)
class _Scores:
    frozen: Frozen
    table: Table
    whole: dict[tuple[str, str, str], Sample]  # Rules often share a metric and an arm.

    @classmethod
    def read(cls, evidence: Evidence, attempt: int) -> "_Scores":
        result = evidence.ledger.runs[attempt - 1].result
        assert result is not None
        figures = result.body.outcome.figures
        frozen, barred = as_run(evidence.ledger.check_drawn(), figures), disqualified_in(figures.judges)
        unscored = {name for name, task in frozen.tasks.items() if task.endpoint in barred}
        return cls(frozen, tabulate(frozen, evidence.rows(result), unscored), {})

    def of(self, found: RuleReport, arm: str | None) -> Series | None:
        """The arm's scores in the template and slice that the rule was judged on, if each item has one."""
        frozen, name = self.frozen, found.rule.endpoint
        if arm is None or (name, arm) not in self.table:
            return None
        whole, template = found.rule.whole_metric.partition("@")[0], _template_of(found)
        metric = next((one for one in frozen.metrics(name, arm) if whole == f"{name}.{one.name}"), None)
        if not (metric and metric.is_rate and metric.better != "neither"):
            return None
        if template and template not in frozen.templates(name):
            return None
        if frozen.analysis_version == 1:
            return Series.of(frozen, name, self.table[name, arm], metric, [template] if template else ())
        if (key := (name, metric.name, arm)) not in self.whole:
            design = Design.of(frozen.tasks[name], metric)
            self.whole[key] = Sample.scored(frozen, self.table, design, name, arm, metric)
        sample = self.whole[key].of_templates([template]) if template else self.whole[key]
        if found.slice:
            column, _, value = found.slice.partition("=")
            sample = sample.of_items(slices_of(frozen, name, metric.group)[column, value])
        return sample


def _template_of(found: RuleReport) -> str | None:
    return found.template or found.rule.whole_metric.partition("@")[2] or None


def _items(found: RuleReport, scores: _Scores, attempt: int, is_earlier: bool) -> Iterator[ItemsReport]:
    rule = found.rule
    ours, theirs = scores.of(found, rule.arm), scores.of(found, rule.versus)
    if ours is None or (rule.versus and theirs is None):
        return
    opening = [f"in attempt {attempt}"] * is_earlier + place_words(found)
    if isinstance(ours, Sample) and ours.grades:
        # A count takes in people's grades only where they changed its verdict. The signed count tells which.
        graded = ours.as_graded(), theirs.as_graded() if isinstance(theirs, Sample) else None
        if ours.metric.has_verdicts and found.broke != sum(_against(ours, theirs)):
            (ours, theirs), opening = graded, [*opening, "with people's grades where there are any"]
        else:
            opening.append("by the scorer's verdicts")
    for kind, flagged, words in _lists(found, ours, theirs):
        if ids := list(flagged):
            yield ItemsReport(
                kind=kind,
                attempt=attempt,
                slice=found.slice,
                template=_template_of(found),
                count=len(ids),
                ids=ids[:MOST_IDS],
                shown=sentence(", ".join([*opening, f"{counted(len(ids), 'item')} {words}"])),
            )


def _lists(
    found: RuleReport, ours: Series, theirs: Series | None
) -> Iterator[tuple[ItemsKind, Iterable[str], str]]:
    arm, versus = found.rule.arm, found.rule.versus
    if found.cause in ("gaps", "empty"):
        flags = map(any, zip(*(_unusable(one) for one in (ours, theirs) if one), strict=True))
        yield (
            "unusable",
            compress(ours.ids, flags),
            "had a response that was missing, unclear, blank or cut off",
        )
    if not ours.metric.has_verdicts:
        short = f"scored worse with {arm} than with {versus}" if theirs else "fell short of the best score"
        yield "lowest", _lowest(ours, theirs), f"{short}. The worst come first"
    elif theirs:
        yield (
            "broke",
            compress(ours.ids, _against(ours, theirs)),
            f"broke (right with {versus}, wrong with {arm})",
        )
        yield (
            "mended",
            compress(ours.ids, _against(theirs, ours)),
            f"mended (wrong with {versus}, right with {arm})",
        )
    else:
        yield "wrong", compress(ours.ids, _against(ours, None)), "went wrong"


def _against(ours: Series, theirs: Series | None) -> list[bool]:
    return flipped(theirs, ours) if theirs else ours.wrong_in_any()


def _lowest(ours: Series, theirs: Series | None) -> list[str]:
    def shares(series: Series) -> list[float | None]:
        pairs = zip(series.amounts, series.totals, strict=True)
        return [None if amount is None else amount / total for amount, total in pairs]

    sign, against = 1 if ours.right else -1, shares(theirs) if theirs else [ours.right] * len(ours.ids)
    losses = {
        id_: sign * (other - own)
        for id_, own, other in zip(ours.ids, shares(ours), against, strict=True)
        if own is not None and other is not None
    }
    return sorted((id_ for id_, loss in losses.items() if loss > 0), key=lambda id_: -losses[id_])


def _unusable(series: Series) -> list[bool]:
    if isinstance(series, Sample):
        flags = [score is None for score in series.certain.scores]
    else:
        flags = [
            score is None or row.get("length") == 0
            for row, score in zip(series.rows, series.scores, strict=True)
        ]
    return [any(flags[start : start + series.width]) for start in range(0, len(flags), series.width)]
