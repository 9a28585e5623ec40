"""A study's report. Every format, and the site, prints this and nothing else."""

from typing import Any, Literal

from pydantic import Field

from govern.audit.exposure import Exposure
from govern.audit.reruns import IndependentRunner
from govern.audit.witnesses import WitnessReport
from govern.core.evidence import State
from govern.core.format.base import Model
from govern.core.format.figures import (
    JudgeFigure,
    MetricFigure,
    NoiseFigure,
    RatersFigure,
    RuleFigure,
    TokenFigure,
    Verdict,
)
from govern.core.format.plan import Rule
from govern.core.format.records import Change, Seen
from govern.support.wording import counted

ItemsKind = Literal["broke", "mended", "wrong", "lowest", "unusable"]


class MetricReport(MetricFigure):
    """A metric's figure, with text for display."""

    is_rate: bool = Field(description="Whether its value is a fraction that is shown as a percentage.")
    shown: str = Field(description="The value and its interval, in words.")
    remarks: list[str] = Field(description="Notes that must be shown with the figure.")


class ItemsReport(Model):
    """One group of the items behind a rule's verdict, such as those that broke."""

    kind: ItemsKind = Field(
        description="lowest: below the best score. unusable: missing, unclear, blank or cut off."
    )
    attempt: int = Field(description="Their attempt. It is an earlier one if the rule has `carried_from`.")
    slice: str | None = Field(description="The slice that they are from, as COLUMN=VALUE.")
    template: str | None = Field(description="The template that they are from, if the rule is about one.")
    count: int = Field(description="How many there are.")
    ids: list[str] = Field(description="The first 50. `govern show` lists them all.")
    shown: str = Field(description="What they are, in a sentence.")


class RuleReport(RuleFigure):
    """A signed rule, with its result."""

    rule: Rule = Field(description="The rule as it was signed.")
    is_rate: bool = Field(description="Whether its metric is a fraction that is shown as a percentage.")
    promised: str = Field(description="The rule, in words.")
    measured: str = Field(description="The result, in words.")
    remarks: list[str] = Field(description="Notes that must be shown with the result.")
    reason: str = Field("", description="Why it has its verdict, with the number that decided.")
    carried_from: int | None = Field(
        None, description="The earlier attempt in which it failed, if that still counts."
    )
    items: list[ItemsReport] = Field([], description="What broke or was wrong. Only `Report.rules` has them.")

    @property
    def other_remarks(self) -> list[str]:
        """Those that `reason` does not repeat."""
        return self.remarks[self.cause != "measured" :]


class RatersReport(RatersFigure):
    """The raters' agreement, with text for display."""

    shown: str = Field(description="Who graded what, and how well they agree, in words.")


class TokenReport(TokenFigure):
    """An arm's token usage, with text for display."""

    shown: str = Field(description="The counts, in words.")


class ErratumReport(Model):
    """A known flaw in the analysis or scorer that the study was frozen with. It changes no signed verdict."""

    id: str = Field(description="The erratum's name.")
    applies_to: str = Field(
        description="The flawed version: analysis/N, message-handling/N or scorer/KIND/VERSION."
    )
    text: str = Field(description="What is wrong.")
    rules: list[str] = Field(description="The ids of the rules that it affects.")
    today: list[RuleReport] = Field(
        description="Those rules under the latest analysis, if the rows suffice for it."
    )


class ArmReport(Model):
    """What was tested."""

    name: str = Field(description="The arm.")
    description: str = Field(description="What it is, in words.")
    imported: bool = Field(description="Whether its responses were made elsewhere, at an unknown time.")
    hosted: bool = Field(description="Whether items were sent to another machine for it.")
    fingerprint: str | None = Field(None, description="The digest of its files and of how they are served.")
    files: dict[str, str] = Field({}, description="The SHA-256 of each file that was tested.")
    environment: dict[str, str] = Field(
        {}, description="The device, precision and server that its backend reported."
    )


class StageReport(Model):
    """One look, as it was frozen."""

    items: dict[str, int] | None = Field(
        description="The number of items up to this look, by endpoint; null until drawn."
    )
    share: float = Field(description="Its share of the attempt's error budget.")


