"""Hand-picked items: the frozen ones must be those that the seed draws from the signed sources."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from govern.audit.replay.comparison import Remark
from govern.audit.restore import NotFoundError, Restorer
from govern.audit.workspace import Audit
from govern.core.errors import GovernError
from govern.core.format.frozen import Frozen
from govern.core.format.lock import Lock
from govern.core.format.registry import Registry
from govern.core.state import Ledger
from govern.ledger.clone import CommittedTree
from govern.plan.draft import Draft
from govern.sources.entries import datasets_behind
from govern.workspace.contents import Contents
from govern.workspace.layout import LOCK
from govern.workspace.loader import load


@dataclass(frozen=True)
class Redraw:
    """`signed` is the declaration in force, with the sources that it uses restored."""

    audit: Audit
    ledger: Ledger
    signed: Frozen
    restorer: Restorer

    def remarks(self) -> Iterator[Remark]:
        for name in self.signed.endpoints:
            try:
                agrees = self._agrees(name)
            except NotFoundError as error:
                yield Remark("not-replayed", f"the draw of {name} was not replayed: {error.message}")
                continue
            if agrees is None:
                reason = "it leaves out rows of another endpoint, which was not found as it was at the freeze"
                yield Remark("not-replayed", f"the draw of {name} was not replayed: {reason}")
            elif not agrees:
                yield Remark("replay-mismatch", f"the seed does not draw the frozen items of {name}")

    def _agrees(self, name: str) -> bool | None:
        """None if that cannot be told. A freeze does not sign the endpoint that `overlapping` names."""
        alone = Contents(self.audit.contents.tree)
        behind = datasets_behind(name, self._registry(alone))
        others = {
            exclusion.overlapping
            for endpoint in self.signed.endpoints.values()
            for exclusion in endpoint.exclude
            if exclusion.overlapping in behind
        }
        training = {name for name, source in self.signed.sources.items() if source.role == "training"}
        if others <= training - self.audit.contents.registry.endpoints.keys():
            return self._draws_the_same(name, alone)
        agrees = None
        for contents, is_of_the_freeze in self._surroundings():
            try:
                if self._draws_the_same(name, contents):
                    return True
            except GovernError:  # An entry or its data is missing, or it removes another number of rows.
                continue
            if is_of_the_freeze:
                agrees = False
        return agrees

    def _surroundings(self) -> Iterator[tuple[Contents, bool]]:
        """The registries that the freeze may have seen, each with whether it was committed with it."""
        yield self.audit.contents, False
        history, record = self.audit.history, self.ledger.check_frozen().name
        versions = history.own_of(self.ledger.study) if history else []
        commit = next((version.commit for version in versions if version.name == record), None)
        if history and commit:
            clone = history.clone
            # A squashed commit may hold what came later too.
            subject = clone.text("log", "-1", "--format=%s", "--no-show-signature", commit)
            yield load(CommittedTree(clone, commit), studies=[]), subject.endswith(f"({record[:4]})")
            # What was pinned before the freeze may have been committed after it.
            for later in clone.text("rev-list", "--reverse", f"{commit}..HEAD", "--", LOCK).split()[:1]:
                yield load(CommittedTree(clone, later), studies=[]), False

    def _registry(self, around: Contents) -> Registry:
        return Registry.model_construct(
            sources=around.registry.sources | self.signed.sources,
            endpoints=around.registry.endpoints | self.signed.endpoints,
            policy=self.signed.policy.model_copy(update={"timestamp": None}),
        )

    def _draws_the_same(self, name: str, around: Contents) -> bool:
        signed, registry = self.signed, self._registry(around)
        facts = around.lock.sources | signed.facts
        needed = set(datasets_behind(name, registry)) & registry.sources.keys() & facts.keys()
        sources, facts = self.restorer.sources(needed - signed.used_sources, registry.sources, facts)
        contents = Contents(around.tree, registry.model_copy(update={"sources": sources}))
        contents.lock = Lock(sources=facts)
        draft = Draft(self.audit.workspace, self.ledger.study, contents, hashes_code=False)
        only = {"endpoints": {name: signed.plan.endpoints[name]}, "rules": [], "correlations": {}}
        plan = signed.plan.model_copy(update=only)
        again = draft.draw(
            draft.pools(plan, offline=True, piloted=self.ledger.piloted_prompts, signed=signed)
        )
        pairs = ((signed.tasks[task], found) for task, found in again.tasks.items())
        removals = ("piloted", "taken_by_examples", "left_in_pool")
        drawn = attrgetter("items", "calibration", "calibration_pool", "examples", "pool", *removals)
        return all(drawn(ours) == drawn(theirs) for ours, theirs in pairs)
