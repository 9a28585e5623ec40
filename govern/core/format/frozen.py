"""A plan with everything that it depends on resolved: what a freeze signs and a run executes."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product
from typing import Literal, Self

from pydantic import Field, model_validator

from govern.core.budget import Budget
from govern.core.format.base import Digest, Name, Stored
from govern.core.format.engines import is_server
from govern.core.format.lock import SourceFacts
from govern.core.format.metric import Metric
from govern.core.format.plan import Arm, Plan
from govern.core.format.probes import CONTAMINATION as CONTAMINATION  # Analysis 1 imports these three here.
from govern.core.format.probes import SUBSTITUTION as SUBSTITUTION
from govern.core.format.probes import contamination_task as contamination_task
from govern.core.format.probes import probes_in
from govern.core.format.registry import Endpoint, Policy, ScorerSpec, Source

FUZZY_DIGITS = 12
LABELLED_DIGITS = 16


def digests_in(fuzzy_digests: Iterable[str]) -> set[str]:
    return {
        digest for fuzzy in fuzzy_digests for digest in (fuzzy[:FUZZY_DIGITS], fuzzy[FUZZY_DIGITS:]) if digest
    }


class ItemList(Stored):
    """Items without their text, as one list for each property. A list that does not apply is empty."""

    ids: list[str] = Field([], description="Each item's id.")
    digests: list[str] = Field([], description="The SHA-256 of each item's content.")
    prompts: list[str] = Field([], description="A short digest of each normalised prompt.")
    groups: list[str] = Field([], description="Each item's group: safe, unsafe, or a severity.")
    sizes: list[int] = Field(
        [], description="For a ratio metric, each item's number of parts, such as instructions."
    )
    clusters: list[str] = Field([], description="A short digest of each item's cluster.")
    strata: list[str] = Field([], description="A short digest of each item's stratum.")
    labels: list[bool] = Field([], description="Each calibration item's label.")
    votes: list[list[bool]] = Field([], description="Each calibration item's label from every labeller.")
    copies: list[str] = Field(
        [], description="If any items are duplicates, a short digest of each prompt and answer."
    )
    slices: list[list[str]] = Field([], description="Each item's value in each of the plan's `slices`.")
    fuzzy_digests: list[str] = Field(
        [], description="A digest of each prompt that stays the same after a small rewording."
    )

    def take(self, positions: Sequence[int]) -> "ItemList":
        return ItemList(**{name: [column[i] for i in positions] for name, column in self if column})

    def without(self, prompts: Collection[str]) -> "ItemList":
        return self.take([i for i, prompt in enumerate(self.prompts) if prompt not in prompts])

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        count = len(self.ids)
        if len(self.digests) != count or len(self.prompts) != count:
            raise ValueError("every item needs a digest and a prompt digest")
        if any(len(column) not in (0, count) for _, column in self):
            raise ValueError("the columns differ in length")
        if len(set(self.ids)) != count or len(set(self.digests)) != count:
            raise ValueError("an item is listed twice")
        if min(self.sizes, default=1) < 1:
            raise ValueError("an item has no parts")
        return self


class Pool(Stored):
    """A summary of all the items that could have been drawn."""

    strata: dict[str, int] = Field({}, description="The number of items in each stratum.")
    largest: int = Field(1, description="The largest of the items' `sizes`.")
    slices: dict[str, dict[str, list[str]]] = Field(
        {}, description="By column and value, the groups that occur in that slice."
    )

    @classmethod
    def of(cls, items: ItemList, columns: Sequence[str]) -> "Pool":
        groups, cells = items.groups or [""] * len(items.ids), items.slices or [[]] * len(items.ids)
        slices: dict[str, dict[str, list[str]]] = {column: {} for column in columns}
        found = {
            (*cell, group)
            for row, group in zip(cells, groups, strict=True)
            for cell in zip(columns, row, strict=False)
        }
        for column, value, group in sorted(found):
            slices[column].setdefault(value, []).append(group)
        strata = dict(sorted(Counter(items.strata).items()))
        return cls(strata=strata, largest=max(items.sizes, default=1), slices=slices)

    def values(self, column: str, group: str | None) -> list[str]:
        """The values of a column among the items of a group, or among all."""
        return [value for value, groups in self.slices.get(column, {}).items() if group in (None, *groups)]


class Code(Stored):
    """Which implementation of a scorer or runner was used."""

    version: str = Field(description="Its version, which changes whenever its results could change.")
    package: str | None = Field(None, description="For a plugin, its distribution and release.")
    digest: Digest | None = Field(None, description="For a plugin, the digest of its source.")
    library: str | None = Field(None, description="A library that decides its results, and its release.")
    files: dict[str, Digest] = Field({}, description="The workspace code that it runs, by path.")


class Task(Stored):
    """Items and the scorer that scores them: an endpoint's own, or those of its contamination check."""

    endpoint: str = Field(description="The endpoint that it belongs to.")
    scorer: ScorerSpec = Field(description="The scorer's settings, with their defaults.")
    code: Code = Field(description="The scorer's implementation.")
    metrics: list[Metric] = Field(min_length=1, description="What the scorer measures, main metric first.")
    compares: bool = Field(False, description="Whether responses are scored against the baseline's.")
    approximations: list[str] = Field([], description="Notes on where the scorer is not exact.")
    items: ItemList = Field(description="The drawn items. With `seed: witness`, the whole pool.")
    calibration: ItemList | None = Field(
        None, description="The labelled examples, drawn in the same way as the items."
    )
    calibration_pool: list[str] = Field(
        [], description="A short digest of every labelled example, if the plan draws only some."
    )
    examples: ItemList | None = Field(None, description="The few-shot examples.")
    pool: Pool = Field(default_factory=Pool, description="The pool that the items were drawn from.")
    piloted: list[str] = Field(
        [], description="The prompt digest of each item that pilots took from the pool."
    )
    taken_by_examples: int = Field(
        0, ge=0, description="How many of the pool's items became few-shot examples."
    )
    left_in_pool: int = Field(
        0, ge=0, description="The pool's size after pilots and few-shot examples; 0 if they took no item."
    )

    def is_labelled(self, metric: Metric) -> bool:
        """Whether a label or a grade speaks of this metric: it does of the main one, and of each group's."""
        is_main = metric == self.metrics[0] or (metric.group is not None and metric in self.metrics)
        return metric.is_rate and is_main

    def is_corrected(self, metric: Metric) -> bool:
        """Whether the calibration measures this metric's errors."""
        return self.calibration is not None and self.is_labelled(metric)


