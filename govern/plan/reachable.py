"""At the freeze: the blocking rules that not even a perfect result would pass.

The validator knows only how many items there are. The draw shows their weights, clusters, slices and labels,
so here perfect scores on the drawn items go through the analysis itself.
"""

from collections.abc import Iterator, Sequence

from govern.core.analysis.offered import offered_in
from govern.core.analysis.v2.design import Design
from govern.core.analysis.v2.estimates import Calibrated
from govern.core.analysis.v2.measures import Measure, Measures
from govern.core.analysis.v2.people import SpotChecked
from govern.core.analysis.v2.sample import Sample
from govern.core.analysis.v2.verdicts import Referee
from govern.core.draw import draw_tasks
from govern.core.errors import GovernError
from govern.core.findings import Finding
from govern.core.format.figures import RuleFigure
from govern.core.format.frozen import Frozen, GateRun
from govern.core.format.metric import Metric
from govern.core.format.plan import Rule
from govern.core.format.rows import ItemRow
from govern.core.grades import raters_of
from govern.plan.power.basis import Basis
from govern.plan.power.rule import MOST_EXAMPLES, bound_of, slice_notes
from govern.support.bound_power import Judge
from govern.support.power import MOST_PERFECT_ITEMS, fewest
from govern.support.wording import counted
from govern.workspace.contents import Contents

_RULE = "unreachable-rule"


def unreachable_rules(
    frozen: Frozen, contents: Contents, study: str, known: Sequence[Finding]
) -> list[Finding]:
    """A warning for each such rule, unless the validator's findings, `known`, already have one."""
    if frozen.analysis_version == 1:
        return []
    drawn = draw_tasks(frozen, frozen.plan.known_seed) if frozen.plan.seed == "witness" else frozen
    warned, findings = {(one.file, one.line, one.column) for one in known if one.rule == _RULE}, []
    for index, key, rule, metric in _checked(drawn):
        at = contents.locate(("plans", study, "rules", index, key))
        if (at.file, at.line, at.column) in warned or (
            best := at_best(drawn, rule, metric)
        ).verdict == "pass":
            continue
        basis = Basis.of(drawn, rule, metric)
        if rule.is_bound and drawn.is_spot_checked(rule.endpoint, metric):
            why = f"People's grades of {drawn.plan.endpoints[rule.endpoint].spot_check} responses decide it."
            fix = "Raise `spot_check`, and perhaps `items`: see `govern power`."
        else:
            why, fix = _why(basis), _fix(rule, basis, drawn.gate_confidence)
        words = (_message(rule, best), why, fix)
        findings.append(
            Finding(_RULE, "warning", at.file, at.line, *words, at.column, contents.source_line(at))
        )
    return findings


def check_reachable(frozen: Frozen, run: GateRun) -> None:
    """Refuse a gate's candidate that could not pass at its share of the budget."""
    for _, _, rule, metric in _checked(frozen):
        if (best := at_best(frozen, rule, metric)).verdict != "pass":
            more = _fix(rule, Basis.of(frozen, rule, metric), frozen.gate_confidence)
            raise GovernError(
                f"as try {run.candidate} since the last pass, {_message(rule, best)}, so nothing was signed",
                fix=f"{more} Or move the gate to fresh items, which starts the count again. "
                f"Then: govern amend {run.gate} --reason ...",
            )


def at_best(frozen: Frozen, rule: Rule, metric: Metric) -> RuleFigure:
    """The verdict on a rule with one threshold, if the arm and the scorer are perfect.

    For a margin, or for `flips`, the other arm is perfect too.
    """
    name, task = rule.endpoint, frozen.tasks[rule.endpoint]
    is_high = rule.at_least is not None if rule.is_bound else metric.better == "higher"
    shares = {str(rule.arm): float(is_high)}
    if rule.versus:
        shares[rule.versus] = float(is_high if _is_margin(rule) or rule.flips else not is_high)
    sizes = task.items.sizes if task.items.sizes and metric.kind == "ratio" else [1] * len(task.items.ids)
    is_checked = frozen.is_spot_checked(name, metric)
    table = {
        (name, arm): [
            ItemRow(
                arm=arm,
                endpoint=name,
                id=id_,
                repeat=1,
                response="",
                finish="stop",
                scores={metric.name: score},
                grades=[round(score)] * raters_of(frozen),
            )
            for id_, score in zip(
                task.items.ids, (shares.get(arm, 0.0) * size for size in sizes), strict=True
            )
        ]
        for arm in (frozen.plan.arms if is_checked else {*shares, frozen.plan.baseline or str(rule.arm)})
    }
    # Perfect responses are the same in every repeat and template, so one of each says it all.
    once = frozen.model_copy(update={"plan": frozen.plan.model_copy(update={"repeats": 1})})
    if is_checked:
        wording = {name: frozen.endpoints[name].model_copy(update={"templates": None})}
        once = once.model_copy(update={"endpoints": frozen.endpoints | wording})
    labels = task.calibration.labels if task.calibration and task.is_corrected(metric) else None
    design, correction = Design.of(task, metric), None if labels is None else Calibrated.of(task, labels)
    measures: Measures = {
        (rule.whole_metric, arm): Measure.of(
            Sample.scored(once, table, design, name, arm, metric), SpotChecked() if is_checked else correction
        )
        for arm in shares
    }
    return Referee(frozen, measures, frozen.gate_confidence).judge(
        rule.model_copy(update={"templates": "mean"})
    )


