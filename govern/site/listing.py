"""What the pages say and no record signs: the registry, the lock and the drafts, without item text or ids.

A key that release 0.1 did not write has a default that claims nothing.
"""

import posixpath
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from govern.checks.scope import Scope
from govern.core.format.base import Digest, Model, Name
from govern.core.format.lock import Lock, PoolFacts, SourceFacts
from govern.core.format.registry import Endpoint, Exclusion, Policy, Registry, Rejection, Source, as_list
from govern.report.outside_paths import is_outside
from govern.site.freshness import Freshness, freshness_of, seen_to_change, version_of
from govern.site.layout import ADDRESS
from govern.site.refusals import SOURCE_RULES, endpoint_refusals, source_refusals
from govern.site.withheld import (
    WITHHELD,
    public_address,
    public_facts,
    public_source,
    selector_words,
    settings_words,
)
from govern.sources.entries import datasets_behind, source_entry
from govern.sources.models import is_gguf
from govern.version import __version__
from govern.workspace.contents import Contents


class ListedSource(Model):
    """A source as it may be published. What is private is taken out when this is made."""

    source: Source
    facts: SourceFacts | None = Field(description="Null unless the lock is of this very entry.")
    freshness: Freshness = Field("unknown", description="Whether the facts are still true of its files.")
    refusals: list[str] = Field([], description="The ids of the rules that it breaks.")

    @field_validator("source")
    @classmethod
    def _public_source(cls, source: Source) -> Source:
        return public_source(source)

    @field_validator("facts")
    @classmethod
    def _public_facts(cls, facts: SourceFacts | None, info: ValidationInfo) -> SourceFacts | None:
        return public_facts(facts, info.data["source"]) if facts and "source" in info.data else facts

    @property
    def version(self) -> str | None:
        return version_of(self.facts)

    @property
    def is_gguf(self) -> bool:
        return self.facts is not None and is_gguf(self.facts.files)


class ListedExclusion(Model):
    selects: str
    rows: int
    removed: int | None = Field(description="What `govern pin` saw it remove.")
    reason: str
    overlapping: str | None = None


class ListedEndpoint(Model):
    title: str
    source: str
    scorer: str
    calibration: str | None
    labelled_by: str | None
    limits: str | None
    sensitive: bool
    items: int | None
    exclusions: list[ListedExclusion]
    kind: str | None = Field(None, description="Its scorer's kind.")
    judge: str | None = None
    where: str | None = Field(None, description="The rows that it keeps, in words.")
    selected: int | None = Field(None, description="How many `govern pin` saw it keep.")
    same_items_as: list[str] = Field([], description="The endpoints whose items it shares on purpose.")
    pool_reads: list[str] = Field([], description="The sources that decide its items.")
    uses: list[str] = Field([], description="Every source that running it needs.")
    refusals: list[str] = Field([], description="The ids of the rules that it breaks.")


class ListedOverlap(Model):
    kind: str
    endpoint: str
    other: str
    rows: int
    declared: bool = Field(False, description="Whether `same_items_as` links the two endpoints.")


class ListedDraft(Model):
    title: str
    question: str


class Frame(Model):
    """What MkDocs adds around the pages."""

    name: str = "Evaluations"
    pages: dict[str, str] = Field({}, description="The title of each page of the team's own, by its path.")
    address: str | None = Field(
        None, pattern=ADDRESS, description="Where it is published.", exclude_if=lambda value: not value
    )


class BuiltBy(Model):
    """The part of a listing that every release can read, whatever else it holds."""

    model_config = ConfigDict(extra="ignore")

    # An auditor is told to install it, so it can hold nothing but a version.
    govern: str = Field(pattern=r"^[0-9][0-9A-Za-z.+]{0,39}$", description="The release that built the site.")


