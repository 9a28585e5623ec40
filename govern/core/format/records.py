"""The records of a ledger: in-toto statements whose predicates are these models."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Field, field_validator

from govern.core.digests import digest_value
from govern.core.format.base import Digest, Format, Name, Stored
from govern.core.format.figures import Figures
from govern.core.format.frozen import Code, Frozen, GateRun
from govern.core.format.lock import SourceFacts
from govern.core.format.names import rows_name
from govern.core.format.plan import Arm
from govern.core.format.registry import Source, WitnessKind

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def parse_time(text: str) -> datetime:
    if not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", text, re.ASCII):
        raise ValueError(f"a time is written as 2026-01-31T12:00:00Z, not as {text!r}")
    return datetime.fromisoformat(text)


class Header(Stored):
    """A record's position in its ledger, its time and its signer."""

    format: Format = Field(1, description="The version of this file format.")
    study: str = Field(description="The study that it belongs to.")
    sequence: int = Field(ge=1, description="Its place in the ledger, from 1.")
    previous: Digest | None = Field(None, description="The SHA-256 of the record before it.")
    time: str = Field(
        pattern=r"^2\d{3}-", description="When it was written, in UTC, by the signer's own clock."
    )
    key: str = Field(description="The fingerprint of the key that signs it.")
    govern: str = Field(description="The release of govern that wrote it.")
    requires: list[str] = Field([], description="The features that govern needs in order to read it.")

    @field_validator("time")
    @classmethod
    def _is_a_time(cls, time: str) -> str:
        parse_time(time)
        return time


class Artifact(Stored):
    """The exact files and settings of one arm."""

    arm: Arm = Field(description="The arm, with any pending model filled in.")
    files: dict[str, Digest] = Field({}, description="Its model's files, or its recorded responses.")
    adapter_files: dict[str, Digest] = Field({}, description="Its adapter's files.")
    fingerprint: Digest = Field(description="The digest of those files and of how they are served.")

    def shares_weights(self, other: "Artifact") -> bool:
        """Whether one has all the weight files of the other. A spare file does not make another model."""
        ours, theirs = self._weights(), other._weights()
        return ours <= theirs or theirs <= ours

    def _weights(self) -> set[str]:
        return {digest for name, digest in self.files.items() if name.endswith((".safetensors", ".gguf"))}

    @classmethod
    def of(cls, arm: Arm, files: dict[str, str], adapter_files: dict[str, str]) -> "Artifact":
        # Without the sources' names: the same weights under a new name are the same artifact.
        serving = {
            key: value for key, value in arm.as_json().items() if key not in ("model", "adapter", "reuse")
        }
        fingerprint = digest_value({"serving": serving, "files": files, "adapter_files": adapter_files})
        return cls(arm=arm, files=files, adapter_files=adapter_files, fingerprint=fingerprint)


class ReasoningProblem(Stored):
    """Signs that an arm's reasoning was mistaken for its answer, or its answer for reasoning."""

    arm: str = Field("", description="The arm.")
    endpoint: str = Field("", description="The endpoint.")
    unknown_marks: int = Field(0, description="The responses with reasoning marks that govern does not know.")
    unclosed: int = Field(
        0, description="The responses with no closing mark, if others close a block they did not open."
    )
    never_closed: bool = Field(False, description="Whether the prompt opens a block that no response closes.")


class LogSummary(Stored):
    """What another harness's log says about an endpoint, in addition to the rows."""

    arm: str = Field("", description="The arm.")
    endpoint: str = Field("", description="The endpoint.")
    scores: dict[str, float] = Field({}, description="The mean of each score that govern did not use.")
    requeued: int = Field(0, description="The samples that were run more than once.")
    more_repeats: bool = Field(False, description="Whether the log has more repeats than the plan.")
    model_graded: int = Field(0, description="The imported scores that another model gave.")
    self_graded: int = Field(0, description="The imported scores that the model under test gave itself.")
    leaked: int = Field(0, description="How many rows had their own item among the solved examples.")


class Environment(Stored):
    """Where and with what the work was done, as that machine reported it."""

    machine: dict[str, str] = Field(description="Its system, processor, and Python and govern releases.")
    arms: dict[str, dict[str, str]] = Field(
        description="By arm, the device, precision and server that its backend reported."
    )
    scorers: dict[str, Code] = Field(description="The implementation that scored each task.")
    sittings: int = Field(
        ge=0, description="How often the work was started. More than 1 means that it was resumed."
    )
    closed_early: bool = Field(False, description="Whether `run --finish` left responses missing.")
    restarts: int = Field(0, ge=0, description="How often it was resumed after its earlier work was lost.")
    lost_responses: int = Field(
        0, ge=0, description="How many stored responses and verdicts were deleted or changed."
    )
    uncollected_jobs: int = Field(
        0, ge=0, description="How many packed jobs may have been run, and were never collected."
    )
    judges: dict[str, dict[str, str]] = Field(
        {}, description="By served judge, what its server reported, and the tokens used."
    )
    reasoning_problems: list[ReasoningProblem] = Field(
        [], description="Where reasoning and answer could not be separated."
    )
    logs: list[LogSummary] = Field([], description="Summaries of other harnesses' logs.")


