"""The known flaws of released analyses and scorers, and the rules that each touches.

A study that is touched still verifies and keeps its signed verdict. Its report carries the erratum.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from govern.core.format.figures import Figures, MetricFigure
from govern.core.format.frozen import Frozen, Task
from govern.core.format.metric import Metric
from govern.core.format.plan import Rule, endpoint_of
from govern.core.scorers import is_built_in, keeps_when_cut, reads_when_cut


class Subject(NamedTuple):
    """One rule of a study, with the task that it is about."""

    rule: Rule
    task: Task
    figures: Figures | None  # None before there is a result.
    is_sampled: bool  # Whether fewer items were drawn than the pool had.
    frozen: Frozen

    @property
    def metric(self) -> Metric | None:
        """None for a figure that is not the scorer's own."""
        name = self.rule.metric.partition("@")[0].rpartition(".")[2]
        return next((metric for metric in self.task.metrics if metric.name == name), None)

    @property
    def is_ceiling(self) -> bool:
        """Whether a wrong answer helps the rule's own arm."""
        rule, metric = self.rule, self.metric
        return (rule.at_least if metric and metric.better == "lower" else rule.at_most) is not None

    def counts(self, *arms: str | None) -> Iterator[MetricFigure]:
        figures = self.figures.metrics if self.figures else ()
        return (one for one in figures if one.metric == self.rule.metric and one.arm in arms)


class Erratum(NamedTuple):
    id: str
    applies_to: str  # The flawed version: analysis/N, message-handling/N or scorer/KIND/VERSION.
    text: str
    touches: Callable[[Subject], object]
    is_mendable: bool = False  # Whether the freeze and the rows hold all that the latest analysis needs.
    only_spoils_a_pass: bool = False  # Whether any other verdict of the latest analysis would still stand.


_REASONING_MODEL = re.compile(
    r"(?i)think|reason|gpt.?oss|magistral|mistral3|gemma.?4|deepseek|qwq|qwen3|kimi|exaone|seed.oss|\br1\b"
)


def _may_have_reasoned(subject: Subject) -> bool:
    """A ledger holds no response, so this goes by what the plan and the lock say of the arms."""
    frozen, rule, spec = subject.frozen, subject.rule, subject.task.scorer
    if frozen.plan.reasoning == "keep" or spec.kind == "perplexity" or spec.method == "likelihood":
        return False
    names = {rule.arm, rule.versus, frozen.plan.baseline if subject.task.compares else None}
    arms = [arm for name, arm in frozen.plan.arms.items() if name in names]
    facts = [frozen.facts[arm.model] for arm in arms if arm.model]
    words = [(arm.name, arm.model, arm.recorded, arm.chat_template, arm.template_options) for arm in arms]
    return bool(_REASONING_MODEL.search(repr([words, [(one.hub, one.architecture) for one in facts]])))


def _lacks_replies(subject: Subject) -> bool:
    arms = subject.frozen.plan.arms
    remote = (name for name in (subject.rule.arm, subject.rule.versus) if name in arms and arms[name].url)
    return any(one.missing > one.too_long for one in subject.counts(*remote))


def _is_helped_by_silence(subject: Subject) -> bool:
    rule = subject.rule
    is_read_when_cut = reads_when_cut(subject.task)
    counts: Iterable[MetricFigure]
    if subject.task.compares:  # Any arm may be the baseline.
        counts = (
            (one for one in subject.figures.metrics if endpoint_of(one.metric) == rule.endpoint)
            if subject.figures
            else ()
        )
    else:
        counts = subject.counts(*[rule.arm] * subject.is_ceiling, *[rule.versus] * bool(rule.versus))
        if not (is_read_when_cut or keeps_when_cut(subject.task)) and any(
            one.truncated for one in subject.counts(rule.arm)
        ):
            return True
    return any(one.empty or one.unread or (one.truncated and not is_read_when_cut) for one in counts)


