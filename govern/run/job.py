"""What a job is, and what it has done so far."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from govern.backends.base import Key, Response
from govern.backends.responses import Responses
from govern.backends.weights import Weights
from govern.core.digests import digest_bytes
from govern.core.draw import at_look
from govern.core.errors import GovernError
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Decoding
from govern.core.format.rows import ItemRow
from govern.core.looks import Look
from govern.plan.asking import Ask, asks_of
from govern.plan.materials import (
    Materials,
    asked_items,
    code_of_runner,
    code_of_scorer,
    frozen_scorer,
    pick_materials,
)
from govern.run.entries import as_entry, as_response, key_of
from govern.run.held import Held
from govern.run.job_code import JobCode
from govern.run.journal import Journal
from govern.run.manifest import Manifest
from govern.scorers.base import AskJudge, Context, Scorer
from govern.sources.item import Item

SITTINGS, RECEIPTS = "sittings", "receipts"  # These journals note each start, and each stored line.
CODE = "code"  # Where a packed job keeps the workspace code.
_ITEMS = "items.jsonl"
_PARTS = ("items", "calibration", "examples")


class UnfinishedError(GovernError):
    """Some calls failed. What was completed is kept."""


@dataclass(frozen=True)
class Machine:
    """The settings that decide how fast a job goes, and never what it asks."""

    device: str | None = None
    batch_size: int | None = None
    scheduler: str | None = None


@dataclass
class Job:
    """A manifest with its items, models and code at hand, and the journals in its folder."""

    folder: Path
    manifest: Manifest
    materials: Mapping[str, Materials]
    models: Mapping[str, Path]  # By source name, already hashed.
    code: JobCode
    weights: Weights = field(default_factory=Weights)
    _responses: dict[str, Responses] = field(default_factory=dict)
    held: Held = field(default_factory=Held)
    is_closing: bool = False  # If so, a scorer's failure leaves the response unclear, and raises nothing.
    given_up: list[str] = field(default_factory=list)  # The scorer's failure for each such response.
    checked: set[str] = field(default_factory=set)  # The arms that this process has checked.
    _narrowed: Frozen | None = None

    def __post_init__(self) -> None:
        reused = self.manifest.reused_models()
        self.weights.reused |= {
            folder: reused[name] for name, folder in self.models.items() if name in reused
        }

    @classmethod
    def stored(cls, folder: Path, manifest: Manifest, models: Mapping[str, Path]) -> "Job":
        """The job whose items are in this folder, provided that they are the frozen ones."""
        found: dict[tuple[str, str], list[Item]] = {}
        for entry in Journal(folder / _ITEMS, digest_bytes(manifest.encode())).read():
            found.setdefault((entry.pop("task"), entry.pop("part")), []).append(Item(**entry))
        materials = {
            name: pick_materials(name, task, Materials(*(found.get((name, part), []) for part in _PARTS)))
            for name, task in manifest.frozen.tasks.items()
        }
        return cls(folder, manifest, materials, models, JobCode(folder / CODE, manifest.frozen))

    @property
    def has_stored_items(self) -> bool:
        return (self.folder / _ITEMS).exists()

    def store_items(self, folder: Path) -> None:
        Journal(folder / _ITEMS, self.digest).replace(
            {"task": task, "part": part, "id": item.id, "fields": dict(item.fields), "group": item.group}
            for task, materials in self.materials.items()
            for part in _PARTS
            for item in getattr(materials, part)
        )

    @property
    def frozen(self) -> Frozen:
        """What is run. In a stage of the job, it holds only the items that are due."""
        return self._narrowed or self.manifest.frozen

    def at_look(self, look: Look) -> "Job":
        """The same job and journals, with only the items that this look sees."""
        if look.is_last:
            return self
        frozen, materials = at_look(self.manifest.frozen, look), {}
        for name, whole in self.materials.items():
            due = set(frozen.tasks[name].items.ids)
            materials[name] = replace(whole, items=[item for item in whole.items if item.id in due])
        stage = copy(self)  # It shares what the job has read and loaded.
        stage.materials, stage._narrowed = materials, frozen
        return stage

    @cached_property
    def digest(self) -> str:
        return digest_bytes(self.manifest.encode())

    @cached_property
    def decodings(self) -> dict[str, Decoding]:
        """The decoding of each endpoint that overrides the plan's."""
        endpoints, planned = self.frozen.endpoints, self.frozen.plan.decoding
        return {name: planned.of(endpoint) for name, endpoint in endpoints.items() if endpoint.decoding}

    @cached_property
    def judge_backends(self) -> dict[str, str]:
        """The source of each judge behind a server, by a name that no arm can have."""
        return {judge_backend(name): name for name in self.frozen.served_judges | self.frozen.engine_judges}

    @cached_property
    def reused(self) -> dict[str, dict[Key, ItemRow]]:
        """By arm, the rows that an earlier run has made. Nothing is asked or stored for them."""
        found: dict[str, dict[Key, ItemRow]] = {arm: {} for arm in self.frozen.plan.arms}
        for row in self.manifest.reused:
            found[row["arm"]][key_of(row)] = row
        return found

    def is_all_reused(self, arm: str) -> bool:
        reused, frozen = self.reused[arm], self.manifest.frozen
        return bool(reused) and len(reused) == sum(1 for task in frozen.tasks for _ in frozen.cells(task))

    def journal(self, name: str) -> Journal:
        receipts = None if name in (SITTINGS, RECEIPTS) else self.journal(RECEIPTS)
        return Journal(self.folder / "journals" / f"{name}.jsonl", self.digest, receipts)

    def at(self, folder: Path) -> "Job":
        """The same job with the journals in that folder, none of which it has read yet."""
        return replace(self, folder=folder, _responses={})

    def response_journal(self, arm: str) -> Journal:
        """`arm` may also be one of `judge_backends`."""
        # Numbered, since two arms' names may differ only by case.
        if arm in self.judge_backends:
            return self.journal(f"judge-{sorted(self.judge_backends).index(arm) + 1}")
        return self.journal(f"responses-{sorted(self.frozen.plan.arms).index(arm) + 1}-{arm}")

    def responses(self, arm: str) -> Responses:
        if arm not in self._responses:
            self._responses[arm] = Responses(self.read_responses(arm))
        return self._responses[arm]

    def read_responses(self, arm: str) -> Iterator[tuple[Key, Response]]:
        return ((key_of(entry), as_response(entry)) for entry in self.response_journal(arm).read())

    def take_recorded(self, arm: str, responses: Responses) -> None:
        self.response_journal(arm).replace(as_entry(*pair) for pair in responses.items())
        self._responses[arm] = responses

    def asked(self, task: str) -> Iterator[tuple[Key, Item]]:
        return asked_items(self.frozen, task, self.materials[task])

    def asks(self, task: str) -> Iterator[tuple[Key, Ask]]:
        asks = asks_of(self.frozen, task, self.materials[task], self.scorer(task))
        return ((key, ask) for key, _, ask in asks)

    def count_responses(self) -> tuple[int, int]:
        """How many responses are complete, and how many the plan calls for."""
        keys = [key for task in self.frozen.tasks for key, _ in self.asked(task)]
        owed = [(arm, key) for arm, reused in self.reused.items() for key in keys if key not in reused]
        return sum(key in self.responses(arm) for arm, key in owed), len(owed)

    def scorer(self, name: str, device: str | None = None, ask_judge: AskJudge | None = None) -> Scorer:
        task = self.frozen.tasks[name]
        judge = task.scorer.judge or ""
        context = Context(
            self.frozen.seed,
            self.materials[name].examples,
            self.models.get(judge),
            device,
            judge=self.frozen.sources.get(judge),
            ask_judge=ask_judge,
            weights=self.weights,
            is_format_1=self.frozen.is_format_1,
        )
        if task.scorer.function:
            context = replace(
                context, items=self.materials[name].items, code=self.code.of_function(task.code)
            )
        return frozen_scorer(self.frozen, name, context)

    def check_code(self) -> None:
        """Swapped scorer: raise GovernError unless the installed scorers and runners are the frozen ones."""
        frozen = self.frozen
        pairs = [
            (f"scorer of {name}", task.code, code_of_scorer(self.scorer(name)))
            for name, task in frozen.tasks.items()
        ]
        pairs += [
            (f"runner of {name}", code, code_of_runner(frozen.plan.arms[name]))
            for name, code in frozen.runners.items()
        ]
        for what, expected, found in pairs:
            # Workspace code is compared when it is read.
            if expected.model_copy(update={"files": {}}) != found:
                raise GovernError(
                    f"the {what} was frozen as {expected.as_json()}, but here it is {found.as_json()}",
                    fix=f"Install the frozen one, or before any attempt: govern amend {self.manifest.study}",
                )


def judge_backend(source: str) -> str:
    return f"judge/{source}"