class LooksReport(Model):
    """The stages of a plan with `looks`, and where the latest attempt stopped."""

    stages: list[StageReport] = Field(description="Every look, in order.")
    stopped_at: int | None = Field(description="The look that decided, from 1; null without a result.")
    items_used: int | None = Field(description="The items up to that look, over all endpoints.")
    items_drawn: int | None = Field(description="The items that the last look would see.")


class AttemptReport(Model):
    """One run of the plan."""

    number: int = Field(description="Which attempt it was, from 1.")
    started: str = Field(description="When it was signed.")
    finished: str | None = Field(description="When its result was signed; null if it has none.")
    verdict: Verdict | None = Field(description="Its verdict; null if it has no result.")
    arms: list[ArmReport] = Field([], description="What it tested.")
    rules: list[RuleReport] = Field([], description="Every rule, if it has a result.")
    metrics: list[MetricReport] = Field([], description="Every arm on every metric, if it has a result.")
    looks: LooksReport | None = Field(None, description="With `looks`, the stages and the items used.")


class VoidReport(Model):
    """A cancelled attempt. Only its signer can know that it stored no response."""

    started: str = Field(description="When the attempt was signed.")
    voided: str = Field(description="When it was voided.")
    signer: str = Field(description="Who voided it.")
    reason: str = Field(description="What went wrong.")
    arms: list[ArmReport] = Field(description="What it was to test.")


class AmendmentReport(Model):
    """A change to the plan."""

    record: str = Field(description="Its file in the ledger.")
    time: str = Field(description="When it was signed.")
    reason: str = Field(description="Why it was made.")
    post_hoc: bool = Field(description="Whether it came after an attempt, and so changes no verdict.")
    seen: Seen = Field(description="What had been run by then.")
    changes: list[Change] = Field(description="What it changed.")
    differences: list[str] = Field(description="Those changes, by key. They can hold prompt text.")
    runs: list[str] = Field(
        [], description="For a standing gate: the runs before it, which it does not change."
    )

    @property
    def occasion(self) -> str:
        """When it was made, if it is not post hoc."""
        if self.runs:
            return f"after {counted(len(self.runs), 'run')}, for later runs only"
        is_late = self.seen.attempts or self.seen.voided
        return "to reach an arm after a voided attempt" if is_late else "before any attempt"


class RunReport(Model):
    """One candidate of a standing gate."""

    study: str = Field(description="The run's name.")
    state: State | Literal["voided"] = Field(description="The study's state.")
    verdict: Verdict = Field(description="Its verdict.")
    time: str | None = Field(description="When it was signed; null if its records are lost.")
    bound: dict[str, str] = Field(description="What each pending arm was bound to.")
    candidate: int | None = Field(description="Its try, k: its number among the runs that share a budget.")
    edition: int | None = Field(description="The edition of the gate that it ran. Each amendment adds 1.")
    breaks_trend: bool = Field(description="Whether the run before it ran another edition.")
    metrics: list[MetricReport] = Field(description="Every arm on every metric.")
    rules: list[RuleReport] = Field([], description="Every rule, if it has a result.")


class ReuseReport(Model):
    """Rows that were taken from an earlier run."""

    arm: str = Field(description="The arm.")
    study: str = Field(description="The run that made them.")
    time: str = Field(description="When that run's result was signed.")
    items: int = Field(description="The number of items reused.")


class CandidateReport(Model):
    """A run's place in its standing gate."""

    gate: str = Field(description="The gate.")
    edition: int = Field(description="The edition of the gate that it ran. Each amendment adds 1.")
    bound: dict[str, str] = Field(description="What each pending arm was bound to.")
    candidate: int = Field(description="Its try, k: its number among the runs that share a budget.")
    confidence: float = Field(description="One minus its share of that budget.")
    reused: list[ReuseReport] = Field(description="The rows that it took from earlier runs.")


