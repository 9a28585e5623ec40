"""The one model that a card is about, and the data that it was tested on, in words fit to publish."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from govern.core.digests import digest_value
from govern.core.errors import GovernError
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Arm
from govern.core.format.records import Attempt
from govern.core.format.registry import Source
from govern.report.model import MetricReport, Report
from govern.report.notices import cautions_beside
from govern.report.outside_paths import Shorten, shortener
from govern.report.read import Reported
from govern.report.roles import arm_judged, baselines_of
from govern.report.wording import arm_words, source_words
from govern.support.wording import listed


class Dataset(NamedTuple):
    name: str
    hub: str | None = None
    config: str | None = None
    split: str | None = None
    revision: str | None = None  # A commit on the Hub, or else the digest of the signed files.


@dataclass(frozen=True)
class Subject:
    """One arm of one study. For a standing gate, that study is its latest run."""

    found: Reported
    asked: Report  # The report that the user asked for. A gate's has warnings and amendments of its own.
    arm: str | None  # None while no plan is signed.

    @classmethod
    def of(cls, found: Reported, arm: str | None, hashed: Collection[str]) -> "Subject":
        """Of the named arm, or else one whose files were `hashed`, or else the one that the rules judge.

        If that leaves several, the user must choose.
        """
        subject = cls(found.latest or found, found.report, None)
        if subject.frozen is None:
            return subject
        plan = subject.frozen.plan
        models = [name for name, one in plan.arms.items() if not one.trivial]
        if arm is not None and arm not in models:
            fix = f"Give --arm one of: {', '.join(models)}."
            raise GovernError(f"{found.report.study} tests no model called '{arm}'", fix=fix)
        judged = subject.judged_arms
        clues = ([arm], set(hashed) & set(judged), hashed, judged, models)
        likely = next(filter(None, ([name for name in models if name in clue] for clue in clues)), [])
        if len(likely) != 1:
            raise GovernError(
                f"a model card is about one model, and {found.report.study} tests {listed(likely) or 'none'}",
                fix="Name one with --arm." if likely else "Use --format markdown.",
            )
        return replace(subject, arm=likely[0])

    @property
    def report(self) -> Report:
        return self.found.report

    @cached_property
    def frozen(self) -> Frozen | None:
        ledger = self.found.evidence.ledger
        if ledger.in_force is None or self.found.evidence.is_broken:
            return None
        return ledger.frozen or ledger.in_force.body.frozen

    @property
    def attempt(self) -> Attempt | None:
        runs = self.found.evidence.ledger.runs
        return runs[-1].attempt.body if runs else None

    @property
    def judged_arms(self) -> list[str]:
        """The arms that the verdict is about. A baseline is only compared with."""
        if (frozen := self.frozen) is None:
            return []
        judged = (arm_judged(frozen, one.rule) for one in self.report.rules if one.rule.blocking)
        arms = list(dict.fromkeys(filter(None, judged)))
        return [arm for arm in arms if arm not in baselines_of(frozen)] or arms

    @property
    def has_figures(self) -> bool:
        """False for a withdrawn study, which may have run the wrong files, and for untested files."""
        return self.report.state == "finished" and not self.found.is_untested

    @property
    def metrics(self) -> list[MetricReport]:
        return [one for one in self.report.metrics if self.has_figures and one.arm == self.arm]

    @cached_property
    def warnings(self) -> list[str]:
        moved_on = "The data or the registry has changed since. The verdict is about what was signed."
        found = [
            *cautions_beside(self.report),
            *self.asked.warnings,
            *[moved_on] * bool(self.report.moved_on),
        ]
        return list(dict.fromkeys(found))

    @property
    def name(self) -> str:
        """An adapter, a prompt or fewer bits make another model, so the name mentions them."""
        if self.arm is None:
            return self.report.study
        arm = self._arm(self.arm)
        own = self._model_name(arm.model) if arm.model else arm.name
        changes = {
            f"the adapter {self._model_name(arm.adapter or '')}": arm.adapter,
            f"{arm.quantize} weights": arm.quantize,
            "a system prompt": arm.system is not None,
            f"{'no' if arm.chat_template == 'none' else 'another'} chat template": arm.chat_template,
            f"the scaffold {arm.scaffold}": arm.scaffold,
        }
        made = listed([change for change, applies in changes.items() if applies])
        return self._shorten(
            (own or f"{self.arm} in {self.report.study}") + (f" with {made}" if made else "")
        )

    def description(self, name: str) -> str:
        """What an arm was, with no local file."""
        arm = self._arm(name)
        arm = arm.model_copy(update={"recorded": "a file of responses"}) if arm.recorded else arm
        return arm_words(
            arm, {name: source for name, source in self._sources.items() if source.hub or source.private}
        )

    def redacted(self, text: str) -> str:
        """The text without the address of any arm or judge, and without the folders of an outside path."""
        for url in self._addresses:
            text = text.replace(url, "an address that this card leaves out")
        return self._shorten(text)

    @cached_property
    def _shorten(self) -> Shorten:
        return shortener([self.found.evidence.ledger])

    @cached_property
    def _addresses(self) -> list[str]:
        """The longest first, since one may begin with another."""
        arms = map(self._arm, self.frozen.plan.arms if self.frozen else ())
        urls = {*(arm.url for arm in arms), *(source.url for source in self._sources.values())}
        return sorted(filter(None, urls), key=len, reverse=True)

    def datasets(self, endpoint: str) -> list[Dataset]:
        """Where an endpoint's items are from. Only a harness's task can have several."""
        assert self.frozen is not None
        name = self.frozen.endpoints[endpoint].source
        source, facts = self._sources[name], self.frozen.facts.get(name)
        if facts and facts.task and facts.task.datasets:
            read = facts.task.datasets
            return [Dataset(self._shorten(one.name), one.hub, revision=one.revision) for one in read]
        if source.hub:
            revision = (facts and facts.revision) or source.revision
            return [Dataset(name, source.hub, source.config, source.split, revision)]
        files = (facts.task.files if facts.task else facts.files) if facts else {}
        digest = next(iter(files.values())) if len(files) == 1 else digest_value(files)
        return [Dataset(name, revision=f"sha256:{digest}" if files else None)]

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {
            **(self.attempt.sources if self.attempt else {}),
            **(self.frozen.sources if self.frozen else {}),
        }

    def _arm(self, name: str) -> Arm:
        """As the attempt bound it, or else as it was planned."""
        assert self.frozen is not None
        return self.attempt.artifacts[name].arm if self.attempt else self.frozen.plan.arms[name]

    def _model_name(self, name: str) -> str:
        source = self._sources.get(name)
        if source and source.hub:
            return f"{source.hub} ({source.file})" if source.file else source.hub
        return source_words(name, source)