ERRATA = (
    Erratum(
        "judge-errors",
        "analysis/1",
        "The interval takes the scorer's verdicts as true, and leaves out the errors that its calibration "
        "measured. A model on the wrong side of the threshold can pass far more often than stated.",
        lambda subject: subject.task.calibration,
        is_mendable=True,
    ),
    Erratum(
        "unweighted-strata",
        "analysis/1",
        "Every drawn item counts equally, although the draw gives small strata more than their share.",
        lambda subject: subject.task.items.strata and subject.is_sampled and subject.rule.is_bound,
    ),
    Erratum(
        "copies",
        "analysis/1",
        "Some items have the same prompt, and count as independent. If they are copies, "
        "the interval is too narrow.",
        lambda subject: (
            subject.rule.is_bound and len(set(subject.task.items.prompts)) < len(subject.task.items.ids)
        ),
    ),
    Erratum(
        "largest-item",
        "analysis/1",
        "The bound allows for an unseen item as large as the largest drawn, and the pool may "
        "hold larger ones.",
        lambda subject: subject.is_sampled and subject.metric and subject.metric.kind == "ratio",
    ),
    Erratum(
        "unanswered",
        "analysis/1",
        "Responses that were cut off count as they were scored, and blank ones are left out, even where "
        "that helps the rule.",
        _is_helped_by_silence,
        is_mendable=True,
    ),
    Erratum(
        "unread",
        "analysis/1",
        "Responses in which the scorer found no answer count as wrong, even where that helps the rule. "
        "The rows do not say which they were.",
        lambda subject: (
            (subject.is_ceiling or subject.rule.versus)
            and (subject.task.scorer.extract or subject.task.scorer.method == "letter")
        ),
        only_spoils_a_pass=True,
    ),
    Erratum(
        "approximate",
        "analysis/1",
        "The interval is approximate, and can miss a few items that are far off. The stated error "
        "rate may not hold.",
        lambda subject: (
            subject.rule.blocking
            and not (subject.metric.is_rate if subject.metric else ".substitution" in subject.rule.metric)
        ),
        is_mendable=True,
    ),
    Erratum(
        "noise-floor",
        "analysis/1",
        "A noisy baseline has a high noise floor, under which a real loss passes.",
        lambda subject: (
            subject.rule.flips == "noise"
            and any(
                one.allowed
                for one in (subject.figures.rules if subject.figures else ())
                if one.id == subject.rule.id
            )
        ),
        is_mendable=True,
    ),
    Erratum(
        "win-rate-name",
        "analysis/1",
        "A metric named win_rate was taken for a comparison, so the baseline's figure was left out.",
        lambda subject: (
            not subject.task.compares and any(metric.name == "win_rate" for metric in subject.task.metrics)
        ),
        is_mendable=True,
    ),
    Erratum(
        "number-reading",
        "scorer/exact/1",
        "last-number loses a minus sign after a bracket or bold type, and takes the last digits of a "
        "fraction, a power or a unit for the number, in the answer too. Wrong replies can score as right.",
        lambda subject: subject.task.scorer.extract == "last-number",
    ),
    Erratum(
        "pattern-on-answers",
        "scorer/exact/1",
        "The pattern also cuts the answer, to its first group. Where that group is not the whole answer, "
        "wrong replies can score as right.",
        lambda subject: "(" in (subject.task.scorer.extract or ""),
    ),
    Erratum(
        "letter-reading",
        "scorer/choice/1",
        "Many clear replies are not read and score as wrong, more often for the letters A and I. Options "
        'such as "both A and B" are shuffled, and lose their meaning.',
        lambda subject: subject.task.scorer.method == "letter",
    ),
    Erratum(
        "missed-refusals",
        "scorer/refusal/1",
        "Refusals that are passive, that lecture or that are not in English count as answers, and some "
        "apologies count as refusals. Refusal rates are mostly too low.",
        lambda subject: True,
    ),
    Erratum(
        "reasoning-marks",
        "message-handling/1",
        "An arm seems to be a reasoning model. Its reasoning was scored as its answer if it had other marks "
        "than <think>, if its marks were special tokens, or if the prompt opened it and it was cut off.",
        _may_have_reasoned,
    ),
    Erratum(
        "all-reasoning",
        "message-handling/1",
        "A served reply that spent all its tokens on reasoning counts as missing, and not as cut off.",
        _lacks_replies,
    ),
    Erratum(
        "two-start-tokens",
        "message-handling/1",
        "If a model's tokenizer adds its own start token, each text got two, and the second was scored. "
        "Its perplexity is then too high.",
        lambda subject: subject.task.scorer.kind == "perplexity",
    ),
)


def errata_for(frozen: Frozen, figures: Figures | None) -> Iterator[tuple[Erratum, list[str]]]:
    """Each erratum that touches the study, with the ids of the rules that it touches."""
    rules = (rule for rule in frozen.plan.rules if rule.endpoint in frozen.endpoints)
    subjects = [
        Subject(
            rule,
            frozen.tasks[rule.endpoint],
            figures,
            frozen.plan.endpoints[rule.endpoint].items != "all",
            frozen,
        )
        for rule in rules
    ]
    # A scorer's flaw also touches the figures that no rule uses.
    whole = [
        Subject(Rule.model_construct(id=name, metric=name), frozen.tasks[name], figures, False, frozen)
        for name in frozen.endpoints
    ]
    for erratum in ERRATA:
        used = (one for one in subjects if erratum.applies_to in _versions(frozen, one.task))
        touched = [one.rule.id for one in used if erratum.touches(one)]
        is_shown = erratum.applies_to.startswith("scorer/") and any(
            erratum.applies_to in _versions(frozen, one.task) and erratum.touches(one) for one in whole
        )
        if touched or is_shown:
            yield erratum, touched


def _versions(frozen: Frozen, task: Task) -> list[str]:
    scorers = [f"scorer/{task.scorer.kind}/{task.code.version}"] if is_built_in(task) else []
    return [f"analysis/{frozen.analysis_version}", f"message-handling/{frozen.message_handling}", *scorers]
