"""A rule asks for something that its metric or plan cannot give.

| A rule | Needs |
|---|---|
| on any metric but a correlation | an `arm` that has the metric; a pairwise baseline has none |
| with `versus` | a metric with a score for each item |
| with `flips` or `max_failures` | a metric on which each response is right or wrong |
| with `flips: noise` | `repeats` of 2 or more; to block, a blocking bound on that metric and arm |
| that blocks with `basis: estimate` | `attempts: 1`, since only an interval widens for more tries |
| with `templates: worst` | an endpoint with `templates`, and a metric of all of them |
| on a rate | a threshold from 0 to 1, or from -1 to 1 with `versus`, that something could miss |
"""

from collections.abc import Collection, Iterator

from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.core.analysis.offered import Offered
from govern.core.format.plan import Plan, Rule
from govern.support.wording import shortlist


def check(scope: Scope) -> Iterator[Problem]:
    for path, study, plan, rule, offer in scope.rules():
        problems = [*_tries(plan, rule)]
        if offer:
            problems += [*_arms(plan, rule, offer), *_range(rule, offer)]
            problems += _metric(rule, offer, scope.offered[study])
        yield from (problem._replace(at=(*path, *problem.at)) for problem in problems)


def _tries(plan: Plan, rule: Rule) -> Iterator[Problem]:
    if rule.blocking and rule.basis == "estimate" and plan.attempts > 1:
        yield Problem(
            ("basis",),
            f"with {plan.attempts} attempts, a blocking rule cannot use `basis: estimate`",
            "An interval widens for each extra try, and a bare estimate does not: one would pass by luck.",
            "Use `basis: bound`, or `attempts: 1`.",
        )
    if rule.flips != "noise":
        return
    if plan.repeats < 2:
        why = "The noise floor is the number of items on which an arm's own repeats disagree."
        yield Problem(("flips",), "`flips: noise` needs two repeats or more", why, "Set `repeats: 2`.")
    bounded = any(
        other.blocking and other.is_bound and (other.metric, other.arm) == (rule.metric, rule.arm)
        for other in plan.rules
    )
    if rule.blocking and not bounded:
        yield Problem(
            ("flips",),
            f"to block, `flips: noise` needs a blocking bound on {rule.metric} for the same arm",
            "A noisy baseline has a high noise floor, which a real loss could hide beneath.",
            "Add a rule with `at_least` or `at_most` on this metric, or use `flips: none`.",
        )


def _arms(plan: Plan, rule: Rule, offer: Offered) -> Iterator[Problem]:
    if rule.metric.startswith("correlation.") and not offer.arms:
        if rule.arm or rule.versus:
            message = "a rule on a correlation takes no `arm` or `versus`"
            yield Problem(("arm",), message, "A correlation is one figure across all arms.", "Remove it.")
        return
    choices = f"Name one of: {shortlist(offer.arms)}."
    if rule.arm is None:
        yield Problem((), f"the rule `{rule.id}` has no `arm`", "Each arm has its own figure.", choices)
    for key, arm in (("arm", rule.arm), ("versus", rule.versus)):
        if arm in plan.arms and arm not in offer.arms:
            why = "It is the arm that the others are measured against."
            fix = choices if key == "arm" else "Remove `versus`: the metric is already a comparison."
            yield Problem((key,), f"the arm `{arm}` has no {rule.metric}", why, fix)
    if rule.versus and not offer.pairable:
        why = "A paired difference needs a score for each item, and this figure has none."
        yield Problem(("versus",), f"{rule.metric} cannot be used with `versus`", why, "Remove `versus`.")


def _range(rule: Rule, offer: Offered) -> Iterator[Problem]:
    is_correlation = offer.metric.name == "correlation" and not offer.arms
    if not (offer.metric.is_rate or is_correlation):
        return
    least = -1 if rule.versus or is_correlation else 0
    for key, threshold in (("at_least", rule.at_least), ("at_most", rule.at_most)):
        if threshold is not None and not least <= threshold <= 1:
            yield Problem(
                (key,),
                f"`{key}` is {threshold:g}, but this figure lies between {least} and 1",
                "The verdict would be the same whatever the arm did.",
                "Write rates as fractions: 0.7 for 70%. A margin on a difference also needs `versus`.",
            )
            return
    if rule.is_bound and rule.at_least in (None, least) and rule.at_most in (None, 1):
        yield Problem(
            ("at_most" if rule.at_least is None else "at_least",),
            f"the rule `{rule.id}` passes whatever the arm does",
            f"This figure always lies between {least} and 1.",
            "Choose a threshold that a bad arm would miss.",
            "warning",
        )


def _metric(rule: Rule, offer: Offered, offered: Collection[str]) -> Iterator[Problem]:
    if not rule.is_bound and not (offer.metric.has_verdicts and offer.pairable):
        key = "flips" if rule.flips else "max_failures"
        yield Problem(
            (key,),
            f"`{key}` counts items that are right or wrong, and {rule.metric} has no such verdicts",
            "Its scores are amounts, or neither direction is good.",
            "Use `at_least` or `at_most`, or a pass/fail metric.",
        )
    if rule.templates == "worst" and not any(name.startswith(f"{rule.metric}@") for name in offered):
        yield Problem(
            ("templates",),
            f"{rule.metric} has no templates to take the worst of",
            "`templates: worst` judges a metric once for each wording of its endpoint.",
            "Give the endpoint `templates` and name the metric without @, or remove this line.",
        )
