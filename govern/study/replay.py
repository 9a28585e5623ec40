"""Running a sample again: the only check that catches a key holder who invents scores."""

import math
import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from govern.ledger.breach import ledger_finding
from govern.ledger.chain import Record
from govern.ledger.course import Run
from govern.ledger.drawing import draw_items
from govern.ledger.frozen import SUBSTITUTION, Frozen, ItemList
from govern.ledger.layout import rows_name
from govern.ledger.records import Result
from govern.ledger.rows import ItemRow, Rows
from govern.spec.lock import Lock
from govern.spec.workspace import Workspace
from govern.stats.distributions import binomial_at_least
from govern.study import prepare
from govern.study.evidence import Evidence
from govern.study.job.job import Machine, Manifest
from govern.study.job.scoring import rows_of
from govern.study.job.work import do_job
from govern.study.report.wording import counted
from govern.study.resolve import Draft
from govern.support.digests import derive_seed
from govern.support.errors import GovernError
from govern.support.findings import Severity
from govern.support.progress import Progress

_FALSE_ALARM = 0.01  # For each arm and endpoint.
# How often another machine changes a verdict, at the least, when the arm's own repeats never did.
_DRIFT = {"float32": 0.01, "other": 0.05}


def replay_study(
    workspace: Workspace, evidence: Evidence, count: int, seed: str | None, progress: Progress
) -> str | None:
    """Add the replay's findings to the evidence, and say what was compared. None if there is no result."""
    finished = [(run, run.result) for run in evidence.course.runs if run.result]
    if not finished or evidence.course.withdrawal:
        return None
    replay = _Replay(workspace, evidence, *finished[-1], seed or secrets.token_hex(8))
    if not replay.has_sources() or not replay.draws_the_same():
        return "not replayed"
    return replay.compare(count, progress)


