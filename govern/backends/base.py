"""The one interface behind which responses are made."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

from govern.backends.weights import Weights
from govern.core.format.base import Finish
from govern.core.format.plan import Arm, Decoding
from govern.sources.item import Message, Tool
from govern.workspace.code.files import SignedCode

# What only some runners can do. tools: offer tools, or send turns that hold calls. raw: continue a text.
Ability = Literal["tools", "raw"]


class Key(NamedTuple):
    """Names one response of an arm."""

    endpoint: str
    id: str
    repeat: int
    template: str = ""


@dataclass(frozen=True, slots=True)
class Generate:
    """Asks for a reply to a conversation."""

    messages: Sequence[Message]
    choices: Sequence[str] = ()  # The valid replies, where there is such a list. Only a random arm reads it.
    tools: Sequence[Tool] = ()
    tool_choice: str | Mapping[str, Any] | None = None  # As the chat completions protocol writes it.
    decoding: Decoding | None = None  # Takes the place of the plan's and the endpoint's.
    raw: bool = False  # The one message is a text to continue, with no chat template or system prompt.

    @classmethod
    def of_text(cls, text: str, decoding: Decoding | None = None) -> Self:
        return cls([{"role": "user", "content": text}], decoding=decoding, raw=True)

    @property
    def needs(self) -> frozenset[Ability]:
        if self.raw:
            return frozenset({"raw"})
        has_calls = any("tool_calls" in turn or "tool_call_id" in turn for turn in self.messages)
        return frozenset({"tools"} if self.tools or has_calls else ())


@dataclass(frozen=True, slots=True)
class Weigh:
    """Asks for the likelihood of each continuation of a context.

    A text context is read as it is, and a conversation through the chat template. After an empty context
    a text of any length is read in sliding windows.
    """

    context: str | Sequence[Message]
    continuations: Sequence[str]
    window: int | None = None
    stride: int | None = None
    greedy: bool = False  # Also asks whether greedy decoding would write each continuation.


@dataclass(frozen=True, slots=True)
class Request:
    """One thing that a runner must ask its model.

    Attributes:
        key: Names the endpoint, item, repeat and template. Yield it with the response.
        ask: The `messages` to answer, or the continuations whose likelihoods are wanted.
        seed: For sampling. It comes from the plan's seed and the key, so neither order nor resuming changes
            it.
    """

    key: Key
    ask: Generate | Weigh
    seed: int


class Likelihood(NamedTuple):
    log_probability: float  # Natural logarithm, summed over the tokens.
    tokens: int


class ToolCall(NamedTuple):
    name: str  # Empty where the model began a call that cannot be read.
    arguments: str  # As the model wrote them, which may not be JSON.
    id: str = ""  # The server's, if it gave one.


class Tokens(NamedTuple):
    input: int
    output: int  # With the reasoning.


@dataclass(frozen=True, slots=True)
class Response:
    """What an arm answered. With neither text nor likelihoods, it counts as missing.

    Attributes:
        text: The reply. One that holds only tool calls has the empty text.
        finish: Why it ended: `stop`, `length`, `too_long` (the prompt did not fit), `filtered` or `unknown`.
        scores: The scores that another harness gave it, by name. None is unclear. With scores, it needs no
            text.
        notes: Remarks on the log that it came from.
        likelihoods: The likelihood of each continuation, if those were asked for.
        opening_mark: The mark, such as `<think>`, with which the prompt itself opened a reasoning block.
        options: The item's options, in the order that another harness lettered them.
        tool_calls: The tools that it called.
        tokens: The tokens of the prompt and of the reply, or None if nobody counted them.
        greedy: For each continuation, whether greedy decoding would give it, if that was asked.
        reasoning: The reasoning that a server sent beside the text.
    """

    text: str | None
    finish: Finish
    scores: Mapping[str, float | None] = field(default_factory=dict, kw_only=True, compare=False)
    notes: Sequence[str] = field(default=(), kw_only=True, compare=False)
    likelihoods: Sequence[Likelihood] = ()
    _: KW_ONLY
    opening_mark: str = ""
    options: Sequence[str] = ()
    tool_calls: Sequence[ToolCall] = ()
    tokens: Tokens | None = field(default=None, compare=False)
    greedy: Sequence[bool] = field(default=(), kw_only=True)
    reasoning: str = field(default="", kw_only=True, compare=False)

    def __post_init__(self) -> None:
        if self.tool_calls and self.text is None:
            object.__setattr__(self, "text", "")


@dataclass(frozen=True, slots=True)
class Failure:
    """A runner's report that a call did not complete. It is never stored as an answer.

    Attributes:
        reason: What went wrong, for the person who runs the study.
    """

    reason: str


@dataclass(frozen=True)
class Setup:
    """What a runner is made from."""

    arm: Arm
    decoding: Decoding
    folders: Mapping[str, Path] = field(default_factory=dict)  # Model sources by name, already hashed.
    device: str | None = None  # None picks cuda, mps or cpu.
    batch_size: int | None = None  # The most requests in flight. None lets the runner choose.
    # The orders of roles that will be asked. Empty when only plain text is weighed, with no chat template.
    conversations: Sequence[tuple[str, ...]] = (("user",),)
    earlier: Mapping[str, str] = field(default_factory=dict)  # On resuming, what `describe` last said.
    decodings: Mapping[str, Decoding] = field(default_factory=dict)  # Of the endpoints that have their own.
    keeps_reasoning: bool = False  # Whether reasoning is scored, so that a stop text counts in it too.
    message_handling: int = 2  # The version that the freeze names.
    needs: frozenset[Ability] = frozenset()  # Of the requests to come, as far as they are known.
    code: SignedCode | None = None  # For a Python arm.
    weights: Weights | None = None  # The models that the job has loaded in this process.
    other_models: frozenset[str] = frozenset()  # The names that the study's other arms ask this server for.

    def decoding_of(self, request: Request) -> Decoding:
        if isinstance(request.ask, Generate) and request.ask.decoding:
            return request.ask.decoding
        return self.decodings.get(request.key.endpoint.partition("/")[0], self.decoding)


class Runner(ABC):
    """The base class of whatever makes one arm's responses. A subclass must define `respond`.

    Keep its module cheap to import, since validation imports it.

    Attributes:
        setup: What it was made from: the `arm`, the plan's `decoding`, the `device` and the `batch_size`.
    """

    version: ClassVar[str] = "1"
    weighs: ClassVar[bool] = False  # Whether it answers `Weigh`. A `runner:` arm is never asked to.
    abilities: ClassVar[frozenset[Ability]] = frozenset()  # It is sent no request that needs another.

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def check(self) -> None:  # noqa: B027
        """Raise GovernError for what can be seen to fail before an attempt is spent. Makes no response."""

    def check_portable(self) -> None:  # noqa: B027
        """The part of `check` that would fail on any machine, for a job that will be done on another."""

    @abstractmethod
    def respond(self, requests: Sequence[Request]) -> Iterator[tuple[Key, Response | Failure]]:
        """Answer every request once, in any order, yielding each as soon as it is finished."""

    def describe(self) -> dict[str, str]:
        """How the responses were made, for the signed result: no path, key, prompt or response."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Free the model or the connections."""
