"""The plan: what will be run, and what would count as a pass."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from govern.core.budget import Budget
from govern.core.format.base import Format, Name, Stored, Text
from govern.core.format.engines import Engine, EngineOptions, check_engine
from govern.core.format.registry import Dtype, Endpoint, Source, Stop
from govern.core.format.request import RequestKeys
from govern.core.looks import MOST_LOOKS, Look, schedule

Count = Annotated[int, Field(ge=1)] | Literal["all"]
Seed = Annotated[int, Field(ge=0, lt=2**53)] | Literal["witness"]
FloorName = Literal["accuracy", "kappa", "sensitivity", "specificity", "unclear", "alternative_annotator"]

_SERVING_KEYS = {"dtype", "system", "chat_template", "template_options", "adapter", "quantize"}
_ENGINE_KEYS = {"engine", "engine_options"}
_ARM_KEYS = {
    "model": _SERVING_KEYS | _ENGINE_KEYS,
    "pending": _SERVING_KEYS | _ENGINE_KEYS,
    "url": {"name", "key_env", "system", "scaffold", "request"},
    "recorded": {"name", "scaffold"},
    "trivial": {"text"},
    "python": {"name", "system", "scaffold"},
    "runner": {"name", "system", "scaffold", "options"},
}


class Arm(Stored):
    """One system under test, with the settings that it runs with."""

    model: Name | None = Field(None, description="A model source, run here.")
    pending: Text | None = Field(None, description="A model not trained yet, named later by `run --bind`.")
    url: Text | None = Field(None, description="The base URL of an OpenAI-compatible server.")
    recorded: Text | None = Field(None, description="A file of responses made elsewhere.")
    trivial: Literal["empty", "refuse", "echo", "constant", "random"] | None = Field(
        None, description="A dummy arm with no model, to show whether the rules are too easy."
    )
    python: Text | None = Field(None, description="A function in the workspace, as FILE.py:NAME.")
    runner: Name | None = Field(None, description="A runner from another package.")
    dtype: Dtype | None = Field(None, description="The precision of the weights. float32 when left out.")
    system: str | None = Field(None, description="The system prompt.")
    chat_template: Text | None = Field(
        None, description="Jinja text that replaces the model's chat template, or none for plain text."
    )
    template_options: dict[str, str | int | bool] | None = Field(
        None, description="Variables for the chat template, such as enable_thinking."
    )
    adapter: Name | None = Field(None, description="A model source that holds a PEFT adapter.")
    quantize: Literal["int8"] | None = Field(None, description="Quantizes the linear layers.")
    name: Text | None = Field(None, description="The model's name at the server, or where it was recorded.")
    key_env: str | None = Field(
        None,
        pattern=r"^[A-Za-z_][A-Za-z0-9_]*$",
        description="The environment variable with the server's key.",
    )
    scaffold: Text | None = Field(None, description="The agent scaffold that the model ran in.")
    text: Text | None = Field(None, description="What a constant arm always answers.")
    options: dict[str, Any] | None = Field(None, description="Settings of a runner from another package.")
    request: RequestKeys | None = Field(None, description="Keys to add to each request. null leaves one out.")
    engine: Engine | None = Field(None, description="What runs the model. transformers when left out.")
    engine_options: EngineOptions | None = Field(None, description="Settings of vllm or llama.cpp.")
    reuse: bool | None = Field(
        None, description="In a standing gate, reuses this arm's scores from earlier runs."
    )

    @property
    def kind(self) -> str:
        """Which of model, pending, url, recorded, trivial, python and runner this arm is."""
        return next(kind for kind in _ARM_KEYS if getattr(self, kind) is not None)

    @classmethod
    def serving(cls, judge: Source) -> Self:
        """A served judge is asked as a served arm is."""
        return cls(url=judge.url, name=judge.name, key_env=judge.key_env, request=judge.request)

    def source_names(self) -> list[str]:
        return [name for name in (self.model, self.adapter) if name]

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        given = {key for key, value in self if value is not None}
        if self.pending and self.url:  # A served arm whose name comes later.
            if foreign := given - {"pending", "url"} - (_ARM_KEYS["url"] - {"name"}):
                raise ValueError(f"`{min(foreign)}` has no effect on a `pending` arm with a `url`")
            return self
        if not self.pending:
            given.discard("reuse")
        if len(given & _ARM_KEYS.keys()) != 1:
            raise ValueError(f"an arm needs exactly one of {', '.join(_ARM_KEYS)}")
        if foreign := given - _ARM_KEYS[self.kind] - {self.kind}:
            raise ValueError(f"`{min(foreign)}` has no effect on a `{self.kind}` arm")
        if self.url and not self.name:
            raise ValueError("a served arm needs `name`, the model's name at the server")
        if self.trivial and (self.trivial == "constant") != (self.text is not None):
            raise ValueError("`text` goes with `trivial: constant`, which needs it")
        check_engine(self.engine, self.engine_options, given)
        return self


class Decoding(Stored):
    """How text is generated. A model's own generation config never overrides it."""

    max_new_tokens: int = Field(256, ge=1, le=1_000_000, description="The longest response, in tokens.")
    temperature: float = Field(0.0, ge=0, description="0 is greedy.")
    top_p: float = Field(1.0, gt=0, le=1, description="The probability mass that sampling keeps.")
    top_k: int = Field(0, ge=0, le=1_000_000, description="The tokens that sampling keeps. 0 keeps all.")
    stop: Stop = Field([], description="Texts that end a response. They are not part of it.")

    def of(self, endpoint: Endpoint) -> "Decoding":
        """These settings, with those that the endpoint overrides."""
        return self.model_copy(update=endpoint.decoding.as_json()) if endpoint.decoding else self