class Change(Stored):
    """One field that an amendment changed."""

    path: list[str | int] = Field(description="The keys that lead to it.")
    before: Any = Field(None, description="Its old value, if it had one.")
    after: Any = Field(None, description="Its new value, if it has one.")

    @property
    def key(self) -> str:
        """The path as people read it, such as rules[0].at_least."""
        keys = self.path[1:] if self.path[0] == "plan" else self.path
        return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")


class Seen(Stored):
    """How much had been run when a plan was amended."""

    pilots: int = Field(description="The number of pilots.")
    attempts: int = Field(description="The number of attempts that had begun.")
    verdicts: list[str] = Field(description="The verdicts of those that had finished.")
    voided: int = Field(0, ge=0, description="The number of voided attempts. `attempts` leaves them out.")


class Outcome(Stored):
    """The scores of a run, and the figures that are computed from them."""

    rows: Digest = Field(description="The SHA-256 of NNNN-items.jsonl beside the record.")
    more_rows: list[Digest] = Field(
        [], description="The SHA-256 of NNNN-items-2.jsonl, and of each after it."
    )
    environment: Environment = Field(description="Where the work was done.")
    figures: Figures = Field(description="Every figure and verdict.")
    sheets: list[Digest] = Field(
        [], description="The SHA-256 of each rater's sheet, in the order of `grades`."
    )

    def rows_files(self, record: str) -> dict[str, str]:
        """The digest of each file of rows, by its name beside that record."""
        return {rows_name(record, part): one for part, one in enumerate([self.rows, *self.more_rows], 1)}


class PilotStart(Stored):
    """The start of a pilot, signed and committed before its first request."""

    kind: Literal["pilot-start"] = Field(description="The kind of record.")
    frozen: Frozen = Field(description="The draft plan, with the pilot's items.")
    artifacts: dict[str, Artifact] = Field(description="The exact files and settings of each arm.")


class Pilot(Stored):
    """A trial run before the freeze, on items that the study will then leave out."""

    kind: Literal["pilot"] = Field("pilot", description="The kind of record.")
    frozen: Frozen = Field(description="The draft plan, with the pilot's items.")
    artifacts: dict[str, Artifact] = Field(description="The exact files and settings of each arm.")
    outcome: Outcome = Field(description="Its scores and figures.")


class Freeze(Stored):
    """A plan, signed before it is run."""

    kind: Literal["freeze"] = Field("freeze", description="The kind of record.")
    frozen: Frozen = Field(description="The plan and all that it depends on.")


class Amendment(Stored):
    """A changed plan. After an attempt it is post hoc, and never changes the verdict."""

    kind: Literal["amendment"] = Field("amendment", description="The kind of record.")
    reason: str = Field(description="Why the plan was changed.")
    seen: Seen = Field(description="What had been run by then.")
    changes: list[Change] = Field(description="The differences from the previous freeze or amendment.")
    frozen: Frozen = Field(description="The new plan and all that it depends on.")
    runs: dict[Name, Digest] = Field(
        {}, description="For a standing gate: its runs so far, each with the SHA-256 of its last record."
    )


class Attempt(Stored):
    """The start of a run, signed and committed before the first token."""

    kind: Literal["attempt"] = Field("attempt", description="The kind of record.")
    number: int = Field(ge=1, description="Which attempt this is, from 1.")
    plan: Digest = Field(description="The SHA-256 of the freeze or amendment that it runs.")
    artifacts: dict[str, Artifact] = Field(description="The exact files and settings of each arm.")
    sources: dict[str, Source] = Field({}, description="The sources that pending arms were bound to.")
    facts: dict[str, SourceFacts] = Field({}, description="The lock's entry for each source.")
    candidate: int | None = Field(None, description="In a run of a standing gate, its try, k.")


class IndependentRun(Stored):
    """A second signer's statement that they ran the attempt once, and got this outcome."""

    key: str = Field(description="The fingerprint of their key.")
    signature: str = Field(description="Their SSH signature of the attempt, the rows and the environment.")


class Result(Stored):
    """The end of a run."""

    kind: Literal["result"] = Field("result", description="The kind of record.")
    attempt: Digest = Field(description="The SHA-256 of the attempt that it ends.")
    outcome: Outcome = Field(description="Its scores and figures.")
    independent: IndependentRun | None = Field(None, description="Set if a second signer ran the attempt.")


