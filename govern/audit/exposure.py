"""How often a study's items have been run elsewhere. A fresh study is the easy way to try again."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import count
from operator import or_
from typing import Any

from pydantic import Field

from govern.core.format.base import Model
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
    """The prompts that a study ran, and when. Read without verifying, so that no broken study can hide."""

    study: str
    prompts: Prompts = 0
    runs: list[tuple[str, Prompts]] = field(default_factory=list)  # Each with its time.
    is_whole: bool = True
    _pools: dict[str, Any] = field(default_factory=dict)
    _is_settled: bool = False  # Whether a witnessed seed or an attempt has fixed the items.
    _last: str = ""  # The kind of the record before.

    @classmethod
    def of(cls, study: str, files: Mapping[str, bytes]) -> "Footprint":
        footprint = cls(study)
        for name, data in files.items():
            if (match := RECORD_NAME.fullmatch(name)) and match[2] != "result":
                try:
                    footprint._take(json.loads(data)["predicate"])
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    footprint.is_whole = False
        return footprint

    def _take(self, record: dict[str, Any]) -> None:
        body = record["body"]
        match body["kind"]:
            case "pilot-start" | "pilot" if not (body["kind"] == "pilot" and self._last == "pilot-start"):
                self.runs.append((str(record["time"]), _prompts(body["frozen"]["tasks"])))
            case "freeze" | "amendment" if not self._is_settled:
                self._pools = body["frozen"]["tasks"]
                self.prompts = _prompts(self._pools)
            case "witness" if body["draw"]:
                self.prompts, self._is_settled = _prompts(self._pools, body["draw"]), True
            case "attempt":
                self.runs.append((str(record["time"]), self.prompts))
                self._pools, self._is_settled = {}, True
            case "withdrawal" if body["acknowledges"]:
                self.is_whole = False
        self._last = body["kind"]


def exposure_of(own: Footprint, started: str | None, others: Iterable[Footprint]) -> list[Exposure]:
    """`started` is when the study's latest attempt began, if it has one."""
    exposures = []
    for other in others:
        if other.study == own.study:
            continue
        shared = [(time, common) for time, prompts in other.runs if (common := own.prompts & prompts)]
        times = [time for time, _ in shared]
        before = sum(started is None or time <= started for time in times)
        if times or not other.is_whole:
            items = reduce(or_, (common for _, common in shared)).bit_count() if times else None
            exposures.append(
                Exposure(study=other.study, items=items, before=before, after=len(times) - before)
            )
    return exposures


def _prompts(tasks: dict[str, Any], draw: Mapping[str, list[str]] | None = None) -> Prompts:
    prompts: set[str] = set()
    for name, task in tasks.items():
        by_id = dict(zip(task["items"]["ids"], task["items"]["prompts"], strict=True))
        if name == task["endpoint"]:
            prompts.update(by_id[id_] for id_ in (draw[name] if draw else by_id))
    bits = [_BITS[prompt] for prompt in prompts]
    mask = bytearray(max(bits, default=0) // 8 + 1)
    for bit in bits:
        mask[bit // 8] |= 1 << bit % 8
    return int.from_bytes(mask, "little")


def exposure_warnings(exposure: Sequence[Exposure]) -> Iterator[str]:
    for side, word in (("before", "before"), ("after", "since")):
        others = [one for one in exposure if getattr(one, side)]
        if others:
            names = [f"{one.study} ({counted(one.items or 0, 'item')})" for one in others[:5]]
            more = [f"{len(others) - 5} more"] if len(others) > 5 else []
            times = counted(sum(getattr(one, side) for one in others), "time")
            yield f"Exposure: these items were run {times} {word}, in {listed([*names, *more])}."
    if lost := [one.study for one in exposure if one.items is None]:
        yield f"Records of {listed(lost)} are lost or unreadable, and may have been runs on these items."
