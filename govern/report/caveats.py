"""Warnings and limits about a study's arms, scorers and pilots. The statistical ones are in cautions.py."""

from collections.abc import Iterator, Mapping, Sequence

from govern.backends.hosts import is_loopback
from govern.checks.sampling import leaves_out_temperature, may_be_sampled
from govern.core.format.figures import Figures, MetricFigure
from govern.core.format.frozen import Frozen, Task
from govern.core.format.plan import Arm
from govern.core.format.records import Environment, Outcome
from govern.core.format.registry import Endpoint, Source
from govern.core.same_items import same_items
from govern.core.scorers import is_built_in
from govern.core.state import Ledger
from govern.core.thinning import removal_by_pilots
from govern.probes.catalogue import open_probes
from govern.report.model import ArmReport
from govern.report.reasons import misses_of
from govern.report.wording import arm_words, source_words
from govern.scorers.base import Context
from govern.scorers.catalogue import built_in_scorer
from govern.support.wording import counted, listed

# What a runner reports that can change a response, and that the plan does not choose.
_EXECUTION = (
    "engine",
    "engine_version",
    "device",
    "hardware",
    "driver",
    "batch_size",
    "torch",
    "transformers",
)
_MANY_UNREAD = 0.05  # From this share on, unread responses can move a figure as much as its margin of error.


def pilot_warnings(ledger: Ledger) -> Iterator[str]:
    """A judge picked after another missed its floor looks better on those examples than it is."""
    for pilot in ledger.pilots:
        number = sum(begun.header.sequence <= pilot.header.sequence for begun in ledger.pilots_begun)
        for judge in (judge for judge in pilot.body.outcome.figures.judges if not judge.qualified):
            tried = f"In pilot {number}, the scorer tried for {judge.endpoint}"
            yield f"{tried} missed a floor: {misses_of(judge)}."


def pool_limits(ledger: Ledger) -> Iterator[str]:
    frozen = ledger.check_frozen().body.frozen
    for name in frozen.endpoints if ledger.pilots_begun else ():
        removal = removal_by_pilots(ledger, frozen, name)
        items = counted(len(removal.prompts), "item")
        if removal.left is None:
            yield f"{name}: Pilots ran {items} of this endpoint or its data, which the draw left out."
        else:
            yield f"{name}: Pilots took {items} out of the pool" + (
                f", and left {removal.left:,}." if removal.prompts else "."
            )
    for name, task in frozen.tasks.items():
        if task.taken_by_examples:
            items, left = counted(task.taken_by_examples, "item"), task.left_in_pool
            yield f"{name}: Few-shot examples took {items} out of the pool, and left {left:,}."


def design_remarks(
    frozen: Frozen, arms: Sequence[ArmReport], bound: Mapping[str, Source], outcome: Outcome | None
) -> Iterator[str]:
    """What cannot be checked of the arms that the plan chose."""
    if imported := [arm.name for arm in arms if arm.imported]:
        yield f"Imported: govern cannot know when or by what the responses of {listed(imported)} were made."
    if hosted := [arm.name for arm in arms if arm.hosted]:
        yield f"Items go to a provider for {listed(hosted)}, and nothing pins what that server runs."
    if hosted := [name for name, one in frozen.served_judges.items() if not is_loopback(str(one.url))]:
        yield f"Items and responses go to a provider for the judge {listed(hosted)}."
    if private := sorted(
        {source_words(name, one) for name, one in (*frozen.sources.items(), *bound.items()) if one.private}
    ):
        yield f"An outsider cannot reproduce this study, which uses private sources: {listed(private)}."
    metrics = outcome.figures.metrics if outcome else []
    if unknown := list(dict.fromkeys(m.arm for m in metrics if m.arm and m.truncated is None)):
        yield f"Truncated: unknown for {listed(unknown)}, where responses have no finish reason."


def _compared_once(frozen: Frozen) -> dict[str, bool]:
    """The endpoints on which arms are compared with one repeat, and whether each is sampled."""
    plan = frozen.plan
    compared = {rule.endpoint for rule in plan.rules if rule.versus and plan.repeats == 1}
    is_left_out = any(map(leaves_out_temperature, plan.arms.values()))
    return {
        name: is_left_out or may_be_sampled(plan.decoding, one, frozen.facts.get(one.source))
        for name, one in frozen.endpoints.items()
        if name in compared
    }


def noise_warnings(frozen: Frozen) -> Iterator[str]:
    if any(_compared_once(frozen).values()):
        yield "There is no noise floor: with one repeat, a difference between arms may be run-to-run noise."


