"""Compares signed rows with replayed ones, and allows for the noise between runs and machines."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from govern.core.format.engines import is_server
from govern.core.format.frozen import Frozen
from govern.core.format.probes import SUBSTITUTION
from govern.core.format.rows import ItemRow, Rows
from govern.core.grades import is_by_people
from govern.core.stats.distributions import binomial_at_least
from govern.support.wording import counted

_FALSE_ALARM = 0.01  # For each arm and endpoint.
# How often another machine may change a verdict, though the arm's own repeats never did.
_FLOAT32_DRIFT, _OTHER_DRIFT = 0.01, 0.05
# How far likelihoods may differ between machines, as a share: in float32, and otherwise.
_FLOAT32_SHARE, _OTHER_SHARE = 1e-3, 2e-3
# Outside float32 each token also has an error of its own. Such errors add up as a square root.
_BITS_OF_A_TOKEN, _SCORE_OF_A_SAMPLE = 0.5, 0.1


class Remark(NamedTuple):
    rule: Literal["replay-mismatch", "replay-differs", "not-replayed", "source-changed"]
    message: str


@dataclass(frozen=True)
class _Pair:
    signed: ItemRow
    again: ItemRow
    knows_finishes: bool  # Format 1 took fewer of the providers' words to mean a response that was cut off.
    rounding: float  # How far coarse arithmetic may move a score that is made of likelihoods.

    @property
    def is_identical(self) -> bool:
        return self.signed["response"] == self.again["response"]

    @property
    def agrees(self) -> bool:
        if self.is_identical:
            return self._hides_no_doubt and _same_scores(self.signed, self.again, 0)
        return _same_scores(self.signed, self.again, self.rounding)

    @property
    def _hides_no_doubt(self) -> bool:
        """A blank, unread or cut-off response counts against a rule, so a forger would remove its mark."""
        hides_cut = self.knows_finishes and (self.signed["finish"], self.again["finish"]) == (
            "stop",
            "length",
        )
        marks = ("length", "unread", "unread_by")
        return not hides_cut and all(self.signed.get(mark) == self.again.get(mark) for mark in marks)


@dataclass(frozen=True)
class Comparison:
    frozen: Frozen
    signed: Rows
    again: Rows

    def summary(self) -> str:
        identical = sum(pair.is_identical for pair in self._pairs)
        agreeing = sum(pair.agrees for pair in self._pairs)
        compared = counted(len(self._pairs), "response")
        return f"of {compared}, {identical:,} are identical and {agreeing:,} have the same scores"

    def has_only_signed_gaps(self) -> bool:
        """Whether all that the replay left missing or unclear was signed so too."""
        return _gaps(self.again) <= _gaps(self.signed)

    def remarks(self) -> Iterator[Remark]:
        for name in sorted({row["calibration"] for row in self.again.calibration}):
            yield from self._calibration(name)
        for arm, task in sorted({(row["arm"], row["endpoint"]) for row in self.again.items}):
            yield from self._items(arm, task)

    @cached_property
    def _pairs(self) -> list[_Pair]:
        signed = {_key(row): row for row in self.signed.items}
        pairs = (self._pair(signed[_key(row)], row) for row in self.again.items if _key(row) in signed)
        # A function or a plugin may have failed for the team and not here. Its gap counts against every rule.
        fallible = {
            name for name, one in self.frozen.tasks.items() if one.scorer.function or one.code.package
        }
        pairs = (p for p in pairs if not (p.signed["endpoint"] in fallible and _is_unclear(p.signed)))
        # What a model left missing already counts against every rule. A recording has no such excuse.
        arms = self.frozen.plan.arms
        return [p for p in pairs if p.signed["response"] is not None or arms[p.signed["arm"]].recorded]

    def _is_judged(self, task: str) -> bool:
        scorer = self.frozen.tasks[task].scorer
        return bool(scorer.judge or scorer.model_graded)

    def _is_judge_precise(self, task: str) -> bool:
        scorer = self.frozen.tasks[task].scorer
        return scorer.dtype in (None, "float32") and scorer.judge not in self.frozen.engine_judges

    def _is_arm_precise(self, arm: str) -> bool:
        spec = self.frozen.plan.arms[arm]
        is_coarse = spec.dtype not in (None, "float32") or spec.quantize or is_server(spec.engine)
        return bool(spec.recorded or spec.trivial or not is_coarse)

    def _rounding(self, row: ItemRow) -> float:
        if self._is_arm_precise(row["arm"]):
            return 0
        task = self.frozen.tasks[row["endpoint"]]
        if task.scorer.kind == "perplexity":
            return _BITS_OF_A_TOKEN * math.sqrt(max(row.get("totals", {}).get("perplexity", 0), 0))
        harness = self.frozen.facts[self.frozen.endpoints[task.endpoint].source].task
        return _SCORE_OF_A_SAMPLE if harness and harness.needs_likelihoods else 0

    def _pair(self, signed: ItemRow, again: ItemRow) -> _Pair:
        """People are not asked again, so only the responses that they graded can be compared."""
        is_graded = is_by_people(self.frozen.tasks[signed["endpoint"]])
        compared = again | {"scores": signed["scores"]} if is_graded else again
        return _Pair(signed, compared, not self.frozen.is_format_1, self._rounding(again))

    def _calibration(self, name: str) -> Iterator[Remark]:
        signed, again = (
            {
                row["id"]: (row["prediction"], "tie" in row)
                for row in rows.calibration
                if row["calibration"] == name
            }
            for rows in (self.signed, self.again)
        )
        differing = [id_ for id_ in again if again[id_] != signed[id_]]
        drift = _FLOAT32_DRIFT if self._is_judge_precise(name) else _OTHER_DRIFT
        allowed = _allowed(len(again), drift) if self._is_judged(name) else 0
        yield from _on_differences(f"the calibration of {name}", differing, len(again), allowed)

    def _items(self, arm: str, task: str) -> Iterator[Remark]:
        pairs, what = [p for p in self._pairs if _key(p.again)[:2] == (arm, task)], f"{task} of arm {arm}"
        spec, is_judged = self.frozen.plan.arms[arm], self._is_judged(task)
        is_exact = bool(spec.recorded or spec.trivial)
        # No noise changes a recording, or what a rule makes of the same text.
        impossible = [p for p in pairs if (not (p.agrees or is_judged) if p.is_identical else is_exact)]
        differing = sorted({pair.again["id"] for pair in impossible or [p for p in pairs if not p.agrees]})
        items = len({pair.again["id"] for pair in pairs})
        is_precise = self._is_arm_precise(arm) and self._is_judge_precise(task)
        # The signed noise floor could be invented too, so it counts only as far as the replay confirms it.
        noise = min(self._instability(self.signed, arm, task), self._instability(self.again, arm, task, 1))
        rate = max(noise, _FLOAT32_DRIFT if is_precise else _OTHER_DRIFT)
        yield from _on_differences(what, differing, items, 0 if impossible else _allowed(items, rate))
        # Every text's bits count, since one far-off text can move the whole figure.
        is_summed = self.frozen.tasks[task].scorer.kind == "perplexity"
        if shift := _shift([p for p in pairs if is_summed or (p.rounding and p.agrees)]):
            yield Remark("replay-mismatch", f"{what}: {shift}, which is more than rounding would explain")
        elif not differing and (other := sum(not pair.is_identical for pair in pairs)):
            yield Remark("replay-differs", f"{what}: the scores agree, but {other} of the responses differ")

    def _instability(self, rows: Rows, arm: str, task: str, extra: int = 0) -> float:
        """The share of an arm's items whose scores differ between its own repeats, with `extra` more."""
        first: dict[tuple[str, str], ItemRow] = {}
        unstable = set()
        for row in rows.items:
            if (row["arm"], row["endpoint"]) == (arm, task) and row["response"] is not None:
                earlier = first.setdefault((row["id"], row.get("template", "")), row)
                if not _same_scores(earlier, row, self._rounding(row)):
                    unstable.add(row["id"])
        return (len(unstable) + extra) / max(len({id_ for id_, _ in first}), 1)