class Void(Stored):
    """Cancels an attempt, which then does not count. Only its signer can know that it stored no response."""

    kind: Literal["void"] = Field(description="The kind of record.")
    attempt: Digest = Field(description="The SHA-256 of the attempt that it ends.")
    reason: str = Field(description="What went wrong.")
    unchecked: bool = Field(
        False, description="True if govern lacked the attempt's files, and so could not check them."
    )


class Witness(Stored):
    """Evidence from a second party that the ledger existed up to this record."""

    kind: Literal["witness"] = Field("witness", description="The kind of record.")
    method: WitnessKind = Field(description="The kind of witness.")
    token: str | None = Field(None, description="timestamp: the reply over the previous record, in base64.")
    root: str | None = Field(None, description="timestamp: the authority's root certificate, in PEM.")
    remote: str | None = Field(None, description="push: the git remote that accepted the previous record.")
    nonce: str | None = Field(None, description="seed: the countersigner's random text.")
    draw: dict[str, list[str]] | None = Field(None, description="seed: the ids drawn for each endpoint.")
    restart: bool = Field(
        False, description="push: the attempt starts again, because its earlier work was lost."
    )


class Withdrawal(Stored):
    """The end of a study that will never pass."""

    kind: Literal["withdrawal"] = Field("withdrawal", description="The kind of record.")
    reason: str = Field(description="Why the study was withdrawn.")
    acknowledges: Digest | None = Field(
        None, description="For a broken ledger, the digest of its other files."
    )
    run: GateRun | None = Field(
        None, description="For a gate's run that has lost its first record, the link that the record held."
    )


Body = PilotStart | Pilot | Freeze | Amendment | Attempt | Result | Void | Witness | Withdrawal


class Predicate(Header):
    """A record's content."""

    body: Annotated[Body, Field(discriminator="kind")] = Field(description="What the record says.")


class Subject(Stored):
    """What a statement is about."""

    name: str = Field(description="The study.")
    digest: dict[Literal["sha256"], Digest] = Field(
        description="The digest of the plan, of the rows, or of the record that this one builds on."
    )


class Statement(Stored):
    """A ledger record: an in-toto Statement v1."""

    type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type", description="The statement type.")
    subject: list[Subject] = Field(min_length=1, max_length=1, description="What it is about.")
    predicate_type: str = Field(alias="predicateType", description="urn:govern:FORMAT:KIND.")
    predicate: Predicate = Field(description="What it says.")


def statement_for(predicate: Predicate) -> Statement:
    subject = Subject(name=predicate.study, digest={"sha256": _subject_digest(predicate)})
    return Statement(
        _type="https://in-toto.io/Statement/v1",
        subject=[subject],
        predicateType=f"urn:govern:{predicate.format}:{predicate.body.kind}",
        predicate=predicate,
    )


def encode(predicate: Predicate) -> bytes:
    """The bytes that are signed and stored."""
    # Read back first, so that every default is spelt out and the subject covers what is stored.
    stored = Predicate.model_validate_json(predicate.model_dump_json(exclude_none=False))
    statement = statement_for(stored).model_dump(mode="json", by_alias=True)
    return (json.dumps(statement, indent=1, ensure_ascii=False) + "\n").encode()


def _subject_digest(predicate: Predicate) -> str:
    match predicate.body:
        case Freeze(frozen=frozen) | Amendment(frozen=frozen) | PilotStart(frozen=frozen):
            # Only the stored keys: a later release may know more.
            return digest_value(frozen.plan.model_dump(mode="json", exclude_unset=True))
        case Pilot(outcome=outcome) | Result(outcome=outcome):
            return outcome.rows
        case Attempt(plan=plan):
            return plan
        case _:
            return predicate.previous or digest_value(predicate.study)


B = TypeVar("B", bound=Body, covariant=True)


@dataclass(frozen=True)
class SecondSigner:
    """The signer of an independent run."""

    key: str
    name: str
    names: frozenset[str]


@dataclass(frozen=True)
class Record(Generic[B]):
    """A record whose signature holds."""

    name: str
    data: bytes
    digest: str
    header: Predicate
    body: B
    signer: str  # The name that allowed_signers gives its key.
    names: frozenset[str] = frozenset()  # All the names that it gives that key, in lower case.
    runner: SecondSigner | None = None  # For a result whose independent run's signature holds.

    @property
    def signers(self) -> dict[str, str]:
        """The name of each key that signed some of it, by fingerprint."""
        return {self.header.key: self.signer} | ({self.runner.key: self.runner.name} if self.runner else {})

    @property
    def time(self) -> datetime:
        return parse_time(self.header.time)
