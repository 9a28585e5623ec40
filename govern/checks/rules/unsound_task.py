"""An endpoint or a plan asks of a harness's task what the task cannot give.

| It has | It needs |
|---|---|
| a name in `scores` | a score that the task gives to each sample, from 0 to 1 |
| a task that asks for likelihoods | every arm to be a local model, trivial, or a recorded log |
| a score that a model grades | `model_graded: true`, and a served `judge` or only recorded arms |
| a `flips` or `max_failures` rule | a score in which 1 is good |
| `contamination` or `substitution` | an endpoint whose prompts govern makes itself |
| an arm with `system` or `template_options` (a warning) | a task that uses the chat template |

BLEU, perplexity and F1 over classes are figures of a whole run, and so have no interval from its samples.
"""

from collections.abc import Iterator

from govern.checks.likelihoods import lacking_likelihoods
from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.core.format.lock import TaskFacts
from govern.core.format.plan import Plan
from govern.core.format.probes import probes_in
from govern.core.format.registry import ScorerSpec
from govern.support.wording import did_you_mean, shortlist
from govern.workspace.yaml_file import KeyPath


def check(scope: Scope) -> Iterator[Problem]:
    tasks = {
        name: facts.task
        for name, endpoint in scope.endpoints.items()
        if (facts := scope.facts.get(endpoint.source)) and facts.task and facts.files
    }
    for name, task in tasks.items():
        for index, score in enumerate(scope.endpoints[name].scorer.scores or ()):
            if problem := _score_problem(score, task):
                fix = f"Name one of: {shortlist(task.scores or [], 20)}." if task.scores else "Leave it out."
                why = "Only a number from 0 to 1 for each sample has an interval."
                yield Problem(("endpoints", name, "scorer", "scores", index), problem, why, fix)
        spec = scope.endpoints[name].scorer
        if (graded := _graded(spec, task)) and not spec.model_graded:
            why = "A grader's errors are in the figure, and the report must say so."
            message = f"the score `{graded}` comes from a model"
            yield Problem(("endpoints", name, "scorer"), message, why, "Add `model_graded: true`.")
        if spec.judge and not task.harness.startswith("inspect"):
            message, why = "only a task of Inspect's can ask a judge", "The judge would never be asked."
            yield Problem(("endpoints", name, "scorer", "judge"), message, why, "Remove `judge`.")
    for path, plan, name, _ in scope.planned():
        if name in tasks:
            yield from _of_plan(path, plan, name, tasks[name])
            yield from _counted_backwards(path, plan, name, tasks[name])
            if not (spec := scope.endpoints[name].scorer).judge:
                yield from _other_model(path, plan, _graded(spec, tasks[name]))


def _graded(spec: ScorerSpec, task: TaskFacts) -> str | None:
    """Where the task's scores are not all known, any of them may be the grader's."""
    kept = spec.scores if task.with_other_model else None
    return next((one for one in kept or () if one in task.with_other_model or task.scores is None), None)


def _other_model(path: KeyPath, plan: Plan, graded: str | None) -> Iterator[Problem]:
    if graded and (live := [key for key, arm in plan.arms.items() if not arm.recorded]):
        yield Problem(
            path,
            f"the score `{graded}` needs a model beside the arm, and its endpoint names no judge",
            "Inspect would have the arm grade itself, or send items to a provider that the plan omits.",
            "Give the scorer `judge: SOURCE`, a served model. "
            f"Or run Inspect yourself, and make {shortlist(live)} `recorded: LOG`.",
        )


def _of_plan(path: KeyPath, plan: Plan, name: str, task: TaskFacts) -> Iterator[Problem]:
    for probe in probes_in(plan, name):
        why = "That test needs prompts that govern makes itself."
        yield Problem((*path, probe.key), f"a task cannot have `{probe.key}`", why, "Remove it.")
    arms = {key: arm for key, arm in plan.arms.items() if not arm.recorded}
    if task.needs_likelihoods:
        fix = "Run them as local models, or use a variant of the task that generates text."
        yield from lacking_likelihoods(path, f"`{name}`", arms, fix)
    ignored = [key for key, arm in arms.items() if not arm.runner and (arm.system or arm.template_options)]
    if task.plain_text and ignored:
        yield Problem(
            path,
            f"`{name}` asks in plain text, without `system` or `template_options` of {shortlist(ignored)}",
            "Its figures would say nothing about those settings.",
            "Give the task's source `options: {apply_chat_template: true}`.",
            "warning",
        )


def _counted_backwards(path: KeyPath, plan: Plan, name: str, task: TaskFacts) -> Iterator[Problem]:
    lower = {f"{name}.{score}" for score in task.lower_is_better}
    for index, rule in enumerate(plan.rules):
        if rule.whole_metric in lower and not rule.is_bound:
            yield Problem(
                (*path[:2], "rules", index),
                f"the task says that lower is better for `{rule.whole_metric}`",
                "This rule counts each 0 as a failure, so it would pass a model that is bad on every item.",
                "Use `at_most` on it.",
            )


def _score_problem(score: str, task: TaskFacts) -> str:
    if score in task.unusable_scores:
        return f"the score `{score}` cannot be kept: {task.unusable_scores[score]}"
    if task.scores is not None and score not in task.scores:
        return f"the task has no score `{score}`{did_you_mean(score, task.scores)}"
    return ""
