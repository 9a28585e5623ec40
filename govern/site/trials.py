"""What one study says of each model in it. A study's verdict is not that of all its arms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from govern.core.analysis.offered import offered_in
from govern.core.format.figures import RuleFigure
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Rule
from govern.core.format.records import Artifact
from govern.core.format.registry import Source
from govern.core.gates.candidates import is_same_artifact
from govern.core.invariants import pinned_artifact
from govern.core.state import Run
from govern.report.model import RuleReport
from govern.report.notices import Notice
from govern.report.roles import arm_judged, baselines_of
from govern.site.badges import Badge
from govern.site.identity import Identity, name_of
from govern.site.study_page import StudyPage
from govern.support.wording import listed

Role = Literal["tested", "baseline", "measured"]


class Standing(NamedTuple):
    """What one trial means for its model."""

    counts: Literal["pass", "fail", "open"] | None  # "open" holds back a pass elsewhere, and None does not.
    badge: Badge
    why: str


@dataclass(frozen=True)
class Trial:
    """One arm in one attempt, or in a signed plan that has not been run."""

    study: StudyPage
    frozen: Frozen
    arm: str
    artifact: Artifact
    run: Run | None

    @cached_property
    def identity(self) -> Identity:
        return Identity.of(self.artifact)

    @property
    def sources(self) -> Mapping[str, Source]:
        return {**(self.run.attempt.body.sources if self.run else {}), **self.frozen.sources}

    @cached_property
    def name(self) -> str:
        return name_of(self.artifact, self.sources)

    @property
    def number(self) -> int:
        return self.run.attempt.body.number if self.run else 0

    @property
    def has_result(self) -> bool:
        return bool(self.run and self.run.result)

    @property
    def time(self) -> str:
        records = self.study.evidence.ledger.declarations
        return ((self.run.result or self.run.attempt) if self.run else records[0]).header.time

    @property
    def is_last_attempt(self) -> bool:
        return self.number == len(self.study.evidence.ledger.runs)

    @cached_property
    def role(self) -> Role:
        plan, run = self.frozen.plan, self.frozen.run
        if self.arm in baselines_of(self.frozen):
            return "baseline"
        blocking = [rule for rule in plan.rules if rule.blocking]
        own = [rule for rule in blocking if self._is_about_it(rule)]
        if run and len(run.bound) == 1:  # The verdict of a gate's run is its candidate's.
            return "tested"
        # A rule on an arm that others are compared with checks the test, and does not put that arm forward.
        if any(rule.versus == self.arm for rule in blocking) and not any(rule.versus for rule in own):
            return "baseline"
        return "tested" if own else "measured"

    def _is_about_it(self, rule: Rule) -> bool:
        return self.arm == arm_judged(self.frozen, rule)

    @property
    def _blocking_rules(self) -> list[tuple[Rule, RuleFigure]]:
        """As they were signed, which a study that does not verify has too."""
        if not (self.run and self.run.result):
            return []
        pairs = zip(self.frozen.plan.rules, self.run.result.body.outcome.figures.rules, strict=True)
        return [(rule, figure) for rule, figure in pairs if rule.blocking]

    @property
    def rules(self) -> list[RuleReport]:
        """The blocking rules about this arm. A study that does not verify shows no figure."""
        if not self.has_result or self.study.report.state == "broken":
            return []
        rules = self.study.report.attempts[self.number - 1].rules
        return [one for one in rules if one.rule.blocking and self._is_about_it(one.rule)]

    @property
    def notices(self) -> list[Notice]:
        """A study's notices are about its last attempt, but an erratum touches them all."""
        return [one for one in self.study.notices if self.is_last_attempt or one.kind == "erratum"]

    @property
    def is_under_an_older_plan(self) -> bool:
        family, run = self.study.evidence.family, self.study.report.run
        return bool(family and run and len(family.gate.ledger.declarations) > run.edition)

    @cached_property
    def outcome(self) -> Standing:
        state, failed = self.study.report.state, self._failed_rules
        again = self._later_attempts()
        if failed and (passed := self._cleared_by(again)):
            why = f"It failed here, and then passed attempt {passed}. The plan allowed for that."
            return Standing(None, Badge("none", "Failed, then retried"), why)
        if failed:
            stays = {
                "withdrawn": " The study was withdrawn, which does not take away a fail.",
                "broken": " Some records are missing or damaged, which does not take away a fail.",
            }
            why = f"It missed {_named(failed)}.{stays.get(state, '')}"
            return Standing("fail", Badge("fail", "Fail"), why)
        if self.role == "baseline" and not again and (behind := self._rules_it_fell_behind_in):
            why = f"It had to keep up with another model under {_named(behind)}, and was not shown to."
            return Standing("open", Badge("inconclusive", "Not passed"), why)
        if self.role == "baseline":
            return Standing(None, Badge("none", "Baseline"), "Other models were compared with it.")
        if self.role == "measured":
            return Standing(None, Badge("none", "Only measured"), "No blocking rule was about it.")
        if state == "broken":
            why = "Some records are missing or damaged, so the study cannot pass, and it may have failed."
            return Standing("open", Badge("inconclusive", "Does not verify"), why)
        if state == "withdrawn":
            return Standing(
                None, Badge("none", "Withdrawn"), "The study was withdrawn, so it can never pass."
            )
        if again:
            why = f"Attempt {again[-1].attempt.body.number} tested it again, and decides."
            return Standing(None, Badge("none", "Superseded"), why)
        return self._as_it_ended()

    def _as_it_ended(self) -> Standing:
        if self.run is None and self.frozen.run:  # The gate can test it again, under another name.
            return Standing(None, Badge("none", "Not run"), "This run was called off, or never began.")
        if self.run is None and self.study.report.voided:
            return Standing("open", Badge("none", "Voided"), "The test was called off, and not run again.")
        if self.run is None:
            return Standing("open", Badge("none", "Not run"), "The plan is signed, and has not been run.")
        if self.run.result is None:
            return Standing("open", Badge("none", "Unfinished"), "The test has begun, and has no result.")
        verdict = self.run.result.body.outcome.figures.verdict
        if verdict == "pass":
            return Standing("pass", Badge("pass", "Pass"), "Every blocking rule holds.")
        if undecided := [one.id for one in self.rules if one.verdict != "pass"]:
            why = f"The evidence does not settle {_named(undecided)}."
            return Standing("open", Badge("inconclusive", "Inconclusive"), why)
        why = "It met every rule about it, but the study has others, and did not pass."
        return Standing("open", Badge("inconclusive", "Not passed"), why)

    @property
    def _failed_rules(self) -> list[str]:
        pairs = self._blocking_rules
        return [rule.id for rule, figure in pairs if figure.verdict == "fail" and self._is_about_it(rule)]

    @property
    def _rules_it_fell_behind_in(self) -> list[str]:
        """The rule "old minus new is at most 5 points" names old, but it is new that must keep up."""
        if self.arm in baselines_of(self.frozen):
            return []
        return [
            rule.id
            for rule, figure in self._blocking_rules
            if figure.verdict != "pass" and rule.versus == self.arm and _limits_the_lead(rule, self.frozen)
        ]

    def _later_attempts(self) -> list[Run]:
        """The later attempts that tested the same model in this arm, as `report --artifact` sees it."""
        later = self.study.evidence.ledger.runs[self.number :]
        return [
            run
            for run in later
            if Identity.of(artifact := run.attempt.body.artifacts[self.arm]) == self.identity
            or is_same_artifact(self.artifact, artifact)
        ]

    def _cleared_by(self, again: Sequence[Run]) -> int | None:
        """The number of the attempt that replaces a fail: only a pass that stands, by this very model."""
        if not again or self.study.report.state in ("broken", "withdrawn"):
            return None
        attempt, result = again[-1].attempt.body, again[-1].result
        is_same = Identity.of(attempt.artifacts[self.arm]) == self.identity
        return (
            attempt.number if is_same and result and result.body.outcome.figures.verdict == "pass" else None
        )


