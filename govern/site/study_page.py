"""What a study's page shows beside its report: its ledger, and how to check that by hand."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from govern.audit.exposure import exposure_warnings
from govern.core.analysis.offered import Offered, offered_in
from govern.core.evidence import Evidence
from govern.core.format.frozen import Frozen, GateRun
from govern.core.format.names import signature_name
from govern.core.format.plan import endpoint_of
from govern.core.format.records import (
    Amendment,
    Attempt,
    Body,
    Freeze,
    Pilot,
    PilotStart,
    Record,
    Result,
    Witness,
)
from govern.core.sshsig import NAMESPACE
from govern.report.model import AmendmentReport, MetricReport, Report, RuleReport
from govern.report.notices import Notice, cautions_beside, notices_of
from govern.report.wording import source_words
from govern.site.amendments import phrases_of, sentences_of
from govern.site.badges import Badge, study_badge
from govern.site.figures import MOST_FIGURES, SliceTable, slice_tables, whole
from govern.site.layout import SIGNERS, study_folder
from govern.site.listing import ListedDraft, ListedSource
from govern.site.meanings import meaning_of, metric_judged
from govern.support.wording import listed

_MOST_COMMANDS = 100  # Commands are printed for this many records. The rest follow the same pattern.


@dataclass(frozen=True)
class StudyPage:
    """The values that the templates show of one study."""

    evidence: Evidence
    report: Report
    draft: ListedDraft | None
    broken: Collection[str]  # The site's studies that do not verify.
    gate: Evidence | None = None  # For a run that is shown with its gate's amendments.

    @property
    def name(self) -> str:
        return self.report.study

    @property
    def title(self) -> str:
        return self.draft.title if self.draft else self.report.title

    @property
    def tab_title(self) -> str:
        """All the runs of a gate share its title, so a run's name is added."""
        return f"{self.name}: {self.title}" if self.report.run else self.title

    @property
    def question(self) -> str:
        return self.draft.question if self.draft else self.report.question

    @property
    def badge(self) -> Badge:
        return study_badge(self.report, has_failed=bool(self.evidence.failed_attempt))

    @cached_property
    def notices(self) -> list[Notice]:
        return notices_of(self.report)

    @cached_property
    def cautions(self) -> list[str]:
        return [*cautions_beside(self.report), *self._lost_runs()]

    def cautions_with(self, gate: "StudyPage") -> list[str]:
        """Those of a run and of its gate. Both count the other studies' runs, so one count is left out."""
        counted_twice = set(exposure_warnings(gate.report.exposure))
        return list(
            dict.fromkeys([*self.cautions, *(one for one in gate.cautions if one not in counted_twice)])
        )

    def _lost_runs(self) -> Iterator[str]:
        if names := [one.study for one in self.report.exposure if one.items and one.study in self.broken]:
            yield f"Some records of {listed(names)} are missing or damaged, so there may have been more runs."

    @cached_property
    def records(self) -> list[Record[Body]]:
        """Every record whose signature holds. A crossed witness is one, though it counts for nothing."""
        ledger, last = self.evidence.ledger, self.evidence.acknowledgement
        records = sorted([*ledger.records, *ledger.crossed], key=lambda record: record.name)
        return [*records, last] if last and last.name not in {one.name for one in records} else records

    @cached_property
    def frozen(self) -> Frozen | None:
        ledger = self.evidence.ledger
        if ledger.in_force is None or self.evidence.is_broken:
            return None
        return ledger.frozen or ledger.in_force.body.frozen

    @property
    def frozen_on(self) -> str | None:
        declarations = self.evidence.ledger.declarations
        return declarations[0].header.time[:10] if declarations else None

    @property
    def latest(self) -> str:
        return self.records[-1].header.time if self.records else ""

    @cached_property
    def attempt(self) -> Attempt | None:
        """The attempt that the report is about."""
        runs = self.evidence.ledger.runs[: self.report.attempt]
        return runs[-1].attempt.body if runs else None

    @property
    def has_result(self) -> bool:
        return any(rule.reason for rule in self.report.rules)

    @property
    def is_plan_of_a_gate(self) -> bool:
        """A gate's own page has no verdicts, since those are on the pages of its runs."""
        return self.report.standing and not self.report.run

    @property
    def run_number(self) -> int:
        """A run's place among all the runs of its gate, as the trend numbers them."""
        assert self.evidence.family is not None
        return list(self.evidence.family.runs).index(self.name) + 1

    @property
    def deciding_rules(self) -> list[RuleReport]:
        """The blocking rules that kept the study from passing."""
        missed = [
            one for one in self.report.rules if one.rule.blocking and one.verdict != "pass" and one.reason
        ]
        # A disqualified judge has a notice of its own.
        return [one for one in missed if one.verdict == "fail"] or [
            one for one in missed if one.cause != "disqualified"
        ]

    @property
    def sources(self) -> list[tuple[str, ListedSource]]:
        """The study's sources as they were signed, whatever the registry says today."""
        signed = {
            name: (source_words(name, source), ListedSource(source=source, facts=holder.facts.get(name)))
            for holder in (self.frozen, self.attempt)
            if holder
            for name, source in sorted(holder.sources.items())
        }
        return list(signed.values())

    @property
    def post_hoc(self) -> int:
        return sum(amendment.post_hoc for amendment in self.report.amendments)

    @property
    def signers(self) -> dict[str, str]:
        return {key: name for record in self.records for key, name in record.signers.items()}

    @cached_property
    def noise(self) -> dict[tuple[str, str], int]:
        return {(floor.metric, floor.arm): floor.items for floor in self.report.noise}

    @cached_property
    def whole_metrics(self) -> list[MetricReport]:
        return whole(self.report.metrics)

    @property
    def metrics_by_endpoint(self) -> dict[str, list[MetricReport]]:
        groups: dict[str, list[MetricReport]] = {}
        for one in self.whole_metrics[:MOST_FIGURES]:
            groups.setdefault(endpoint_of(one.metric), []).append(one)
        return groups

    @cached_property
    def corrected_metrics(self) -> dict[str, list[MetricReport]]:
        """The figures that were corrected for a scorer's errors, by endpoint."""
        groups = self.metrics_by_endpoint.items()
        return {
            name: [one for one in group if one.corrected and one.value is not None] for name, group in groups
        }

    @cached_property
    def slices(self) -> list[SliceTable]:
        return slice_tables(self.report, self._offered, self.frozen.plan.baseline) if self.frozen else []

    @cached_property
    def _offered(self) -> dict[str, Offered]:
        return offered_in(self.frozen) if self.frozen else {}

    def meaning(self, metric: str) -> str:
        offered = self._offered.get(metric)
        return meaning_of(metric, offered, self.frozen) if offered and self.frozen else ""

    def items_behind(self, rule: RuleReport) -> dict[str, int]:
        """How many items each arm had. A perfect score says little if there were only two."""
        metric = metric_judged(rule)
        sizes = {one.arm: one.n for one in self.report.metrics if one.metric == metric and one.n}
        return {arm: sizes[arm] for arm in (rule.rule.arm, rule.rule.versus) if arm and arm in sizes}

    def sentences(self, amendment: AmendmentReport) -> list[str]:
        pairs = pairwise((self.gate or self.evidence).ledger.declarations)
        before, after = next(pair for pair in pairs if pair[1].name == amendment.record)
        return sentences_of(amendment.changes, before.body.frozen, after.body.frozen)

    def settings(self, values: dict[str, Any], *path: str) -> list[str]:
        """The values at that path of the signed plan, in words."""
        return list(phrases_of(values, path, self.frozen)) if self.frozen else []

    def event(self, record: Record[Body]) -> str:
        match body := record.body:
            case PilotStart() | Pilot():
                done = "was run" if isinstance(body, Pilot) else "began"
                return f"A pilot {done}, on items that the study then leaves out."
            case Freeze(frozen=Frozen(run=GateRun(gate=gate))):
                return f"The plan of the gate {gate} was bound to this candidate."
            case Amendment(runs=runs) if runs:
                return "The gate was amended, for later runs only."
            case Freeze():
                return "The plan was frozen."
            case Amendment():
                one = next((one for one in self.report.amendments if one.record == record.name), None)
                when = "" if one is None else " after looking" if one.post_hoc else f" {one.occasion}"
                return f"The plan was amended{when}."
            case Attempt():
                return f"Attempt {body.number} began."
            case Result() if self.evidence.is_broken and body.outcome.figures.verdict == "pass":
                return "The attempt ended. Its verdict does not count."
            case Result():
                return f"The attempt ended: {body.outcome.figures.verdict}."
            case Witness() if record in self.evidence.ledger.crossed:
                return f"A {body.method} crossed with an amendment, so it does not count."
            case Witness(restart=True):
                return "The attempt was restarted from nothing, and that was pushed."
            case Witness():
                return f"Witnessed by a {body.method}."
            case _:
                ended = "The attempt was voided" if body.kind == "void" else "The study was withdrawn"
                return f"{ended}: {body.reason}"

    def files_of(self, record: Record[Body]) -> dict[str, str]:
        """What each of a record's files is, by its name."""
        files = {record.name: "record", signature_name(record.name): "signature"}
        if isinstance(record.body, Pilot | Result):
            parts = list(record.body.outcome.rows_files(record.name))
            for number, name in enumerate(parts, 1):
                files[name] = f"per-item scores, part {number}" if len(parts) > 1 else "per-item scores"
        return files

    @cached_property
    def other_files(self) -> list[str]:
        """The files of a broken ledger that no verified record accounts for."""
        known = {name for record in self.records for name in self.files_of(record)}
        return [name for name in self.evidence.files if name not in known]

    @property
    def stock_commands(self) -> list[str]:
        """Shell commands that check the signatures and their order without govern."""
        return [f"cd {study_folder(self.name)}", *self._checks()]

    def _checks(self) -> Iterator[str]:
        def named_in(file: str, record: str) -> str:
            return f"sha256sum {file} | cut -c 1-64 | grep -F -f - {record}"

        records = self.evidence.ledger.records
        for before, record in zip([None, *records], records[:_MOST_COMMANDS], strict=False):
            yield (
                f"ssh-keygen -Y verify -n {NAMESPACE} -f ../../{SIGNERS} -I {shlex.quote(record.signer)} "
                f"-Overify-time={record.time:%Y%m%d%H%M%S}Z -s {signature_name(record.name)} < {record.name}"
            )
            if before:
                yield named_in(before.name, record.name)
            if isinstance(record.body, Pilot | Result):
                yield from (
                    named_in(file, record.name) for file in record.body.outcome.rows_files(record.name)
                )
        if len(records) > _MOST_COMMANDS:
            yield f"# And likewise up to {records[-1].name}."