class Report(Model):
    """A study's verdict, figures, history and limits."""

    study: str = Field(description="The study's name.")
    title: str = Field(description="Its title.")
    question: str = Field("", description="What it should answer.")
    expect: str = Field("", description="What its authors expected.")
    state: State = Field(description="The study's state.")
    verdict: Verdict = Field(description="Only a finished study whose evidence verifies can pass.")
    summary: str = Field(description="The verdict in a sentence.")
    attempt: int | None = Field(None, description="The attempt that decides: the latest.")
    standing: bool = Field(False, description="Whether it is a standing gate.")
    runs: list[RunReport] = Field([], description="For a standing gate: every candidate, the latest last.")
    run: CandidateReport | None = Field(None, description="For a run of a standing gate: its place there.")
    attempts_allowed: int = Field(1, description="The attempts that the plan allows.")
    attempts: list[AttemptReport] = Field([], description="Every attempt.")
    voided: list[VoidReport] = Field([], description="The attempts that were voided, and are not counted.")
    looks: LooksReport | None = Field(None, description="With `looks`, the stages and the items used.")
    confidence: float = Field(0.95, description="The level of the metrics' intervals.")
    arms: list[ArmReport] = Field([], description="What was tested.")
    protocol: list[str] = Field([], description="Each endpoint's items, scorer and decoding, in words.")
    wordings: list[str] = Field(
        [], description="The templates, system prompts and scorer settings. Empty after a result."
    )
    machine: dict[str, str] = Field({}, description="Where it was tested.")
    metrics: list[MetricReport] = Field([], description="Every arm on every metric.")
    rules: list[RuleReport] = Field([], description="Every rule.")
    judges: list[JudgeFigure] = Field([], description="Every calibrated scorer.")
    raters: list[RatersReport] = Field([], description="Every endpoint that people graded.")
    served_judges: dict[str, dict[str, str]] = Field(
        {}, description="By served judge, what its server reported, and the tokens used."
    )
    noise: list[NoiseFigure] = Field([], description="The noise floors.")
    tokens: list[TokenReport] = Field([], description="Token usage by arm, where it was counted.")
    order_holds: dict[str, bool] = Field(
        {}, description="For each metric, whether all templates rank the arms in the same order."
    )
    amendments: list[AmendmentReport] = Field([], description="Every amendment.")
    exploratory: list[RuleReport] = Field(
        [], description="The rules of the last post hoc plan, on the same rows."
    )
    witnesses: list[WitnessReport] = Field([], description="Every witness.")
    independent_runner: IndependentRunner | None = Field(
        None, description="The second signer who ran the latest attempt, if one did."
    )
    times_started: int | None = Field(None, description="How often the latest attempt's work was started.")
    assurance: str = Field("", description="What the signatures and witnesses prove, in words.")
    exposure: list[Exposure] = Field([], description="Other studies' runs on the same prompts.")
    analysis: int | None = Field(None, description="The version of the analysis that the freeze names.")
    errata: list[ErratumReport] = Field([], description="The known flaws that affect this study.")
    warnings: list[str] = Field([], description="What a reader should know before trusting the verdict.")
    limits: list[str] = Field([], description="What the numbers do not establish.")
    moved_on: list[str] | None = Field(
        None,
        description="The data and registry entries that changed since they were signed. Null on a site.",
    )
    head: str | None = Field(None, description="The SHA-256 of the ledger's last record.")
    signers: dict[str, str] = Field({}, description="Each signer's name, by fingerprint.")

    def table(self, name: Literal["metrics", "rules", "runs", "trend"] = "metrics") -> list[dict[str, Any]]:
        """Give one of the report's tables as flat rows, ready for `pandas.DataFrame`.

        Args:
            name: `metrics` has a row for each metric and arm, and `rules` one for each rule. For a standing
                gate, those are its latest run's, `runs` has a row for each run, and `trend` has one for each
                run, metric and arm.

        Returns:
            A dict for each row, all with the same keys. Rates are fractions. A nested value has a column
            such as `corrected.low`.

        Raises:
            GovernError: There is no table of that name.
        """
        from govern.report.formats.tables import table_of  # The formats import this module.

        return table_of(self, name)

    def _repr_html_(self) -> str:
        from govern.report.formats.notebook import notebook_html

        return notebook_html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """In a terminal, IPython shows the text report."""
        from govern.report.formats.report import render_report

        printer.text(render_report(self, "text"))
