"""Finds a judge that missed a floor in an earlier study, or that is now held to an easier one.

A judge is known by its weights or its served name, so renaming it hides nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from govern.core.format.frozen import LABELLED_DIGITS, digests_in
from govern.core.invariants import lowered_floors
from govern.sources.models import WEIGHTS
from govern.support.wording import counted, listed, shortlist


@dataclass
class JudgeUse:
    """An endpoint's judge, its labelled examples if it has any, and what one plan asks of it."""

    study: str
    endpoint: str
    beside: frozenset[str]  # The plan's other endpoints.
    judge: frozenset[str]  # Its weights' digests, its served name, or a rule's kind. Not its prompt.
    subject: frozenset[str]  # The name of the items' source, and the digests of its files.
    prompts: frozenset[str]  # Those of its items and of its examples.
    source: frozenset[str]  # The name of the examples' source, and the digests of its files.
    examples: list[frozenset[str]]  # Their digests, prompt digests and fuzzy digests.
    pool: frozenset[str] | None  # The digests of all that could be drawn. Format 1 may not tell.
    held: int  # 0 without a calibration.
    asked: int | None  # How many examples the plan draws. None for all.
    floors: dict[str, float]
    time: str = ""  # When it was first measured.
    missed: set[str] = field(default_factory=set)

    def is_like(self, earlier: "JudgeUse") -> bool:
        """Whether what was measured in `earlier` is evidence about this use of the judge."""
        if self.judge != earlier.judge:
            return False
        if (self.study, self.endpoint) == (earlier.study, earlier.endpoint):
            return True
        if not self.held:
            # Every study has a rule scorer, so its kind alone says nothing of these items.
            is_on_its_items = self.subject & (earlier.subject | earlier.source)
            return self.endpoint == earlier.endpoint or bool(
                is_on_its_items or self.prompts & earlier.prompts
            )
        return bool(self.source & earlier.source) or 2 * self._shared(earlier) >= min(self.held, earlier.held)

    def easier_than(self, earlier: "JudgeUse") -> list[str]:
        """What the earlier plan asked and this one does not, in words."""
        eased = []
        for measure in lowered_floors(earlier.floors, self.floors):
            now = f"{self.floors[measure]:g}" if measure in self.floors else "none"
            eased.append(f"{measure} {earlier.floors[measure]:g}, now {now}")
        count = earlier.asked or earlier.held
        if not self.held:
            return [*eased, f"{counted(count, 'example')}, now no calibration"]
        if gone := self._gone(earlier):
            eased.append(f"{gone:,} of {counted(earlier.held, 'example')} removed or changed")
        if self.asked is not None and self.asked < count:
            eased.append(f"{counted(count, 'example')}, now {self.asked:,}")
        return eased

    def _gone(self, earlier: "JudgeUse") -> int:
        """Pruned examples: without those that it got wrong, any judge looks perfect."""
        # One file may hold the examples of several endpoints.
        if self.pool is None or not (self.endpoint == earlier.endpoint or self._shared(earlier)):
            return 0
        return len(earlier.examples[0] - self.pool)

    def _shared(self, earlier: "JudgeUse") -> int:
        columns = zip([self.pool or self.examples[0], *self.examples[1:]], earlier.examples, strict=True)
        return max(len(ours & theirs) for ours, theirs in columns)


def judges_in(study: str, frozen: Mapping[str, Any], time: str = "") -> list[JudgeUse]:
    """One for each endpoint, from a declaration's JSON, which need not have been verified."""

    def named(source: str) -> frozenset[str]:
        return frozenset([source, *frozen["facts"][source]["files"].values()])

    uses = []
    for name, endpoint in frozen["endpoints"].items():
        scorer, task = endpoint["scorer"], frozen["tasks"][name]
        examples = task.get("calibration") or {"digests": [], "prompts": []}
        judge = scorer.get("judge")
        served = judge and frozen["sources"][judge].get("name")
        files = {"name": f"served {served}"} if served else frozen["facts"][judge]["files"] if judge else {}
        weights = [digest for file, digest in files.items() if file.endswith(WEIGHTS)]
        planned = frozen["plan"]["endpoints"][name].get("calibration") or {"items": "all", "floors": {}}
        digests = [digest[:LABELLED_DIGITS] for digest in examples["digests"]]
        columns = (digests, examples["prompts"], digests_in(examples.get("fuzzy_digests", [])))
        is_pool_known = frozen.get("analysis") or planned["items"] == "all"
        uses.append(
            JudgeUse(
                study,
                name,
                beside=frozenset(frozen["endpoints"]) - {name},
                judge=frozenset(weights or files.values() or [scorer["kind"]]),
                subject=named(endpoint["source"]),
                prompts=frozenset([*task["items"]["prompts"], *examples["prompts"]]),
                source=named(endpoint["calibration"]["source"]) if digests else frozenset(),
                examples=list(map(frozenset, columns)),
                pool=frozenset(task.get("calibration_pool") or digests) if is_pool_known else None,
                held=len(digests),
                asked=None if planned["items"] == "all" else int(planned["items"]),
                floors={measure: float(floor) for measure, floor in planned["floors"].items()},
                time=time,
            )
        )
    return uses


def floor_warnings(planned: Sequence[JudgeUse], measured: Sequence[JudgeUse]) -> Iterator[tuple[str, str]]:
    """The rule and the message of each. `measured` holds what came before this study's first attempt."""
    successors = [(one, _successors(one, planned)) for one in measured if one.held]
    for use in planned:
        earlier = [one for one, its in successors if use.endpoint in its]
        if dropped := [one for one in earlier if use.easier_than(one)]:
            studies, eased = shortlist(sorted({one.study for one in dropped})), use.easier_than(dropped[0])
            message = f"The scorer of {use.endpoint} was measured in {studies} against a harder test"
            yield "floor-lowered", f"{message}: {'; '.join(eased)}."
        # A study's own pilots are in its report already.
        if missed := [one for one in earlier if one.missed and one.study != use.study]:
            measures = listed(sorted({measure for one in missed for measure in one.missed}))
            studies = shortlist(sorted({one.study for one in missed}))
            message = f"The scorer of {use.endpoint} missed its floor for {measures} in {studies}"
            yield "floor-missed", f"{message}. After several tries, it may look better here than it is."


def _successors(earlier: JudgeUse, planned: Sequence[JudgeUse]) -> set[str]:
    """The planned endpoints whose judge and test an earlier measurement is about."""
    alike = [use for use in planned if use.is_like(earlier)]
    if not alike:  # Within its own study, an endpoint may have been replaced under all new names.
        same = {use.endpoint for use in planned if (use.study, use.judge) == (earlier.study, earlier.judge)}
        return same - earlier.beside
    # Two endpoints that stood side by side may keep different tests, as long as the harder one stays.
    is_kept = any(not use.easier_than(earlier) for use in alike)
    return {
        use.endpoint
        for use in alike
        if not (is_kept and use.endpoint in earlier.beside and use.easier_than(earlier))
    }