class Listing(BuiltBy):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    frame: Frame = Field(default_factory=Frame)
    drafts: dict[Name, ListedDraft | None] = Field(description="Null for a plan that cannot be read.")
    policy: Policy
    sources: dict[Name, ListedSource]
    endpoints: dict[Name, ListedEndpoint]
    rejected: list[Rejection]
    overlaps: list[ListedOverlap] | None = Field(description="Null unless this registry has been compared.")
    compared: Digest | None = Field(None, description="The lock's digest of all that was compared.")
    compared_on: date | None = Field(None, strict=False, description="Null if the lock does not say.")
    left_out: bool = Field(
        False,
        description="True in a site rendered from a copy whose listing could not be read.",
        exclude_if=lambda value: not value,
    )

    @field_validator("policy")
    @classmethod
    def _without_address(cls, policy: Policy) -> Policy:
        """The timestamp authority's address may hold a token, and no page needs it."""
        if policy.timestamp is None:
            return policy
        hidden = policy.timestamp.model_copy(update={"url": WITHHELD, "root": WITHHELD})
        return policy.model_copy(update={"timestamp": hidden})

    @field_validator("rejected")
    @classmethod
    def _without_private_places(cls, rejected: list[Rejection]) -> list[Rejection]:
        return [_public_rejection(one) for one in rejected]

    @classmethod
    def unknown(cls) -> "Listing":
        """Stands in for a listing that could not be read. No page shows its empty values."""
        return cls(
            govern=__version__,
            drafts={},
            policy=Policy(),
            sources={},
            endpoints={},
            rejected=[],
            overlaps=None,
            left_out=True,
        )

    @property
    def training(self) -> list[str]:
        return [name for name, one in self.sources.items() if one.source.role == "training"]

    @property
    def sources_by_refusal(self) -> tuple[dict[str, ListedSource], dict[str, ListedSource]]:
        """The sources that are not refused, and those that are."""
        refused = {name: one for name, one in self.sources.items() if one.refusals}
        return {name: one for name, one in self.sources.items() if name not in refused}, refused

    @property
    def endpoints_by_refusal(self) -> tuple[dict[str, ListedEndpoint], dict[str, ListedEndpoint]]:
        refused = {name: one for name, one in self.endpoints.items() if self.refusals_of(one)}
        return {name: one for name, one in self.endpoints.items() if name not in refused}, refused

    def refusals_of(self, endpoint: ListedEndpoint) -> list[str]:
        """The rules that the endpoint breaks, which includes needing a refused or unknown source."""
        names = filter(None, (endpoint.source, endpoint.calibration, *endpoint.uses))
        is_sound = all(name in self.sources and not self.sources[name].refusals for name in names)
        return endpoint.refusals if is_sound else [*endpoint.refusals, "refused-source"]

    def is_counted(self, endpoint: ListedEndpoint) -> bool:
        """Whether its counts were made, on files that are not known to have changed or gone."""
        sources = map(self.sources.get, (endpoint.source, *endpoint.pool_reads))
        is_fresh = all(one and one.freshness in ("current", "dated") for one in sources)
        return endpoint.items is not None and is_fresh


def listing_of(root: Path, contents: Contents, drafts: Collection[str]) -> Listing:
    scope, registry, lock = Scope(root, contents), contents.registry, contents.lock
    plans = {name: contents.plans.get(name) for name in sorted(drafts)}
    changed, refused, unsound = seen_to_change(root), source_refusals(scope), endpoint_refusals(scope)
    private = {posixpath.normpath(one.path) for one in registry.sources.values() if one.private and one.path}
    return Listing(
        govern=__version__,
        drafts={
            name: ListedDraft(title=p.title, question=p.question) if p else None for name, p in plans.items()
        },
        policy=registry.policy,
        sources={
            name: ListedSource(
                source=source,
                facts=scope.facts.get(name),
                freshness=freshness_of(root, source, scope.facts.get(name), changed),
                refusals=refused[name],
            )
            for name, source in sorted(registry.sources.items())
        },
        endpoints={
            name: _endpoint(name, registry, scope.pools.get(name), unsound[name])
            for name in sorted(registry.endpoints)
        },
        rejected=[_public_rejection(one, private) for one in registry.rejected],
        overlaps=_overlaps(scope) if scope.is_compared else None,
        compared=lock.compared if scope.is_compared else None,
        compared_on=lock.compared_on if scope.is_compared else None,
    )