def outcome_warnings(frozen: Frozen, outcome: Outcome) -> Iterator[str]:
    environment, figures = outcome.environment, outcome.figures
    if environment.closed_early:
        yield "The attempt was closed before it was complete. What was left counts as missing or unclear."
    yield from _unread_warnings(frozen, figures)
    yield from _reply_warnings(environment)
    yield from _log_warnings(frozen, outcome)
    gated = {rule.endpoint for rule in frozen.plan.rules if rule.blocking}
    for name in (judge.endpoint for judge in figures.judges if not judge.qualified):
        if name not in gated:  # A blocking rule says so itself.
            yield f"The scorer of {name} was disqualified, so {name} has no scores. The verdict ignores that."
    for arm in figures.trivial_passes:
        yield f"The trivial arm {arm} would pass every blocking rule, so these rules do not show ability."
    for metric in (metric for metric, holds in figures.order_holds.items() if not holds):
        yield f"The order of the arms on {metric} depends on the template."
    pairs = {(rule.arm, rule.versus) for rule in frozen.plan.rules if rule.arm and rule.versus}
    for arm, other in sorted(pairs):
        ours, theirs = environment.arms.get(arm, {}), environment.arms.get(other, {})
        if differing := [key for key in _EXECUTION if ours and theirs and ours.get(key) != theirs.get(key)]:
            yield f"{arm} and {other} ran under different execution settings: {listed(differing)}."
    for arm, described in environment.arms.items():
        if mixed := [key for key in _EXECUTION if " | " in described.get(key, "")]:
            yield f"{arm} was resumed under different execution settings: {listed(mixed)}."
        if method := described.get("dequantized"):
            yield (
                f"{arm} is stored in {method}, and was dequantized to {described.get('dtype')}. A server "
                f"that computes in {method} may answer differently. To test that, set `engine: vllm`."
            )


def _reply_warnings(environment: Environment) -> Iterator[str]:
    for problem in environment.reasoning_problems:
        whose = f"of the responses of {problem.arm} to {problem.endpoint}"
        if problem.unknown_marks:
            yield (
                f"Unknown reasoning marks seem to be in {problem.unknown_marks:,} {whose}. All their text "
                "was scored as the answer. Read them with `govern show --text`."
            )
        if problem.unclosed:
            yield (
                f"The prompt seems to open a reasoning block, and no mark closes it in {problem.unclosed:,} "
                f"{whose}. Their reasoning may have been scored as the answer."
            )
        if problem.never_closed:
            yield (
                f"The prompt opens a reasoning block, and none {whose} closes it, so they count as blank. "
                "Allow more tokens. If a harness removed the reasoning, record the responses whole."
            )
    for arm, described in environment.arms.items():
        if described.get("tools") == "not taken":
            yield f"The function of {arm} has no parameter `tools`, so it was not given the items' tools."
        if wording := described.get("wording"):
            yield f"{arm} was asked in the wording and the order of options of {wording}, and not the plan's."
    for judge, described in environment.judges.items():
        if " | " in (models := described.get("served_model", "")):
            yield f"The judge {judge} answered as several models, and may not qualify as each: {models}."
    servers = environment.arms | {f"the judge {name}": said for name, said in environment.judges.items()}
    for arm in (arm for arm, described in servers.items() if "prompts_may_be_cut" in described):
        yield f"The server of {arm} may have cut long prompts short: it counted few tokens for their length."