@dataclass(frozen=True)
class _Replay:
    workspace: Workspace
    evidence: Evidence
    run: Run
    result: Record[Result]
    seed: str

    @property
    def frozen(self) -> Frozen:
        return self.evidence.course.check_drawn()

    def has_sources(self) -> bool:
        used = {
            name: self.frozen.sources[name] for name in self.frozen.used_sources
        } | self.run.attempt.body.sources
        for name, source in sorted(used.items()):
            if source.private and not (self.workspace.root / Path(str(source.path)).expanduser()).exists():
                self._find("not-replayed", "warning", f"source '{name}' is private, and not in this clone")
                return False
        return True

    def draws_the_same(self) -> bool:
        """Hand-picked items: the frozen ones are those that the seed draws from the pinned sources."""
        course, draft = self.evidence.course, Draft.read(self.workspace, self.evidence.study)
        signed, registry = course.check_frozen().body.frozen, draft.contents.registry
        entries = {
            "sources": registry.sources | signed.sources,
            "endpoints": registry.endpoints | signed.endpoints,
        }
        draft.contents.registry = registry.model_copy(
            update=entries | {"policy": signed.policy.model_copy(update={"timestamp": None})}
        )
        draft.contents.lock = Lock(sources=draft.contents.lock.sources | signed.facts)
        again = draft.draw(draft.pools(signed.plan, offline=True, piloted=course.piloted_prompts))
        for name, task in signed.tasks.items():
            found = again.tasks[name]
            if (task.items, task.calibration, task.examples) != (
                found.items,
                found.calibration,
                found.examples,
            ):
                self._find("replay-mismatch", "error", f"the seed does not draw the frozen items of {name}")
                return False
        return True

    def compare(self, count: int, progress: Progress) -> str:
        manifest, signed = self._sample(count), self.evidence.rows(self.result)
        binding = prepare.binding_of(self.run.attempt.body, self.frozen)
        with tempfile.TemporaryDirectory() as scratch:
            job = prepare.gather(self.workspace.root, manifest, binding, Path(scratch))
            for arm, responses in prepare.read_imports(self.workspace.root, job).items():
                job.take_recorded(arm, responses)
            try:
                do_job(job, Machine(), progress)
            except GovernError as error:
                raise GovernError(f"{self.evidence.study} could not be replayed: {error.message}") from error
            again = rows_of(job)
        self._compare_calibration(signed, again)
        by_key = {_key(row): row for row in signed.items}
        pairs = [(by_key[_key(row)], row) for row in again.items if _key(row) in by_key]
        for arm, task in sorted({(row["arm"], row["endpoint"]) for row in again.items}):
            self._compare_items(
                arm, task, [pair for pair in pairs if _key(pair[0])[:2] == (arm, task)], signed
            )
        identical = sum(ours["response"] == theirs["response"] for ours, theirs in pairs)
        agreeing = sum(_same_scores(*pair) for pair in pairs)
        return (
            f"replayed with seed {self.seed}: of {counted(len(pairs), 'response')}, "
            f"{identical:,} are identical and {agreeing:,} have the same scores"
        )

    def _sample(self, count: int) -> Manifest:
        frozen, artifacts = self.frozen, dict(self.run.attempt.body.artifacts)
        for name, arm in frozen.plan.arms.items():
            # An auditor's machine never calls a server, or sends a key, on the word of the team's plan.
            if arm.url or (arm.recorded and not (self.workspace.root / arm.recorded).exists()):
                del artifacts[name]
                why = "it is a server" if arm.url else f"{arm.recorded} is not in this clone"
                self._find("not-replayed", "warning", f"arm '{name}' was not replayed: {why}")

        def sampled(items: ItemList, name: str) -> ItemList:
            alike = items.model_copy(update={"strata": []})
            return draw_items(alike, min(count, len(items.ids)), derive_seed("replay", self.seed), name)

        tasks = {
            name: task.model_copy(
                update={
                    "items": sampled(task.items, name),
                    "calibration": task.calibration and sampled(task.calibration, name),
                }
            )
            for name, task in frozen.tasks.items()
            if name in frozen.endpoints and (not task.compares or frozen.plan.baseline in artifacts)
        }
        # The whole calibration set decided who qualified. A sample of it only checks the predictions.
        unchecked = {"calibration": None, "substitution": None, "contamination": None}
        endpoints = {name: frozen.plan.endpoints[name].model_copy(update=unchecked) for name in tasks}
        plan = frozen.plan.model_copy(
            update={"endpoints": endpoints, "arms": {name: frozen.plan.arms[name] for name in artifacts}}
        )
        barred = [judge.endpoint for judge in self.result.body.outcome.figures.judges if not judge.qualified]
        runners = {name: code for name, code in frozen.runners.items() if name in artifacts}
        sample = frozen.model_copy(update={"plan": plan, "tasks": tasks, "runners": runners})
        return Manifest.model_construct(
            study=self.evidence.study, frozen=sample, artifacts=artifacts, barred=barred
        )

    def _compare_calibration(self, signed: Rows, again: Rows) -> None:
        predictions = {(row["calibration"], row["id"]): row["prediction"] for row in signed.calibration}
        for name in sorted({row["calibration"] for row in again.calibration}):
            rows = [row for row in again.calibration if row["calibration"] == name]
            differing = [row["id"] for row in rows if row["prediction"] != predictions[name, row["id"]]]
            allowed = _allowed(len(rows), _DRIFT["float32"]) if self.frozen.tasks[name].scorer.judge else 0
            self._judge(f"the calibration of {name}", differing, len(rows), allowed)

    def _compare_items(
        self, arm: str, task: str, pairs: Sequence[tuple[ItemRow, ItemRow]], signed: Rows
    ) -> None:
        spec, is_judged = self.frozen.plan.arms[arm], self.frozen.tasks[task].scorer.judge is not None
        is_exact = bool(spec.recorded or spec.trivial)
        # A response that was missing has no score to invent, and already counts against every rule.
        pairs = [pair for pair in pairs if pair[0]["response"] is not None]
        same = [ours["response"] == theirs["response"] for ours, theirs in pairs]
        differs = [not _same_scores(*pair) for pair in pairs]
        impossible = {
            ours["id"]
            for (ours, _), is_same, is_other in zip(pairs, same, differs, strict=True)
            if (is_exact and not is_same) or (is_same and is_other and not is_judged)
        }
        differing = {ours["id"] for (ours, _), is_other in zip(pairs, differs, strict=True) if is_other}
        items = len({ours["id"] for ours, _ in pairs})
        precise = is_exact or (spec.dtype in (None, "float32") and not spec.quantize)
        rate = max(_instability(signed, arm, task), _DRIFT["float32" if precise else "other"])
        self._judge(
            f"{task} of arm {arm}",
            sorted(impossible or differing),
            items,
            0 if impossible else _allowed(items, rate),
        )
        if not impossible and not differing and not all(same):
            message = f"{task} of arm {arm}: the scores agree, but {same.count(False)} of {len(same)} responses differ"
            self._find("replay-differs", "warning", message)

    def _judge(self, what: str, differing: Sequence[str], compared: int, allowed: int) -> None:
        if differing:
            message = (
                f"{what}: {len(differing)} of {counted(compared, 'item')} came out otherwise, such as {differing[0]!r}, "
                f"and noise would explain {allowed}"
            )
            if len(differing) > allowed:
                self._find("replay-mismatch", "error", message)
            else:
                self._find("replay-differs", "warning", message)

    def _find(self, rule: str, severity: Severity, message: str) -> None:
        fix = (
            "Ask the team to account for it. Their responses are in their .govern/."
            if severity == "error"
            else ""
        )
        file = rows_name(self.result.name)
        self.evidence.add(
            [ledger_finding(rule, self.evidence.study, file, message, severity=severity, fix=fix)]
        )


def _key(row: ItemRow) -> tuple[str, str, str, str, int]:
    return row["arm"], row["endpoint"], row["id"], row.get("template", ""), row["repeat"]


def _same_scores(signed: ItemRow, again: ItemRow) -> bool:
    return all(
        _is_close(score, again["scores"].get(name))
        for name, score in signed["scores"].items()
        if name != SUBSTITUTION.name
    )


def _is_close(signed: float | None, again: float | None) -> bool:
    if signed is None or again is None:
        return signed == again
    return math.isclose(signed, again, rel_tol=1e-3)  # Likelihoods differ a little between machines.


def _instability(rows: Rows, arm: str, task: str) -> float:
    """The share of an arm's items whose scores differ between its own repeats."""
    first: dict[tuple[str, str], ItemRow] = {}
    unstable = set()
    for row in rows.items:
        if (row["arm"], row["endpoint"]) == (arm, task) and row["response"] is not None:
            if not _same_scores(first.setdefault((row["id"], row.get("template", "")), row), row):
                unstable.add(row["id"])
    return len(unstable) / max(len({id_ for id_, _ in first}), 1)


def _allowed(items: int, rate: float) -> int:
    """The most items that may differ before chance stops being an explanation."""
    return next(
        count for count in range(items + 1) if binomial_at_least(count + 1, items, rate) < _FALSE_ALARM
    )