def read_listing(data: bytes) -> Listing:
    """Raises pydantic's ValidationError. Release 0.1 listed no refusals, so they are worked out here."""
    listing = Listing.model_validate_json(data)
    if all(one.freshness != "unknown" for one in listing.sources.values()):
        return listing
    registry = Registry(
        policy=listing.policy,
        sources={name: one.source for name, one in listing.sources.items()},
        rejected=[one for one in listing.rejected if one.path != WITHHELD],
    )
    facts = {
        name: one.facts.model_copy(update={"entry": source_entry(one.source)})
        for name, one in listing.sources.items()
        if one.facts
    }
    scope = Scope(Path(), Contents(_NoFiles(), registry, lock=Lock(sources=facts)))
    refused = source_refusals(scope, SOURCE_RULES)
    sources = {
        name: one.model_copy(update={"refusals": list(dict.fromkeys(one.refusals + refused[name]))})
        for name, one in listing.sources.items()
    }
    return listing.model_copy(update={"sources": sources})


class _NoFiles:
    """The workspace behind a downloaded listing, of which nothing can be read."""

    def read(self, path: str) -> bytes | None:
        return None

    def list(self, folder: str) -> list[str]:
        return []


def _public_rejection(one: Rejection, private: Collection[str] = ()) -> Rejection:
    is_private = one.path and (is_outside(one.path) or posixpath.normpath(one.path) in private)
    return one.model_copy(update={"path": WITHHELD} if is_private else {"hub": public_address(one.hub)})


def _overlaps(scope: Scope) -> list[ListedOverlap]:
    return [
        ListedOverlap(
            kind=one.kind,
            endpoint=one.endpoint,
            other=one.other,
            rows=len(one.ids),
            declared=scope.is_declared(one),
        )
        for one in scope.contents.lock.overlaps
    ]


def _endpoint(name: str, registry: Registry, pool: PoolFacts | None, refusals: list[str]) -> ListedEndpoint:
    endpoint, behind = registry.endpoints[name], datasets_behind(name, registry)
    removed = dict(enumerate(pool.excluded if pool else ()))
    return ListedEndpoint(
        title=endpoint.title,
        source=endpoint.source,
        scorer=settings_words(endpoint.scorer.as_json(), endpoint),
        calibration=endpoint.calibration.source if endpoint.calibration else None,
        labelled_by=endpoint.calibration.labelled_by if endpoint.calibration else None,
        limits=endpoint.limits,
        sensitive=endpoint.sensitive,
        items=pool.items if pool else None,
        exclusions=[
            ListedExclusion(
                selects=_selects(one, endpoint),
                rows=one.rows,
                removed=removed.get(index),
                reason=one.reason,
                overlapping=one.overlapping,
            )
            for index, one in enumerate(endpoint.exclude)
        ],
        kind=endpoint.scorer.kind,
        judge=endpoint.scorer.judge,
        where=selector_words(endpoint.where, endpoint) if endpoint.where else None,
        selected=pool.selected if pool else None,
        same_items_as=as_list(endpoint.same_items_as or []),
        pool_reads=behind,
        uses=list(dict.fromkeys([*endpoint.source_names(), *behind])),
        refusals=refusals,
    )


def _selects(exclusion: Exclusion, endpoint: Endpoint) -> str:
    if exclusion.overlapping:
        return f"shared with {exclusion.overlapping}"
    return f"where {selector_words(exclusion.where or {}, endpoint)}"