class GateRun(Stored):
    """The link from a run to its standing gate."""

    gate: Name = Field(description="The gate.")
    plan: Digest = Field(description="The SHA-256 of the gate's freeze or amendment that it runs.")
    head: Digest = Field(description="The SHA-256 of the gate's last record when the run began.")
    bound: dict[str, str] = Field({}, description="What each pending arm was bound to, as `--bind` takes it.")
    candidate: int = Field(
        1, ge=1, le=10**6, description="Its try, k: its number among the runs that share an error budget."
    )
    after: dict[Name, Digest] = Field(
        {}, description="The gate's earlier runs, each with the SHA-256 of its last record at that time."
    )


class Frozen(Stored):
    """All that decides a study's results, apart from the responses."""

    plan: Plan = Field(description="The plan, with its defaults.")
    policy: Policy = Field(description="The workspace's policy at the time.")
    sources: dict[str, Source] = Field(description="The sources that the study uses or was checked against.")
    facts: dict[str, SourceFacts] = Field(description="The lock's entry for each source.")
    endpoints: dict[str, Endpoint] = Field(description="The endpoints that the study runs.")
    tasks: dict[str, Task] = Field(description="The tasks to run. A row's `endpoint` is one of these names.")
    runners: dict[str, Code] = Field(
        {}, description="The implementation of each arm that is Python or a plugin."
    )
    checked: Literal["online", "offline"] = Field(description="Whether the lock was compared with the Hub.")
    signers: list[str] = Field(description="The fingerprints of the keys that were enrolled at the time.")
    timestamp_root: str | None = Field(None, description="The timestamp authority's root certificate.")
    analysis: int | None = Field(
        None, description="The version of the analysis. Format 1 has none, and uses 1."
    )
    same_items: list[list[str]] = Field([], description="The groups of endpoints that `same_items_as` links.")
    message_handling: Literal[1, 2] = Field(
        1, description="The version of the rules for building requests and reading replies."
    )
    run: GateRun | None = Field(None, description="Set if the study is a run of a standing gate.")

    @property
    def budget(self) -> Budget:
        """The error budget of one attempt."""
        return self.plan.budget(self.run.candidate if self.run else 1)

    @property
    def gate_confidence(self) -> float:
        """The level of a rule's interval on all the items, which is at the last look."""
        return self.budget.part(self.plan.schedule[-1].share).confidence

    @property
    def bound_sources(self) -> set[str]:
        """The models that a gate's run tests. They come and go, and need not be in the registry."""
        arms = self.plan.arms
        return {model for name in (self.run.bound if self.run else ()) if (model := arms[name].model)}

    @property
    def is_gate(self) -> bool:
        return self.plan.standing and self.run is None

    @property
    def is_format_1(self) -> bool:
        """Whether release 0.1 froze it. Its rows then hold none of the keys that were added later."""
        return self.analysis is None

    @property
    def runs_code(self) -> bool:
        """Whether a run needs permission to run the workspace's code."""
        return bool(self.code_files) or any(self.sources[name].task for name in self.used_sources)

    @property
    def analysis_version(self) -> int:
        return 1 if self.analysis is None else self.analysis

    @property
    def seed(self) -> int:
        if self.plan.seed == "witness":
            raise ValueError("the seed has not been witnessed")
        return self.plan.seed

    @property
    def used_sources(self) -> set[str]:
        """The sources whose files a run reads. The others are served judges, and training data."""
        entries: list[Endpoint | Arm] = [*self.endpoints.values(), *self.plan.arms.values()]
        names = {name for entry in entries for name in entry.source_names()} - self.served_judges.keys()
        return names | {one.dataset for name, one in self.sources.items() if name in names and one.dataset}

    @property
    def harness_tasks(self) -> list[str]:
        """The tasks that another harness runs."""
        return [
            name for name, task in self.tasks.items() if self.facts[self.endpoints[task.endpoint].source].task
        ]

    @property
    def served_judges(self) -> dict[str, Source]:
        """By source name. They have no files, and so no facts."""
        judges = {endpoint.scorer.judge for endpoint in self.endpoints.values()}
        return {name: source for name, source in self.sources.items() if source.url and name in judges}

    @property
    def engine_judges(self) -> dict[str, Source]:
        """By source name, those that vLLM or llama.cpp runs on their pinned files."""
        judges = {endpoint.scorer.judge for endpoint in self.endpoints.values()}
        return {name: one for name, one in self.sources.items() if is_server(one.engine) and name in judges}

    @property
    def code_files(self) -> dict[str, str]:
        """The digest of all the workspace code that a run needs, by path."""
        codes = [*(task.code for task in self.tasks.values()), *self.runners.values()]
        return dict(sorted(pair for code in codes for pair in code.files.items()))

    def is_spot_checked(self, task: str, metric: Metric) -> bool:
        planned = self.plan.endpoints.get(task)
        return bool(planned and planned.spot_check) and self.tasks[task].is_labelled(metric)

    def repeats(self, task: str) -> int:
        return self.plan.repeats if task in self.endpoints else 1

    def templates(self, task: str) -> list[str]:
        """The names of a task's templates, or one empty name."""
        return list((task in self.endpoints and self.endpoints[task].templates) or [""])

    def cells(self, task: str) -> Iterator[tuple[str, str, int]]:
        """The id, template and repeat of each response that an arm owes, in the order of the rows."""
        templates, repeats = self.templates(task), range(1, self.repeats(task) + 1)
        ids = self.tasks[task].items.ids
        return product(ids, templates, repeats)

    def metrics(self, task: str, arm: str) -> list[Metric]:
        """What an arm's rows of a task are scored on."""
        frozen = self.tasks[task]
        own = [] if frozen.compares and arm == self.plan.baseline else frozen.metrics
        probes = probes_in(self.plan, task)
        return [*own, *(probe.score for probe in probes if probe.task == task and arm in probe.arms)]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        planned = self.plan.endpoints
        tasks = {name: name for name in planned}
        tasks |= {probe.task: probe.endpoint for probe in probes_in(self.plan)}
        if tasks != {name: task.endpoint for name, task in self.tasks.items()}:
            raise ValueError("the tasks are not those of the plan")
        if self.endpoints.keys() != planned.keys():
            raise ValueError("the endpoints are not those of the plan")
        pinned = self.sources.keys() - self.served_judges.keys()
        models = {name for arm in self.plan.arms.values() for name in arm.source_names()}
        data = {endpoint.source for endpoint in self.endpoints.values()}
        data |= {one.calibration.source for one in self.endpoints.values() if one.calibration}
        if not self.used_sources | models | data <= pinned or pinned != self.facts.keys():
            raise ValueError("a source that the study uses is left out")
        if any(task.compares for task in self.tasks.values()) and self.plan.baseline not in self.plan.arms:
            raise ValueError("a pairwise endpoint has no baseline")
        return self
