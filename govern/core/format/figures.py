"""Every figure and verdict of a result, as it is signed."""

from typing import Literal

from pydantic import Field

from govern.core.format.base import Stored

Verdict = Literal["pass", "fail", "inconclusive"]
RuleVerdict = Literal["pass", "fail", "inconclusive", "not_applicable"]
Cause = Literal[
    "measured",
    "gaps",
    "empty",
    "no-data",
    "disqualified",
    "earlier-attempt",
    "unsound",
    "corrected",
    "net-loss",
    "stopped",
]


class Estimate(Stored):
    """A value with its interval. All are null where nothing could be computed."""

    value: float | None = Field(None, description="The point estimate.")
    low: float | None = Field(None, description="The interval's lower end.")
    high: float | None = Field(None, description="The interval's upper end.")
    method: str | None = Field(None, description="How the interval was computed.")


class Counts(Stored):
    """How many items and responses are in a figure, and how many had a problem."""

    n: int = Field(0, description="The number of items in the value. A repeated item counts once.")
    missing: int = Field(0, description="The items with a response that is missing.")
    unclear: int = Field(0, description="The items with a response that the scorer could not decide.")
    responses: int = Field(0, description="The responses that were asked for.")
    empty: int = Field(0, description="The responses that were blank.")
    truncated: int | None = Field(0, description="The responses cut off by the token limit; null if unknown.")
    too_long: int = Field(0, description="The responses missing because the prompt did not fit the context.")
    unread: int = Field(0, description="The responses in which the scorer found no answer. They score wrong.")
    blocked: int = Field(0, description="The responses that a provider's filter withheld.")


class MetricFigure(Counts, Estimate):
    """One arm's figure on one metric."""

    arm: str | None = Field(None, description="The arm; null for a correlation across arms.")
    metric: str = Field(description="ENDPOINT.METRIC, followed by @TEMPLATE, @COLUMN=VALUE, @spread or @gap.")
    failures: int | None = Field(None, description="For a pass/fail metric, the items wrong in any repeat.")
    p_value: float | None = Field(None, description="For contamination and substitution, the test's p-value.")
    corrected: Estimate | None = Field(
        None, description="The figure, corrected for the scorer's measured errors."
    )


class RuleFigure(Estimate):
    """One rule's verdict, and the estimate or the count of items that decided it."""

    id: str = Field(description="The rule's id.")
    verdict: RuleVerdict = Field(description="The rule's verdict.")
    cause: Cause = Field(
        "measured",
        description="What decided the verdict. Each is explained under [Causes](reports.md#causes).",
    )
    template: str | None = Field(None, description="The worst template, for `templates: worst`.")
    broke: int | None = Field(None, description="The items that went from right to wrong, or that failed.")
    mended: int | None = Field(None, description="The items that went from wrong to right.")
    allowed: int | None = Field(None, description="How many items were allowed to break.")
    p_value: float | None = Field(None, description="A two-sided p-value.")
    p_method: str | None = Field(None, description="The test that gave `p_value`.")
    holm_p_value: float | None = Field(
        None, description="`p_value`, Holm-adjusted across the non-blocking rules."
    )
    corrected: Estimate | None = Field(
        None, description="The figure, corrected for the scorer's measured errors."
    )
    worst_case: Estimate | None = Field(
        None, description="The figure with unusable responses at their worst, if that prevented a pass."
    )
    slice: str | None = Field(
        None, description="The slice that was judged, as COLUMN=VALUE. Of several, the worst."
    )
    noise_share: float | None = Field(
        None, description="For `flips: noise`, the largest share allowed to break in any slice or template."
    )


class JudgeFigure(Stored):
    """How an endpoint's scorer did on the labelled examples."""

    endpoint: str = Field(description="The endpoint.")
    qualified: bool = Field(description="Whether it met every floor, now and in earlier attempts.")
    n: int = Field(description="The number of labelled examples.")
    labelled_by: str | None = Field(None, description="Who labelled them.")
    measures: dict[str, float | None] = Field(
        description="Accuracy, kappa and others, by name. An unclear verdict counts as wrong."
    )
    intervals: dict[str, list[float]] = Field(description="The confidence interval of each measure.")
    confusion: dict[str, int] = Field(description="The confusion matrix.")
    floors: dict[str, float] = Field(description="The floor that the plan set for each measure.")
    missed: list[str] = Field(description="The floors that were missed.")


class RatersFigure(Stored):
    """How well the people who graded an endpoint agree, with each other and with its scorer."""

    endpoint: str = Field("", description="The endpoint.")
    responses: int = Field(0, description="The responses on the sheet, of all arms together.")
    raters: int = Field(0, description="The number of raters who returned a sheet.")
    agreement: float | None = Field(None, description="How often two raters gave a response the same grade.")
    kappa: float | None = Field(
        None, description="Fleiss's kappa; null with one rater, or if all grades are equal."
    )
    identical: int = Field(0, description="The pairs of raters who agree on every response.")
    scorer_agreement: float | None = Field(
        None, description="In a spot check, 1 minus the mean distance between score and grade."
    )


class NoiseFigure(Stored):
    """An arm's noise floor: how much its verdicts change when it is asked again."""

    arm: str = Field(description="The arm.")
    metric: str = Field(description="A pass/fail metric.")
    items: int = Field(description="The items whose verdict differs between repeats.")


class TokenFigure(Stored):
    """The tokens that an arm used, as its server or tokenizer counted them."""

    arm: str = Field("", description="The arm.")
    input: int = Field(0, description="The tokens of the prompts.")
    output: int = Field(0, description="The tokens of the responses, with their reasoning.")
    uncounted: int = Field(0, description="The responses that have no token count.")


class Figures(Stored):
    """Every figure and verdict that is computed from one attempt's rows."""

    analysis: int = Field(1, description="The version of the analysis.")
    verdict: Verdict = Field(description="The study's verdict.")
    metrics: list[MetricFigure] = Field(description="Every arm on every metric.")
    rules: list[RuleFigure] = Field(description="Every rule, in the plan's order.")
    judges: list[JudgeFigure] = Field(description="Every calibrated scorer.")
    raters: list[RatersFigure] = Field([], description="Every endpoint that people graded.")
    noise: list[NoiseFigure] = Field(description="The noise floors. Empty without repeats.")
    order_holds: dict[str, bool] = Field(
        {}, description="For each metric, whether all templates rank the arms in the same order."
    )
    trivial_passes: list[str] = Field([], description="The trivial arms that would pass every blocking rule.")
    look: int | None = Field(None, ge=1, description="With `looks`, the look at which the run stopped.")
    confidence: float | None = Field(None, description="The level of every interval, if not the plan's.")
    tokens: list[TokenFigure] = Field([], description="Token usage by arm, where it was counted.")