class PlannedCalibration(Stored):
    """How the endpoint's scorer must qualify."""

    items: Count = Field("all", description="How many labelled examples to draw, or all.")
    floors: dict[FloorName, Annotated[float, Field(ge=0, le=1)]] = Field(
        {}, description="The minimum of each measure. For `unclear`, the maximum."
    )


class Contamination(Stored):
    """The exchangeability test: is the published order likelier than a shuffled one?"""

    shards: int = Field(20, ge=5, le=1000, description="The runs of consecutive items that are tested.")
    shuffles: int = Field(10, ge=1, le=1000, description="The shuffles that each shard is compared with.")


class Substitution(Stored):
    """The rank test: could each arm's responses have come from the reference model?"""

    reference: Name = Field(description="The local arm that the others are claimed to equal.")
    samples: int = Field(20, ge=4, le=1000, description="The reference responses drawn for each item.")


class PlannedEndpoint(Stored):
    """How much of an endpoint is run, and which checks come with it."""

    items: Count = Field(description="How many items to draw, or all.")
    stratify: Text | None = Field(None, description="The column by which the draw is stratified.")
    calibration: PlannedCalibration | None = Field(
        None, description="How the scorer must qualify. By default, all examples and no floors."
    )
    spot_check: int | None = Field(
        None, ge=1, description="How many of each arm's responses people grade, to correct the scorer."
    )
    ratings: bool = Field(False, description="Adds Bradley-Terry ratings of three or more arms.")
    contamination: Contamination | None = Field(None, description="Adds the exchangeability test.")
    substitution: Substitution | None = Field(None, description="Adds the substitution test.")
    slices: list[Annotated[str, Field(pattern=r"^[^=]+$")]] = Field(
        [], description="Columns, each of whose values gets a figure of its own."
    )


def endpoint_of(metric: str) -> str:
    """The ENDPOINT of ENDPOINT.METRIC, which may go on with @TEMPLATE or @COLUMN=VALUE."""
    return metric.partition("@")[0].rpartition(".")[0]


