"""A judge's floors follow it from study to study. Under a new name, a missed floor is still missed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from govern.core.format.frozen import digests_in
from govern.support.wording import counted, listed, shortlist


@dataclass
class JudgeUse:
    """An endpoint's judge, its labelled examples, and what one plan asks of it."""

    study: str
    endpoint: str
    judge: frozenset[str]  # The digests of its weights, or a rule scorer's kind. Its prompt is left out.
    source: frozenset[str]  # The name of the examples' source, and the digests of its files.
    examples: list[frozenset[str]]  # Their digests, prompt digests and gists.
    held: int
    asked: int | None  # How many examples the plan draws. None for all.
    floors: dict[str, float]
    time: str = ""  # When it was first measured.
    missed: set[str] = field(default_factory=set)

    def is_like(self, other: "JudgeUse") -> bool:
        """The same judge, on the same source or on at least half the same examples."""
        if self.judge != other.judge:
            return False
        shared = (len(ours & theirs) for ours, theirs in zip(self.examples, other.examples, strict=True))
        return bool(self.source & other.source) or 2 * max(shared) >= min(self.held, other.held)

    def easier_than(self, earlier: "JudgeUse") -> list[str]:
        """What the earlier plan asked and this one does not, in words."""
        eased = []
        for measure, floor in earlier.floors.items():
            now, sign = self.floors.get(measure), -1 if measure == "unclear" else 1
            if now is None or sign * now < sign * floor:
                eased.append(f"{measure} {floor:g}, now {'none' if now is None else f'{now:g}'}")
        if (
            earlier.floors
            and self.asked is not None
            and self.asked < (count := earlier.asked or earlier.held)
        ):
            eased.append(f"{counted(count, 'example')}, now {self.asked:,}")
        return eased


def judges_in(study: str, frozen: Mapping[str, Any], time: str = "") -> list[JudgeUse]:
    """From a declaration's JSON, which need not have been verified."""
    uses = []
    for name, endpoint in frozen["endpoints"].items():
        if not (examples := frozen["tasks"][name].get("calibration")):
            continue
        scorer, source = endpoint["scorer"], endpoint["calibration"]["source"]
        files = frozen["facts"][scorer["judge"]]["files"] if scorer.get("judge") else {}
        weights = [digest for file, digest in files.items() if file.endswith(".safetensors")]
        planned = frozen["plan"]["endpoints"][name].get("calibration") or {"items": "all", "floors": {}}
        columns = (examples["digests"], examples["prompts"], digests_in(examples.get("gists", [])))
        uses.append(
            JudgeUse(
                study,
                name,
                judge=frozenset(weights or files.values() or [scorer["kind"]]),
                source=frozenset([source, *frozen["facts"][source]["files"].values()]),
                examples=list(map(frozenset, columns)),
                held=len(examples["ids"]),
                asked=None if planned["items"] == "all" else int(planned["items"]),
                floors={measure: float(floor) for measure, floor in planned["floors"].items()},
                time=time,
            )
        )
    return uses


def floor_warnings(planned: Sequence[JudgeUse], measured: Sequence[JudgeUse]) -> Iterator[tuple[str, str]]:
    """The rule and the message of each. `measured` holds what came before this study's first attempt."""
    for use in planned:
        earlier = [one for one in measured if (one.missed or use.easier_than(one)) and use.is_like(one)]
        # Two endpoints may hold one judge to different floors, as long as the stricter one stays.
        dropped = [one for one in earlier if all(u.easier_than(one) for u in planned if u.is_like(one))]
        if dropped:
            studies, eased = shortlist(sorted({one.study for one in dropped})), use.easier_than(dropped[0])
            message = f"The scorer of {use.endpoint} was measured in {studies} against a harder test"
            yield "floor-lowered", f"{message}: {'; '.join(eased)}."
        # A study's own pilots are in its report already.
        if missed := [one for one in earlier if one.missed and one.study != use.study]:
            measures = listed(sorted({measure for one in missed for measure in one.missed}))
            studies = shortlist(sorted({one.study for one in missed}))
            message = f"The scorer of {use.endpoint} missed its floor for {measures} in {studies}"
            yield "floor-missed", f"{message}. After several tries, it may look better here than it is."