def best_end(rule: Rule, best: RuleFigure) -> float | None:
    """The end of the interval that must clear the threshold: the worse of judged and corrected."""
    is_low = rule.at_least is not None
    ends = [one.low if is_low else one.high for one in (best, best.corrected) if one]
    known = [end for end in ends if end is not None]
    return None if len(known) < len(ends) else min(known) if is_low else max(known)


def _checked(frozen: Frozen) -> Iterator[tuple[int, str, Rule, Metric]]:
    """Each blocking rule on a rate, one threshold at a time, with its place in the plan."""
    offered = offered_in(frozen)
    for index, rule in enumerate(frozen.plan.rules):
        offer = offered.get(rule.whole_metric)
        if rule.blocking and offer and offer.pairable and offer.metric.is_rate:
            for key in ("at_least", "at_most", "flips", "max_failures"):
                if getattr(rule, key) is not None:
                    other = "at_most" if key == "at_least" else "at_least"
                    yield index, key, rule.model_copy(update={other: None}), offer.metric


def _is_margin(rule: Rule) -> bool:
    return bool(rule.versus) and ((rule.at_least or 0) < 0 or (rule.at_most or 0) > 0)


def _message(rule: Rule, best: RuleFigure) -> str:
    result = f"an arm that equals `{rule.versus}`" if _is_margin(rule) else "even a perfect result"
    end = best_end(rule, best)
    return f"{result} cannot pass `{rule.id}`" + ("" if end is None else f": its bound would be {end:.3g}")


def _why(basis: Basis) -> str:
    reasons = [*slice_notes(basis), *basis.remarks] or [f"It rests on {counted(basis.items, 'item')}."]
    if basis.examples:
        positives, negatives = basis.examples
        reasons.append(
            f"It must also hold when corrected for the scorer's errors, which are measured on {positives:,} "
            f"positive and {counted(negatives, 'negative example')}."
        )
    return " ".join(reasons)


def _fix(rule: Rule, basis: Basis, confidence: float) -> str:
    bound, today = bound_of(rule, confidence, basis), basis.examples if rule.is_bound else None

    def passes(items: int, examples: int = 0) -> bool:
        """With at least that many examples of each label."""
        if items <= basis.items and (not today or examples <= min(today)):
            return False  # The analysis has said so, and what follows is only close to it.
        judge = Judge(1.0, 1.0, max(today[0], examples), max(today[1], examples)) if today else None
        return not rule.is_bound or all(bound.is_reachable(units, judge) for units in basis.at(items))

    def items_for(examples: int) -> int | None:
        return fewest(lambda items: passes(items, examples), MOST_PERFECT_ITEMS, start=basis.items)

    def examples_for(items: int) -> int | None:
        return fewest(lambda examples: passes(items, examples), MOST_EXAMPLES) if today else None

    if examples := examples_for(basis.items):
        steps = f"Use at least {examples:,} labelled examples of each label"
    elif items := items_for(0):
        steps = f"Draw {_to_draw(basis, items)}"
    elif today and (items := items_for(MOST_EXAMPLES)):
        labelled = f"{examples_for(2 * items):,} labelled examples of each label"
        steps = f"Draw {_to_draw(basis, 2 * items)}, and use at least {labelled}"
    else:
        return "No number of items is enough. Loosen the threshold."
    return f"{steps}. A good chance takes more: see `govern power`."


def _to_draw(basis: Basis, items: int) -> str:
    if not basis.items:
        return f"at least {counted(items, 'item')} of each slice that it judges (`stratify` can help)"
    return f"about {counted(basis.to_draw(items), 'item')} or more"