class Rule(Stored):
    """One condition on a metric that must hold for a pass."""

    id: Text = Field(description="The rule's name in reports.")
    metric: Text = Field(description="ENDPOINT.METRIC.")
    arm: Name | None = Field(None, description="The arm that is judged. Only a correlation has none.")
    versus: Name | None = Field(None, description="Applies the rule to the paired difference from this arm.")
    at_least: float | None = Field(None, description="The lowest value that passes.")
    at_most: float | None = Field(None, description="The highest value that passes.")
    flips: Literal["none", "noise"] | None = Field(
        None, description="How many items may go from right to wrong: none, or the other arm's noise floor."
    )
    max_failures: int | None = Field(None, ge=0, description="How many items may be wrong in any repeat.")
    basis: Literal["bound", "estimate"] = Field(
        "bound", description="What must meet the threshold: the whole interval, or only the estimate."
    )
    templates: Literal["mean", "worst"] = Field("mean", description="Judge the templates' mean, or each one.")
    blocking: bool = Field(True, description="Whether the rule decides the study, or only informs.")
    slice: (
        Annotated[dict[Text, str | int | bool], Field(min_length=1, max_length=1)] | Literal["*"] | None
    ) = Field(
        None, description='Judges one slice, as {COLUMN: VALUE}. With "*" for either, every value must hold.'
    )

    @property
    def whole_metric(self) -> str:
        """The metric without the @COLUMN=VALUE that it may end in."""
        name, _, suffix = self.metric.partition("@")
        return name if "=" in suffix else self.metric

    @property
    def sliced_by(self) -> tuple[str, str] | None:
        """The column and the value that the rule is about. Either may be "*"."""
        if self.slice is None:
            column, is_slice, value = self.metric.partition("@")[2].partition("=")
            return (column, value) if is_slice else None
        ((column, given),) = ({"*": "*"} if self.slice == "*" else self.slice).items()
        return column, str(given).lower() if isinstance(given, bool) else str(given)

    def covers(self, cell: tuple[str, str]) -> bool:
        """Whether the rule judges the slice that has this column and value."""
        column, value = self.sliced_by or (None, None)
        return column in ("*", cell[0]) and value in ("*", cell[1])

    @property
    def endpoint(self) -> str:
        return endpoint_of(self.metric)

    @property
    def is_bound(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    @model_validator(mode="after")
    def _promises_one_thing(self) -> Self:
        if self.is_bound + (self.flips is not None) + (self.max_failures is not None) != 1:
            raise ValueError("a rule needs one of: a bound (`at_least`, `at_most`), `flips`, `max_failures`")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("`at_least` is above `at_most`, so nothing can pass")
        if self.flips and not self.versus:
            raise ValueError("`flips` needs `versus`, the arm to compare with")
        if self.max_failures is not None and self.versus:
            raise ValueError("`max_failures` counts one arm's items, so it takes no `versus`")
        if self.slice and self.metric != self.whole_metric:
            raise ValueError("the slice is named twice: in `metric` and in `slice`")
        if self.versus is not None and self.versus == self.arm:
            raise ValueError("an arm compared with itself can never differ")
        return self


class Plan(Stored):
    """A preregistration."""

    format: Format = Field(1, description="The version of this file format.")
    title: Text = Field(description="The study's title.")
    question: Text = Field(description="What the study should answer.")
    expect: Text = Field(description="What you expect, before looking.")
    seed: Seed = Field(description="Decides the draw and sampling. With `witness`, a second signer sets it.")
    arms: dict[Name, Arm] = Field(min_length=1, description="The systems to evaluate, by name.")
    baseline: Name | None = Field(None, description="The arm that the others are compared with.")
    decoding: Decoding = Field(default_factory=Decoding, description="How text is generated.")
    endpoints: dict[Name, PlannedEndpoint] = Field(min_length=1, description="The endpoints to run.")
    correlations: dict[Name, Annotated[list[Text], Field(min_length=2, max_length=2)]] = Field(
        {}, description="Pairs of metrics to rank-correlate across arms, reported as correlation.NAME."
    )
    rules: list[Rule] = Field(min_length=1, description="What would count as a pass.")
    attempts: int = Field(
        1,
        ge=1,
        le=1000,
        description="How many runs are allowed. More attempts make each rule's interval wider.",
    )
    looks: int = Field(
        1, ge=1, le=MOST_LOOKS, description="The stages of a run. It stops once the verdict is decided."
    )
    repeats: int = Field(1, ge=1, le=1000, description="How often each item is asked.")
    confidence: float = Field(0.95, ge=0.5, le=0.9999, description="The level of every interval.")
    reasoning: Literal["strip", "keep"] = Field("strip", description="Whether reasoning is scored too.")
    standing: bool = Field(
        False, description="Makes it a standing gate: signed once, and run on each candidate."
    )

    @property
    def pending(self) -> set[str]:
        """The arms that `--bind` must name."""
        return {name for name, arm in self.arms.items() if arm.pending}

    @property
    def known_seed(self) -> int:
        """The seed, or 0 while it is left to a witness. Any seed draws about the same numbers of items."""
        return 0 if self.seed == "witness" else self.seed

    @property
    def standing_level(self) -> float | None:
        """A standing gate's own confidence. Its candidates' exact bounds spend their whole share at each end.

        So the first candidate, which has half of the budget, is judged as an ordinary study would be.
        """
        return self.confidence if self.standing else None

    def budget(self, candidate: int = 1) -> Budget:
        """The error budget of one attempt. In a standing gate, of an attempt on that candidate."""
        whole = Budget(self.confidence)
        return (whole.of_candidate(candidate) if self.standing else whole).divided(self.attempts)

    @property
    def schedule(self) -> list[Look]:
        return schedule(self.looks)

    @property
    def gate_confidence(self) -> float:
        """The level of a rule's interval on all the items. In a standing gate, for the first candidate."""
        return self.budget().part(self.schedule[-1].share).confidence
