"""From a valid plan to all that it depends on: what a freeze, an amendment or a pilot signs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from govern.checks.catalogue import located
from govern.checks.problem import Problem
from govern.checks.validate import check_study
from govern.core.analysis.versions import LATEST
from govern.core.draw import TooFewItemsError, draw_tasks
from govern.core.findings import Finding, errors_in
from govern.core.format.frozen import Code, Frozen, Task
from govern.core.format.plan import Plan
from govern.core.same_items import same_items
from govern.core.soundness import Flaw
from govern.ledger.signers import read_signers
from govern.plan import draw_flaws
from govern.plan.materials import (
    code_of_runner,
)
from govern.plan.tasks import TaskMaker, as_in_format_1
from govern.probes.catalogue import open_probes
from govern.sources.drift import drift
from govern.sources.entries import training_sources
from govern.support.certificates import certificates_as_pem
from govern.support.errors import InputError, InvalidError
from govern.workspace.code.files import digests_of, read_code, split_reference
from govern.workspace.contents import Contents
from govern.workspace.layout import Workspace, plan_file
from govern.workspace.loader import load
from govern.workspace.tree import WorkingTree


@dataclass(frozen=True)
class Draft:
    """A study as today's files describe it."""

    workspace: Workspace
    study: str
    contents: Contents
    hashes_code: bool = True  # A replay of the draw needs no code, and today's may have changed.

    @classmethod
    def read(cls, workspace: Workspace, study: str) -> "Draft":
        return cls(workspace, study, load(WorkingTree(workspace.root), studies=[study]))

    @property
    def plan(self) -> Plan:
        if self.study in self.contents.plans:
            return self.contents.plans[self.study]
        if self.contents.is_broken("plans", self.study):
            raise InvalidError(f"{self.study} is not valid", self.contents.findings)
        raise InputError(plan_file(self.study), None, "is missing", fix=f"govern new {self.study}")

    def check(self, plan: Plan | None = None, *, offline: bool, skip: Collection[str] = ()) -> list[Finding]:
        """Raise InvalidError unless the validator, and the Hub if asked, accept it. Returns the warnings."""
        findings = check_study(
            self.workspace, self.contents, self.study, plan=plan, skip=("plan-changed", *skip)
        )
        if not errors_in(findings) and not offline:
            findings += drift(self.workspace, self.contents, self._source_names(plan or self.plan))
        if errors_in(findings):
            raise InvalidError(f"{self.study} is not valid", findings)
        return findings

    def pools(
        self, plan: Plan, *, offline: bool, piloted: Collection[str] = (), signed: Frozen | None = None
    ) -> Frozen:
        """The study with all that each endpoint could draw from, less what pilots have used.

        A study that is `signed` already keeps its analysis, and each unchanged endpoint's scorer version.
        """
        registry, lock = self.contents.registry, self.contents.lock
        try:
            tasks = dict(self._tasks(plan, piloted, signed))
        except TooFewItemsError as error:
            raise self._invalid(draw_flaws.too_few_items(error)) from None
        if signed and signed.is_format_1:
            tasks = {name: as_in_format_1(task) for name, task in tasks.items()}
        names = sorted({*self._source_names(plan), *(lock.sources.keys() & training_sources(registry))})
        return Frozen(
            plan=plan,
            policy=registry.policy,
            sources={name: registry.sources[name] for name in names},
            facts={name: lock.sources[name] for name in names if not registry.sources[name].url},
            endpoints={name: registry.endpoints[name] for name in plan.endpoints},
            tasks=tasks,
            same_items=same_items(registry.endpoints, plan.endpoints),
            runners={
                name: self._with_files(code_of_runner(arm), arm.python)
                for name, arm in plan.arms.items()
                if arm.runner or arm.python
            },
            checked="offline" if offline else "online",
            signers=read_signers(self.workspace.root).fingerprints,
            timestamp_root=self.timestamp_root(),
            analysis=signed.analysis if signed else LATEST,
            message_handling=signed.message_handling if signed else 2,
        )

    def draw(self, pools: Frozen, *, every_slice: bool = True) -> Frozen:
        """The study with its items drawn. With `seed: witness`, the pools, after a trial draw.

        With `every_slice`, each slice that a blocking rule judges must have an item.
        """
        try:
            drawn = draw_tasks(pools, pools.plan.known_seed)
        except TooFewItemsError as error:
            raise self._invalid(draw_flaws.too_few_items(error)) from None
        flaws, is_final = list(draw_flaws.unknown_slices(drawn)), pools.plan.seed != "witness"
        if is_final:
            flaws += draw_flaws.undrawn_groups(drawn)
            flaws += draw_flaws.undrawn_slices(drawn) if every_slice else ()
        if flaws:
            raise self._invalid(flaws[0])
        return drawn if is_final else pools

    def timestamp_root(self) -> str | None:
        if (authority := self.contents.registry.policy.timestamp) is None:
            return None
        if (data := self.contents.tree.read(authority.root)) is None:
            raise InputError(
                authority.root, None, "is missing", fix="Save the authority's root certificate there."
            )
        return certificates_as_pem(data, authority.root)

    def _tasks(
        self, plan: Plan, piloted: Collection[str], signed: Frozen | None
    ) -> Iterator[tuple[str, Task]]:
        maker = TaskMaker(
            self.workspace.root, self.contents, keeps_calls=not signed or signed.message_handling > 1
        )
        for name in plan.endpoints:
            is_unchanged = signed and signed.endpoints.get(name) == self.contents.registry.endpoints[name]
            version = signed.tasks[name].code.version if signed and is_unchanged else None
            task = maker.endpoint_task(
                plan, name, piloted, version, signed.analysis_version if signed else LATEST
            )
            yield name, task.model_copy(update={"code": self._with_files(task.code, task.scorer.function)})
            for probe in open_probes(plan, name):
                if probe.planned.has_own_items:
                    yield probe.planned.task, maker.probe_task(probe)

    def _with_files(self, code: Code, function: str | None) -> Code:
        if function is None or not self.hashes_code:
            return code
        sources = read_code(self.workspace.root, [split_reference(function)[0]], self.contents.tree)
        return code.model_copy(update={"files": digests_of(sources)})

    def _source_names(self, plan: Plan) -> set[str]:
        endpoints = (self.contents.registry.endpoints[name].source_names() for name in plan.endpoints)
        names = set[str]().union(*endpoints, *(arm.source_names() for arm in plan.arms.values()))
        sources = self.contents.registry.sources
        return names | {one.dataset for name, one in sources.items() if name in names and one.dataset}

    def _invalid(self, flaw: Flaw) -> InvalidError:
        problem = Problem(("plans", self.study, *flaw.path), flaw.message, flaw.why, flaw.fix)
        return InvalidError(f"{self.study} is not valid", [located(flaw.check, problem, self.contents)])