def trials_of(study: StudyPage) -> Iterator[Trial]:
    """A study's trials, the earliest attempt first. A trivial arm is no model, and has none."""
    ledger = study.evidence.ledger
    if ledger.in_force is None or ledger.is_gate:
        return
    frozen = ledger.frozen or ledger.in_force.body.frozen
    for run in ledger.runs:
        for arm in frozen.plan.arms:
            if not (artifact := run.attempt.body.artifacts[arm]).arm.trivial:
                yield Trial(study, frozen, arm, artifact, run)
    # A test that was promised and left undone must not vanish behind a pass elsewhere.
    for arm, planned in () if ledger.runs else frozen.plan.arms.items():
        if planned.kind in ("model", "url") and frozen.facts.keys() >= set(planned.source_names()):
            yield Trial(study, frozen, arm, pinned_artifact(frozen, arm, planned), None)


def _limits_the_lead(rule: Rule, frozen: Frozen) -> bool:
    """Whether the rule says only how much better than `versus` its arm may be."""
    offered = offered_in(frozen).get(rule.whole_metric)
    better = offered.metric.better if offered else None
    is_ceiling, is_floor = rule.at_most is not None, rule.at_least is not None
    return is_ceiling != is_floor and better == ("higher" if is_ceiling else "lower")


def _named(rules: Sequence[str]) -> str:
    return f"the rule{'s' * (len(rules) > 1)} {listed([f'“{rule}”' for rule in rules])}"