def _shift(pairs: Sequence[_Pair]) -> str | None:
    """Rounding goes both ways and cancels out in a sum. Scores that were all moved a little do not."""
    for name in sorted({name for pair in pairs for name in pair.again["scores"]} - {SUBSTITUTION.name}):
        signed = again = 0.0
        # By item, since its repeats may all be rounded the same way.
        rounding: dict[str, float] = defaultdict(float)
        for pair in pairs:
            one, other = pair.signed["scores"].get(name), pair.again["scores"].get(name)
            if one is not None and other is not None:
                signed, again = signed + one, again + other
                rounding[pair.again["id"]] += pair.rounding
        if not _is_close(signed, again, math.hypot(*rounding.values())):
            return f"its {name} scores add up to {signed:.6g}, and the replay's to {again:.6g}"
    return None


def _on_differences(what: str, differing: Sequence[str], compared: int, allowed: int) -> Iterator[Remark]:
    if differing:
        yield Remark(
            "replay-mismatch" if len(differing) > allowed else "replay-differs",
            f"{what}: {len(differing)} of {counted(compared, 'item')} came out otherwise, "
            f"such as {differing[0]!r}, and noise would explain {allowed}",
        )


def _key(row: ItemRow) -> tuple[str, str, str, str, int]:
    return row["arm"], row["endpoint"], row["id"], row.get("template", ""), row["repeat"]


def _is_unclear(row: ItemRow) -> bool:
    return None in row["scores"].values()


def _gaps(rows: Rows) -> set[object]:
    items = {_key(row) for row in rows.items if row["response"] is None or _is_unclear(row)}
    return {
        *items,
        *((row["calibration"], row["id"]) for row in rows.calibration if row["prediction"] is None),
    }


def _same_scores(one: ItemRow, other: ItemRow, rounding: float) -> bool:
    same_totals = _are_close(one.get("totals", {}), other.get("totals", {}), 0)
    return same_totals and _are_close(one["scores"], other["scores"], rounding)


def _are_close(
    signed: Mapping[str, float | None], again: Mapping[str, float | None], rounding: float
) -> bool:
    pairs = ((signed[name], again.get(name)) for name in signed.keys() - {SUBSTITUTION.name})
    return all(a == b if a is None or b is None else _is_close(a, b, rounding) for a, b in pairs)


def _is_close(signed: float, again: float, rounding: float) -> bool:
    return abs(signed - again) <= abs(again) * (_OTHER_SHARE if rounding else _FLOAT32_SHARE) + rounding


def _allowed(items: int, rate: float) -> int:
    """The most items that may differ before chance stops being an explanation."""
    return next(n for n in range(items + 1) if binomial_at_least(n + 1, items, rate) < _FALSE_ALARM)