def _log_warnings(frozen: Frozen, outcome: Outcome) -> Iterator[str]:
    for name in frozen.harness_tasks:
        said = (described.get(f"unpinned files of {name}") for described in outcome.environment.arms.values())
        if files := sorted(set(filter(None, said))):
            yield (
                f"Caution: while it ran, the task of {name} read files that the freeze does not pin, so they "
                f"could have changed unseen: {', '.join(files)}. Have it read them when it is loaded."
            )
        own = (one for one in outcome.figures.metrics if one.metric.startswith(f"{name}."))
        if (judge := frozen.tasks[name].scorer.judge) and any(one.unclear for one in own):
            yield (
                f"Some scores of {name} are unclear. That happens when a reply of the judge {judge} is "
                "blank, blocked or cut off, or has no grade that the task can read. The harness's log has "
                "the replies, under .govern/studies on the machine that ran it."
            )
    for log in outcome.environment.logs:
        whose = f"The log of {log.arm}"
        if log.scores and (task := frozen.tasks.get(log.endpoint)):
            theirs = listed([f"{name} {mean:.1%}" for name, mean in log.scores.items()])
            names = {f"{log.endpoint}.{metric.name}" for metric in task.metrics if metric.is_rate}
            figures = (one for one in outcome.figures.metrics if one.arm == log.arm and one.metric in names)
            ours = [f"{one.metric} {one.value:.1%}" for one in figures if one.value is not None]
            yield (
                f"{whose} has its own scores for these items of {log.endpoint}: {theirs}. govern did not use "
                f"them. It scored the responses again with `{task.scorer.kind}`"
                f"{f', which gives {listed(ours)}' if ours else ''}. "
                "An endpoint with `scorer: {kind: imported, score: NAME}` takes a log's own score."
            )
        if log.self_graded:
            yield (
                f"Caution: in the log of {log.arm}, the model under test graded its own responses to "
                f"{log.endpoint}, {counted(log.self_graded, 'time')}."
            )
        if log.model_graded and (task := frozen.tasks.get(log.endpoint)) and not task.scorer.model_graded:
            yield (
                f"Caution: the log of {log.arm} shows that a model grades {log.endpoint}, although the "
                "endpoint does not say `model_graded: true`. Its scores are taken as true."
            )
        if log.leaked:
            yield (
                f"In {counted(log.leaked, 'row')} of the log of {log.arm}, an item of {log.endpoint} is "
                "among its own solved examples. Those scores count as unclear."
            )
        if log.requeued:
            samples = counted(log.requeued, "sample")
            yield f"{whose} holds more than one run of {samples} of {log.endpoint}. The last run counts."
        if log.more_repeats:
            yield (
                f"{whose} has more repeats or epochs of {log.endpoint} than the plan. "
                "The later ones are left out, so its own figure can differ."
            )


def _unread_warnings(frozen: Frozen, figures: Figures) -> Iterator[str]:
    """One for each arm and endpoint. A trivial arm is not meant to be readable."""
    worst: dict[tuple[str, str], MetricFigure] = {}
    for figure in sorted(figures.metrics, key=lambda figure: figure.unread):
        is_many = figure.unread and figure.unread >= _MANY_UNREAD * figure.responses
        if figure.arm and is_many and not frozen.plan.arms[figure.arm].trivial:
            worst[figure.arm, figure.metric.partition("@")[0].rpartition(".")[0]] = figure
    for (arm, endpoint), figure in sorted(worst.items()):
        yield (
            f"No answer could be read in {figure.unread:,} of {figure.responses:,} responses of {arm} to "
            f"{endpoint}. They count as wrong, so the figure may measure their form, not their truth."
        )


def _approximations(endpoint: Endpoint, task: Task, judge: Source | None) -> list[str]:
    """What a built-in scorer says of itself, since a key holder could leave that out of a freeze."""
    scorer = built_in_scorer(task.scorer.kind, task.code.version) if is_built_in(task) else None
    return (
        scorer(endpoint.model_copy(update={"scorer": task.scorer}), Context(judge=judge)).approximations()
        if scorer
        else []
    )


def limits_of(frozen: Frozen) -> Iterator[str]:
    for name, task in frozen.tasks.items():
        endpoint, planned = frozen.endpoints[task.endpoint], frozen.plan.endpoints[task.endpoint]
        judge = frozen.served_judges.get(task.scorer.judge or "")
        limits = list(dict.fromkeys([*task.approximations, *_approximations(endpoint, task, judge)]))
        if judge:
            limits.append(
                f"The judge is {arm_words(Arm.serving(judge), {})}. Its weights cannot be pinned, so the "
                "model behind that name may change, and no replay can check its verdicts."
            )
        if name == task.endpoint:
            checks = {
                "Only these wordings were tried. A gap does not show intent.": endpoint.templates,
                "Ratings only order these arms on these items.": planned.ratings,
                **{limit: True for probe in open_probes(frozen.plan, name) for limit in probe.limits},
                "Length control removes a trend with length, and no other bias of the judge.": task.compares,
            }
            limits = [
                endpoint.limits or "",
                *limits,
                *(limit for limit, applies in checks.items() if applies),
            ]
        yield from (f"{task.endpoint}: {limit.strip()}" for limit in limits if limit)
    for group in same_items(frozen.endpoints, frozen.endpoints, frozen.same_items):
        yield f"{listed(group)} share items, so their figures are not independent."
    functions = [arm.python for arm in frozen.plan.arms.values()]
    if named := sorted(
        set(filter(None, [*functions, *(one.scorer.function for one in frozen.tasks.values())]))
    ):
        yield (
            f"The code of {listed(named)} is hashed, with the workspace modules that it imports. "
            "The data files, services and installed packages that it uses are not, and a function may vary "
            "between calls."
        )
    if (once := _compared_once(frozen)) and not any(once.values()):
        yield "Each item is asked once, which assumes that an arm at temperature 0 always answers alike."
    if frozen.plan.correlations:
        yield "A rank correlation across a few arms is rough, and says nothing of cause."
