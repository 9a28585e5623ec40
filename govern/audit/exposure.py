"""How often other studies have run a study's items. Starting a new study is the easiest way to try again."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from itertools import count
from operator import or_
from typing import Any

from pydantic import Field

from govern.audit.floors import JudgeUse, floor_warnings, judges_in
from govern.core.format.base import Model
from govern.core.format.frozen import FUZZY_DIGITS
from govern.core.format.names import RECORD_NAME
from govern.support.wording import counted, listed

# A set of prompts is an integer with a bit for each, since a site compares every study with every other.
Prompts = int
_BITS: defaultdict[str, int] = defaultdict(count().__next__)


class Exposure(Model):
    """Another study's runs on some of the same prompts."""

    study: str = Field(description="The other study.")
    items: int | None = Field(
        description="The prompts in common; null if its records are lost or unreadable."
    )
    before: int = Field(description="Its attempts and pilots up to the start of this study's latest attempt.")
    after: int = Field(description="Those that came later.")


@dataclass
class Footprint:
    """What a study ran, and when. Read without verifying, so that no broken study can hide."""

    study: str
    # Its items by prompt digest, by the first part of their fuzzy digests, and by the last part.
    forms: tuple[Prompts, ...] = ()
    runs: list[tuple[str, Prompts]] = field(default_factory=list)  # Each with its time.
    piloted: Prompts = 0
    judges: list[JudgeUse] = field(default_factory=list)  # Those of the plan in force.
    measured: list[JudgeUse] = field(default_factory=list)  # Those of its pilots and its attempts.
    began: str | None = None  # The time of its first attempt.
    is_whole: bool = True
    gate: str | None = None  # The standing gate that it is a run of.
    _pools: dict[str, Any] = field(default_factory=dict)
    _is_settled: bool = False  # Whether a witnessed seed or an attempt has fixed the items.
    _last: str = ""  # The kind of the record before.
    _running: list[JudgeUse] = field(default_factory=list)

    @classmethod
    def of(cls, study: str, files: Mapping[str, bytes]) -> "Footprint":
        footprint = cls(study)
        for name, data in files.items():
            if (match := RECORD_NAME.fullmatch(name)) and (match[2] != "result" or footprint._running):
                try:
                    footprint._take(json.loads(data)["predicate"])
                except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
                    footprint.is_whole = False
        return footprint

    @cached_property
    def prompts(self) -> Prompts:
        return reduce(or_, self.forms, 0)

    def items_among(self, prompts: Prompts) -> int:
        """How many of its items are among these, at least."""
        return max(((form & prompts).bit_count() for form in self.forms), default=0)

    def _take(self, record: dict[str, Any]) -> None:
        body, time = record["body"], str(record["time"])
        match body["kind"]:
            case "pilot-start" | "pilot" if not (body["kind"] == "pilot" and self._last == "pilot-start"):
                self.runs.append((time, reduce(or_, _forms(body["frozen"]["tasks"]))))
                self.piloted |= self.runs[-1][1]
                self._running = judges_in(self.study, body["frozen"], time)
                self.measured += self._running
            case "freeze" | "amendment" if not self.began:
                self._pools = body["frozen"]["tasks"]  # A gate's witness may draw again, from these.
                if not self._is_settled:
                    self.forms = _forms(self._pools)
                self.judges = judges_in(self.study, body["frozen"])
                self.gate = body["frozen"].get("run", {}).get("gate")
            case "witness" if body["draw"]:
                self.forms, self._is_settled = _forms(self._pools, body["draw"]), True
            case "attempt":
                self.runs.append((time, self.prompts))
                self._running = [replace(use, time=time, missed=set()) for use in self.judges]
                self.measured += self._running
                self._pools, self._is_settled, self.began = {}, True, self.began or time
            case "withdrawal" if body["acknowledges"]:
                self.is_whole = False
        if "outcome" in body:
            missed = {one["endpoint"]: one["missed"] for one in body["outcome"]["figures"]["judges"]}
            for use in self._running:
                use.missed.update(map(str, missed.get(use.endpoint, ())))
        self._last = body["kind"]


def exposure_of(own: Footprint, started: str | None, others: Iterable[Footprint]) -> list[Exposure]:
    """`started` is when the study's latest attempt began, if it has one."""
    exposures = []
    for other in others:
        # The runs of one gate share an error budget, which already allows for each of them.
        if other.study == own.study or (other.is_whole and other.gate == (own.gate or own.study)):
            continue
        shared = [(time, common) for time, prompts in other.runs if (common := own.prompts & prompts)]
        times = [time for time, _ in shared]
        before = sum(started is None or time <= started for time in times)
        if times or not other.is_whole:
            items = own.items_among(reduce(or_, (common for _, common in shared))) if times else None
            exposures.append(_exposure(other.study, items, before, len(times) - before))
    return exposures


@lru_cache(maxsize=10_000)
def _exposure(study: str, items: int | None, before: int, after: int) -> Exposure:
    """A site asks for one for every pair of studies, and few of those differ."""
    return Exposure(study=study, items=items, before=before, after=after)


def second_tries(own: Footprint, others: Iterable[Footprint]) -> Iterator[tuple[str, str]]:
    """A rule id and a message, if a pilot ran these items reworded or the judge was measured before."""
    if again := own.items_among(own.piloted):
        yield (
            "exposure",
            f"Exposure: this study's own pilots ran {counted(again, 'item')} of it, with other wording.",
        )
    elsewhere = (use for other in others if other.study != own.study for use in other.measured)
    earlier = [use for use in (*own.measured, *elsewhere) if own.began is None or use.time <= own.began]
    yield from floor_warnings(own.judges, earlier)


def _forms(tasks: dict[str, Any], draw: Mapping[str, list[str]] | None = None) -> tuple[Prompts, ...]:
    prompts: list[str] = []
    fuzzy_digests: list[str] = []
    for name, task in tasks.items():
        if name == task["endpoint"]:
            items = task["items"]
            for column, found in ((items["prompts"], prompts), (items.get("fuzzy_digests"), fuzzy_digests)):
                by_id = dict(zip(items["ids"], column, strict=True)) if column else {}
                found.extend(map(by_id.__getitem__, draw[name]) if draw and column else by_id.values())
    firsts = [fuzzy[:FUZZY_DIGITS] for fuzzy in fuzzy_digests]
    lasts = [fuzzy[-FUZZY_DIGITS:] for fuzzy in fuzzy_digests]
    return tuple(map(_mask, (prompts, firsts, lasts)))


def _mask(digests: Sequence[str]) -> Prompts:
    bits = [_BITS[digest] for digest in digests]
    mask = bytearray(max(bits, default=0) // 8 + 1)
    for bit in bits:
        mask[bit // 8] |= 1 << bit % 8
    return int.from_bytes(mask, "little")


def exposure_warnings(exposure: Sequence[Exposure], *, only_before: bool = False) -> Iterator[str]:
    sides = {"before": "before"} if only_before else {"before": "before", "after": "since"}
    for side, word in sides.items():
        others = [one for one in exposure if getattr(one, side)]
        if others:
            names = [f"{one.study} ({counted(one.items or 0, 'item')})" for one in others[:5]]
            more = [f"{len(others) - 5} more"] if len(others) > 5 else []
            times = counted(sum(getattr(one, side) for one in others), "time")
            yield f"Exposure: these items were run {times} {word}, in {listed([*names, *more])}."
    if lost := [one.study for one in exposure if one.items is None]:
        yield f"Records of {listed(lost)} are lost or unreadable, and may have been runs on these items."
