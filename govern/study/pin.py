"""`govern pin`: observe every source, and write what was seen into the lock."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from govern.checks.refused import refused_sources
from govern.checks.scope import Scope
from govern.sources.comparison import find_overlaps
from govern.sources.entries import (
    comparison_entry,
    datasets_behind,
    datasets_read,
    training_sources,
)
from govern.sources.fetch import is_absent
from govern.sources.observe import observe_all, same_facts
from govern.sources.pool import EndpointError, Pools
from govern.sources.tables.row import MissingColumnError
from govern.spec.contents import Contents
from govern.spec.loader import load
from govern.spec.lock import Lock, PoolFacts, SourceFacts
from govern.spec.registry import Endpoint, Registry, as_list
from govern.spec.tree import WorkingTree
from govern.spec.workspace import LOCK, Workspace
from govern.spec.yaml_edit import replace_value
from govern.spec.yaml_file import KeyPath
from govern.study.unobserved import finding_at, stop_if_unchecked
from govern.study.validate import in_order, validate
from govern.support.errors import GovernError, InputError, InvalidError
from govern.support.files import write_atomically
from govern.support.findings import Finding
from govern.support.progress import Progress, no_progress


def pin(workspace: Workspace, *, progress: Progress = no_progress) -> list[Finding]:
    """Observe every source and write the lock. Returns what was not pinned, and what `validate` finds."""
    stopped, findings = write_lock(workspace, progress=progress), validate(workspace)
    return in_order([*stopped, *_besides_pinning(findings)]) if stopped else findings


def _besides_pinning(findings: list[Finding]) -> list[Finding]:
    """Without those that would only say to run the command that has just stopped."""
    return [finding for finding in findings if finding.rule not in ("unpinned", "stale-lock")]


def write_lock(workspace: Workspace, *, progress: Progress = no_progress) -> list[Finding]:
    """Write the lock, and each resolved revision into the registry.

    Returns the mistakes that kept a source or an endpoint out; its old facts then stay. If any source could
    not be checked, it raises and writes nothing. Whether the facts break a rule is for `validate` to say.
    """
    contents = load(WorkingTree(workspace.root))
    if any(path[0] != "plans" for path, _ in contents.flaws):
        mistakes = _besides_pinning(validate(workspace))
        raise InvalidError("nothing was pinned, since the registry has mistakes", mistakes)
    registry, old = contents.registry, contents.lock
    absent = {
        name
        for name, source in registry.sources.items()
        if name in old.sources and is_absent(workspace.root, source)
    }
    names = sorted(registry.sources.keys() - absent)
    outcomes = observe_all(
        workspace.root, names, registry, partial(_is_usable, workspace, contents), progress
    )
    stop_if_unchecked(contents, outcomes, "unpinned", "The lock is as it was.")

    findings = [
        finding_at(contents, ("sources", name), "unpinned", f"source '{name}' cannot be pinned", outcome)
        for name, outcome in outcomes.items()
        if isinstance(outcome, GovernError)
    ]
    seen = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, SourceFacts)}
    sources = {name: facts for name, facts in old.sources.items() if name in registry.sources}
    # Facts that have not changed keep their date.
    sources |= {name: new for name, new in seen.items() if not same_facts(sources.get(name), new)}
    revisions = {
        name: facts.revision
        for name, facts in seen.items()
        if facts.revision and facts.revision != registry.sources[name].revision
    }
    pools = Pools(workspace.root, _with_revisions(registry, revisions), dict(sorted(sources.items())))
    survey = _Survey(contents, pools, seen, progress)
    lock = survey.lock()

    _write_revisions(workspace, contents, revisions)
    if contents.tree.read(LOCK) is None or contents.lock_problem or lock != old:
        write_atomically(workspace.root / LOCK, json.dumps(lock.as_json(), indent=2) + "\n")
    return findings + survey.findings


def _is_usable(workspace: Workspace, contents: Contents, name: str, facts: SourceFacts) -> bool:
    """Asks the validator's own rules, so that what is not downloaded always has a finding."""
    source = contents.registry.sources[name].model_copy(update={"revision": facts.revision})
    registry = contents.registry.model_copy(update={"sources": {name: source}})
    alone = replace(contents, registry=registry, lock=Lock(sources={name: facts}))
    return not refused_sources(Scope(workspace.root, alone))


