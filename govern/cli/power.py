"""govern power"""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from govern.cli.options import Between, current_workspace, format_option, study_argument
from govern.cli.output import print_json, print_sections
from govern.core.budget import Budget
from govern.core.looks import MOST_LOOKS, Look, schedule

if TYPE_CHECKING:
    from govern.plan.power.assumptions import Assumptions
    from govern.plan.power.rule import RulePower


_SHARE, _SIGNED = Between(0, 1), Between(-1, 1)
_LEVEL = Between(0.5, 0.9999)


@click.command()
@study_argument(required=False)
@click.option("--rate", type=_SHARE, help="The arm's true rate. Default: halfway from threshold to perfect.")
@click.option("--difference", type=_SIGNED, help="The true difference from the other arm. Default: 0.")
@click.option(
    "--discordance", type=_SHARE, help="The share of items on which the arms disagree. Default: 0.1."
)
@click.option(
    "--instability",
    type=_SHARE,
    help="The share of items on which two runs of a model disagree. Default: 0.02.",
)
@click.option(
    "--sensitivity",
    type=_SHARE,
    help="The share of true positives that the scorer finds. Default: the plan's floor, or 0.9.",
)
@click.option(
    "--specificity",
    type=_SHARE,
    help="The share of true negatives that the scorer clears. Default: the plan's floor, or 0.98.",
)
@click.option(
    "--unusable",
    type=_SHARE,
    help="The share of blank, cut-off, unread or missing responses that count against a rule. Default: 0.",
)
@click.option(
    "--target", type=_LEVEL, default=0.8, show_default=True, help="The chance of passing to aim for."
)
@click.option("--at-least", type=_SIGNED, help="Without a study: the rule's threshold.")
@click.option("--at-most", type=_SIGNED, help="Without a study: the rule's threshold.")
@click.option("--paired", is_flag=True, help="Without a study: the threshold is on a paired difference.")
@click.option("--items", type=click.IntRange(1, 10**7), help="Without a study: the items. Default: 100.")
@click.option(
    "--examples",
    type=click.IntRange(1, 10**6),
    help="Without a study: a judge's labelled examples of each label. Default: 100, if there is a judge.",
)
@click.option("--attempts", type=click.IntRange(1, 1000), help="Without a study: the attempts. Default: 1.")
@click.option("--looks", type=click.IntRange(1, MOST_LOOKS), help="Without a study: the looks. Default: 1.")
@click.option("--confidence", type=_LEVEL, help="Without a study: the intervals' level. Default: 0.95.")
@format_option("text", "json")
def power(
    study: str | None,
    target: float,
    at_least: float | None,
    at_most: float | None,
    paired: bool,
    items: int | None,
    examples: int | None,
    attempts: int | None,
    looks: int | None,
    confidence: float | None,
    output_format: str,
    **assumed: float | None,
) -> None:
    """Tell whether a plan can answer its question.

    For each rule: the chance of passing, the items needed, and the labelled examples that its judge needs.
    What you do not give comes from the study's latest pilot, if it has one.

    \b
    Examples:
      govern power release-gate --discordance 0.08
      govern power --at-most 0.01 --items 50
      govern power --paired --at-least -0.05 --items 300
      govern power --at-most 0.1 --rate 0.05 --items 1000 --examples 150 --sensitivity 0.85
      govern power --rate 0.8 --difference 0.02
    """
    from govern.cli.tables.power import gate_power_section, power_section
    from govern.plan.power.assumptions import Assumptions
    from govern.plan.power.rule import rules_of_thumb
    from govern.plan.power.study import power_by_candidate

    assumptions = Assumptions(**assumed)
    facts: dict[str, float | None] = {}
    later: dict[int, list[RulePower]] = {}
    if study is None:
        budget, stages = Budget(confidence or 0.95).divided(attempts or 1), schedule(looks or 1)
        level = budget.part(stages[-1].share).confidence
        if assumptions.sensitivity is not None or assumptions.specificity is not None:
            examples = examples or 100
        if examples and at_least is None and at_most is None:
            raise click.UsageError("a judge is planned for a rule: give --at-least or --at-most")
        rules = _one_rule(
            at_least, at_most, paired, assumptions, items or 100, examples, budget, stages, target
        )
        # The rules of thumb take every verdict as true.
        facts = {} if examples else rules_of_thumb(assumptions, items, level, target)
        if not rules and not facts:
            raise click.UsageError(
                "name a study, or give --at-least, --at-most, --items, or --rate with --difference"
            )
    elif paired or any(
        option is not None for option in (at_least, at_most, items, examples, attempts, looks, confidence)
    ):
        raise click.UsageError(
            "a study's plan gives its thresholds, items, examples, attempts, looks and confidence"
        )
    else:
        found = power_by_candidate(current_workspace(), study, assumptions, target=target)
        rules, later = found[1], found if len(found) > 1 else {}
    if output_format == "json":
        by_candidate = [{"candidate": k, "rules": list(map(asdict, its))} for k, its in later.items()]
        more = {"candidates": by_candidate} if later else {}
        print_json({"rules": list(map(asdict, rules)), "target": target, **facts, **more})
    else:
        print_sections([gate_power_section(later, target) if later else power_section(rules, target, facts)])


def _one_rule(
    at_least: float | None,
    at_most: float | None,
    paired: bool,
    given: "Assumptions",
    items: int,
    examples: int | None,
    budget: Budget,
    stages: list[Look],
    target: float,
) -> list["RulePower"]:
    from govern.core.format.plan import Rule
    from govern.plan.power.basis import Basis, Part
    from govern.plan.power.looks import early_chances, with_items_used
    from govern.plan.power.rule import rule_power

    if at_least is None and at_most is None:
        return []
    if at_least is not None and at_most is not None and at_least > at_most:
        raise click.UsageError("--at-least is above --at-most")
    is_paired = paired or given.discordance is not None or min(at_least or 0, at_most or 0) < 0
    rule = Rule(
        id="rule", metric="rate", versus="other" if is_paired else None, at_least=at_least, at_most=at_most
    )
    basis = Basis([Part(items)], (examples, examples) if examples else None)
    found = rule_power(rule, given, basis, budget.part(stages[-1].share).confidence, 1, target)
    early = early_chances(rule, given, basis, budget, stages)
    return [with_items_used(found, items, stages, [early]) if early else found]
