"""The lock: what `govern pin` observed. It holds ids, digests and counts, never text."""

from datetime import date
from typing import Literal

from pydantic import Field

from govern.core.format.base import Digest, Format, Stored
from govern.core.format.registry import EndpointDecoding

OverlapKind = Literal["overlap", "training-overlap", "near-overlap"]
Gating = Literal["open", "auto", "manual", "inaccessible", "unknown", "local"]


class HubDataset(Stored):
    """A dataset that a task reads from the Hub."""

    name: str = Field("", description="Its id, as the task writes it.")
    hub: str | None = Field(None, description="Its current id on the Hub, after any rename.")
    revision: str | None = Field(None, description="The commit that was read.")
    gating: Gating = Field("unknown", description="Whether anyone can download it without approval.")
    licences: list[str] = Field([], description="The Hub's licences, in SPDX form where they have one.")


class TaskFacts(Stored):
    """What `govern pin` observed when it loaded a harness's task."""

    harness: str = Field("", description="The harness and its version.")
    files: dict[str, Digest] = Field({}, description="Its code and data in the workspace, by path.")
    installed_files: Digest | None = Field(None, description="The digest of its files in installed packages.")
    settings: Digest | None = Field(None, description="The digest of its settings.")
    datasets: list[HubDataset] = Field([], description="The Hub datasets that it reads.")
    scores: list[str] | None = Field(
        None, description="The names that `scorer.scores` may list; null if unknown."
    )
    unusable_scores: dict[str, str] = Field(
        {}, description="The scores that govern cannot use, each with the reason."
    )
    lower_is_better: list[str] = Field([], description="The scores for which lower is better.")
    with_other_model: list[str] = Field(
        [], description="The scores that need a second model, such as a grader."
    )
    needs_likelihoods: bool = Field(False, description="Whether it asks for likelihoods.")
    plain_text: bool = Field(False, description="Whether it asks only in plain text, with no chat template.")
    decoding: EndpointDecoding | None = Field(
        None, description="Its own decoding settings, which replace the plan's."
    )
    notes: list[str] = Field([], description="Notes that every report on it includes.")
    leaked: list[str] = Field([], description="The samples that are among their own solved examples.")


class SourceFacts(Stored):
    """What `govern pin` observed about one source."""

    entry: Digest = Field(description="The digest of the registry keys that say where the source is.")
    observed: date = Field(strict=False, description="The day on which these facts were first seen.")
    gating: Gating = Field(description="Whether anyone can download it without approval.")
    hub: str | None = Field(None, description="Its current id on the Hub, after any rename.")
    revision: str | None = Field(None, description="The commit that was read.")
    licences: list[str] = Field([], description="The Hub's licences, in SPDX form where they have one.")
    files: dict[str, Digest] = Field({}, description="The SHA-256 of each file that govern reads.")
    rows: int | None = Field(None, description="A dataset's number of rows.")
    parameters: int | None = Field(None, description="A model's number of parameters.")
    architecture: str | None = Field(None, description="A model's model_type.")
    base_model: str | None = Field(None, description="The model that it says it was derived from.")
    remote_code: bool = Field(False, description="Whether loading it would run its own code or a pickle.")
    task: TaskFacts | None = Field(None, description="Set if the source is a harness's task.")


class Unmatched(Stored):
    """A value of a selector that no row of its source has."""

    selector: str = Field(description="where, scorer.unsafe or calibration.positive.")
    column: str = Field(description="The column that was searched.")
    value: str = Field(description="The value or glob, as the registry gives it.")


class PoolFacts(Stored):
    """The items that remain after an endpoint's `where` and `exclude`."""

    entry: Digest = Field(description="The digest of everything that decides the pool.")
    selected: int = Field(description="The rows that `where` keeps.")
    excluded: list[int] = Field([], description="The rows that each `exclude` entry removed.")
    items: int = Field(description="The distinct items left to draw from.")
    groups: dict[str, int] = Field({}, description="Those items by group: safe, unsafe, or a severity.")
    duplicate_ids: list[str] = Field([], description="Ids that name more than one row.")
    duplicate_rows: list[list[str]] = Field(
        [], description="The places of the first such rows, if the endpoint has no `id` column."
    )
    duplicate_items: list[list[str]] = Field([], description="Sets of ids whose items are otherwise equal.")
    calibration_items: int | None = Field(None, description="The labelled examples to draw from.")
    unmatched: list[Unmatched] = Field([], description="Values of its selectors that select nothing.")
    examples: int | None = Field(None, description="The solved examples that `shots` can draw from.")
    leaked: list[str] = Field([], description="A task's items that are among their own solved examples.")


class Overlap(Stored):
    """Content that an endpoint's pool shares with another endpoint, or with training data."""

    kind: OverlapKind = Field(description="The rule it breaks.")
    endpoint: str = Field(description="The endpoint whose rows are counted.")
    other: str = Field(description="The other endpoint, or the training source.")
    ids: list[str] = Field(description="The endpoint's shared rows.")
    other_ids: list[str] = Field([], description="The first rows that they match on the other side.")
    equal: int = Field(0, description="How many are equal after normalisation.")
    contained: int = Field(0, description="How many more are contained in a training row.")
    column: str | None = Field(None, description="A column whose values select exactly these rows.")
    subsets: dict[str, int] = Field({}, description="Those values, each with its rows.")


class Lock(Stored):
    """Everything that `govern pin` observed."""

    format: Format = Field(1, description="The version of this file format.")
    sources: dict[str, SourceFacts] = Field({}, description="Facts by source name.")
    pools: dict[str, PoolFacts] = Field({}, description="Facts by endpoint name.")
    compared: Digest | None = Field(None, description="The digest of everything that decides the overlaps.")
    compared_on: date | None = Field(
        None, strict=False, description="The day on which `compared` or `overlaps` last changed."
    )
    overlaps: list[Overlap] = Field([], description="The overlaps that were found.")