class _Survey:
    """Pools and overlaps, from the sources that were just seen."""

    def __init__(
        self, contents: Contents, pools: Pools, seen: Mapping[str, SourceFacts], progress: Progress
    ) -> None:
        self.contents, self.pools, self.progress = contents, pools, progress
        self.registry, self.old = pools.registry, contents.lock
        self.readable = {name for name, facts in seen.items() if facts.files}
        self.unseen = self.registry.sources.keys() - seen.keys()
        self.findings: list[Finding] = []

    def lock(self) -> Lock:
        fresh: dict[str, PoolFacts] = {}
        for done, name in enumerate(sorted(self.registry.endpoints), 1):
            if facts := self._pool_facts(name):
                fresh[name] = facts
            self.progress("Selecting items", done, len(self.registry.endpoints))
        # Where a pool could not be made again, its digest shows whether the old facts still hold.
        kept = {
            name: facts
            for name, facts in self.old.pools.items()
            if name in self.registry.endpoints
            and datasets_read(name, self.registry) <= self.readable | self.unseen
        }
        lock = Lock(sources=dict(self.pools.facts), pools=dict(sorted((kept | fresh).items())))
        return lock.model_copy(update=self._comparison())

    def _pool_facts(self, name: str) -> PoolFacts | None:
        if not datasets_read(name, self.registry) <= self.readable:
            return None  # The validator names the unknown, gated or unlicensed source.
        try:
            return self.pools.pool_facts(name)
        except (InputError, EndpointError) as error:
            lead = f"endpoint '{name}' cannot be pinned"
            at = ("endpoints", name, *_cause_in(self.registry.endpoints[name], error))
            self.findings.append(finding_at(self.contents, at, "schema", lead, error))
            return None

    def _comparison(self) -> Mapping[str, object]:
        """If a side cannot be read here, the last comparison stays: stale, unless nothing has changed."""
        entry = comparison_entry(self.registry, self.pools.facts)
        last = {"compared": self.old.compared, "overlaps": self.old.overlaps}
        behind = {name: set(datasets_behind(name, self.registry)) for name in self.registry.endpoints}
        training = set(training_sources(self.registry))
        missing = sorted(training.union(*behind.values()) & self.unseen)
        if missing and entry != self.old.compared:
            self._report_absent(missing)
        if missing or self.findings:
            return last
        self.progress("Comparing content", 0, 1)
        endpoints = [name for name, sources in behind.items() if sources <= self.readable]
        try:
            overlaps = find_overlaps(self.pools, endpoints, training & self.readable)
        except (InputError, EndpointError) as error:
            lead = "overlap cannot be looked for"
            self.findings.append(finding_at(self.contents, ("endpoints",), "schema", lead, error))
            return last
        self.progress("Comparing content", 1, 1)
        return {"compared": entry, "overlaps": overlaps}

    def _report_absent(self, missing: list[str]) -> None:
        for name in missing:
            if name in self.old.sources and is_absent(self.pools.root, self.registry.sources[name]):
                error = GovernError(
                    f"the private source '{name}' is not in this clone",
                    fix="Run `govern pin` on a machine that has it.",
                )
                lead = "overlap cannot be looked for"
                self.findings.append(finding_at(self.contents, ("sources", name), "stale-lock", lead, error))


def _cause_in(endpoint: Endpoint, error: GovernError) -> KeyPath:
    """The keys at which the endpoint names a column that is missing."""
    if not isinstance(error, MissingColumnError):
        return ()
    calibration = endpoint.calibration.fields if endpoint.calibration else {}
    places: list[KeyPath] = [
        *(("fields", role) for role, names in endpoint.fields.items() if error.column in as_list(names)),
        *((*keys, error.column) for keys, wanted in endpoint.selectors().items() if error.column in wanted),
        *(
            ("calibration", "fields", role)
            for role in calibration
            if error.column in as_list(calibration[role])
        ),
    ]
    return places[0] if places else ()


def _with_revisions(registry: Registry, revisions: Mapping[str, str]) -> Registry:
    resolved = {
        name: registry.sources[name].model_copy(update={"revision": revisions[name]}) for name in revisions
    }
    return registry.model_copy(update={"sources": registry.sources | resolved})


def _write_revisions(workspace: Workspace, contents: Contents, revisions: Mapping[str, str]) -> None:
    edited: dict[str, bytes] = {}
    for name, revision in revisions.items():
        document, path = contents.homes["sources", name]
        data = edited.get(document.name) or (workspace.root / document.name).read_bytes()
        edited[document.name] = replace_value(data, (*path, "revision"), revision, document.name)
    for file, data in edited.items():
        write_atomically((workspace.root / file).resolve(), data)
