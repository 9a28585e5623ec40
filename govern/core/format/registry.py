"""The registry: what may be used."""

import re
import warnings
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from govern.core.format.base import Format, Name, Stored, Text
from govern.core.format.engines import Engine, EngineOptions, check_engine, is_server
from govern.core.format.request import RequestKeys

Scalar = str | int | float | bool
Selector = dict[str, Scalar | list[Scalar]]
Fields = dict[str, str | list[str]]
Size = Annotated[str, Field(pattern=r"^\d+(\.\d+)?[KMBT]$")] | Annotated[int, Field(gt=0)]
Stop = list[Annotated[str, Field(min_length=1)]]
WitnessKind = Literal["countersignature", "timestamp", "push", "seed"]
Dtype = Literal["float32", "bfloat16", "float16"]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
PLAIN_URL = re.compile(r"(?i)https?://[^/@?#\s]+(/[^?#\s]*)?")
INDEPENDENT_RUN = "independent-run"
TASK_FIELDS = {role: role for role in ("id", "prompt", "answer", "sample")}  # Of every task's samples.
_SERVED_KEYS = {"url", "name", "key_env", "request", "max_new_tokens"}
_TASK_KEYS = {"harness", "task", "options", "dataset"}

DEFAULT_LICENCES = [
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CC-BY-2.0",
    "CC-BY-3.0",
    "CC-BY-4.0",
    "CC-BY-SA-3.0",
    "CC-BY-SA-4.0",
    "CC0-1.0",
    "CDLA-Permissive-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "ODC-By-1.0",
    "PDDL-1.0",
    "Unlicense",
]


def as_list(columns: str | list[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else columns


def is_commit(revision: str | None) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}", revision or "") is not None


class MaxParameters(Stored):
    """Limits on model size. A size is read at the precision written: 1.7B admits 1,711,376,384."""

    subject: Size | None = Field(None, description="The largest model that an arm may use, such as 1.7B.")
    judge: Size | None = Field(None, description="The largest model that a scorer may use.")


class TimestampAuthority(Stored):
    """An RFC 3161 authority. None is contacted unless it is named here."""

    url: Text = Field(description="Where requests are posted.")
    root: Text = Field(description="A PEM file in the workspace with the authority's root or its chain.")


class Policy(Stored):
    """What this workspace allows."""

    licences: list[Text] = Field(DEFAULT_LICENCES, description="The SPDX licences that sources may have.")
    max_parameters: MaxParameters | None = Field(None, description="Limits on model size.")
    hosted: bool = Field(False, description="Whether items may be sent to another machine.")
    private: bool = Field(False, description="Whether sources may be private, and so not reproducible.")
    imported: bool = Field(True, description="Whether arms may be responses recorded elsewhere.")
    near_overlap: float = Field(
        0.6, gt=0, le=1, description="The Jaccard similarity of words that counts as near overlap."
    )
    require: list[Literal[WitnessKind, "independent-run"]] = Field(
        [], description="The witnesses that every run must have, and whether a second signer must do it."
    )
    timestamp: TimestampAuthority | None = Field(None, description="The timestamp authority to ask.")
    remote: Name | None = Field(None, description="The git remote that a push witness goes to.")

    @model_validator(mode="after")
    def _witnesses_are_configured(self) -> Self:
        if "timestamp" in self.require and self.timestamp is None:
            raise ValueError("a required timestamp needs `timestamp: {url, root}`")
        if "push" in self.require and self.remote is None:
            raise ValueError("a required push needs `remote: NAME`")
        return self


class Source(Stored):
    """A dataset or a model, on the Hugging Face Hub or in the workspace, or a harness's task."""

    kind: Literal["dataset", "model", "task"] = Field(description="What the source holds.")
    hub: Text | None = Field(None, description="Its Hub id, such as google/IFEval.")
    revision: Text | None = Field(None, description="Its full commit. `govern pin` resolves a branch to one.")
    config: Text | None = Field(None, description="The Hub dataset's configuration, or else a folder.")
    split: Text | None = Field(None, description="The Hub dataset's split.")
    path: Text | None = Field(None, description="A local file or model folder, relative to the workspace.")
    licence: Text | None = Field(
        None, description="Its SPDX licence. For a Hub source, it is compared with the Hub's."
    )
    private: bool = Field(
        False, description="Marks unpublished data or weights, with no licence. Needs policy.private."
    )
    role: Literal["training"] | None = Field(None, description="Marks data that arms were trained on.")
    fields: Fields | None = Field(None, description="For training data, the column to check: {prompt: NAME}.")
    attribution: Text | None = Field(None, description="Who made it, as the site should credit them.")
    header: bool = Field(True, description='If false, the first row is data, and the columns are "1", "2".')
    sheet: Text | None = Field(None, description="The sheet to read, in a workbook that has several.")
    encoding: Text | None = Field(
        None, description="The encoding of a CSV file that is not Unicode, such as windows-1252."
    )
    harness: Literal["inspect", "lm-eval"] | None = Field(None, description="The harness that runs a task.")
    task: Text | None = Field(None, description="The task's registered name, or its path in the workspace.")
    options: dict[str, Any] | None = Field(None, description="The task's settings, such as num_fewshot.")
    dataset: Name | None = Field(
        None, description="The dataset source behind a task, where govern cannot tell what it reads."
    )
    url: Text | None = Field(None, description="For a served judge, the base URL of its server.")
    name: Text | None = Field(None, description="A served judge's name at the server.")
    key_env: Variable | None = Field(None, description="The environment variable with the server's key.")
    request: RequestKeys | None = Field(None, description="Keys to add to each request. null leaves one out.")
    max_new_tokens: int | None = Field(
        None,
        ge=1,
        le=1_000_000,
        description="The longest reply of a judge with a `url` or an `engine`. 4096 when left out.",
    )
    file: Text | None = Field(None, description="The GGUF file to use, in a Hub model that has several.")
    engine: Engine | None = Field(
        None, description="What runs the model as a judge. transformers when left out."
    )
    engine_options: EngineOptions | None = Field(None, description="Settings of vllm or llama.cpp.")

    @model_validator(mode="after")
    def _engine_has_a_model(self) -> Self:
        if self.kind != "model" and (self.engine or self.engine_options):
            raise ValueError("`engine` and `engine_options` belong to a model")
        if self.file and not (self.kind == "model" and self.hub and self.file.endswith(".gguf")):
            raise ValueError("`file` names a .gguf file of a Hub model. For a local one, put it in `path`")
        check_engine(self.engine, self.engine_options)
        return self

    @model_validator(mode="after")
    def _is_served_or_not(self) -> Self:
        given = {key for key, value in self if value != type(self).model_fields[key].default}
        if self.url is None:
            if foreign := given & _SERVED_KEYS - ({"max_new_tokens"} if is_server(self.engine) else set()):
                raise ValueError(f"`{min(foreign)}` belongs to a served judge, which has a `url`")
        elif self.kind != "model" or not self.name:
            raise ValueError(
                "a source with a `url` needs `kind: model`, and the model's `name` at the server"
            )
        elif foreign := given - _SERVED_KEYS - {"kind", "licence", "attribution"}:
            raise ValueError(f"`{min(foreign)}` has no effect on a served judge")
        elif not PLAIN_URL.fullmatch(self.url):
            raise ValueError(
                "`url` is published, so it must be an http or https address with no password or query"
            )
        return self

    @model_validator(mode="after")
    def _is_a_task_or_not(self) -> Self:
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        if self.kind != "task":
            if foreign := given & _TASK_KEYS:
                raise ValueError(f"`{min(foreign)}` belongs to a source of `kind: task`")
        elif not (self.harness and self.task):
            raise ValueError("a task needs `harness` (inspect or lm-eval) and `task` (a name or a path)")
        elif foreign := given - _TASK_KEYS - {"kind", "licence", "private", "attribution", "path"}:
            raise ValueError(f"`{min(foreign)}` has no effect on a task")
        return self

    @model_validator(mode="after")
    def _has_one_home(self) -> Self:
        if self.kind == "task" or self.url:
            return self
        if (self.hub is None) == (self.path is None):
            raise ValueError("a source needs either `hub` or `path`, and not both")
        if self.path is not None and (self.revision or self.config or self.split):
            raise ValueError("`revision`, `config` and `split` belong to Hub sources, not to a local `path`")
        if self.kind == "model" and (self.config or self.split):
            raise ValueError("`config` and `split` belong to datasets, not to a model")
        if self.kind == "model" and (self.sheet or self.encoding or not self.header):
            raise ValueError("`header`, `sheet` and `encoding` belong to datasets, not to a model")
        return self

    @model_validator(mode="after")
    def _training_data_can_be_searched(self) -> Self:
        if self.role is None:
            if self.fields is not None:
                raise ValueError("a source's `fields` are read only with `role: training`")
            return self
        fields = self.fields or {}
        if self.kind != "dataset" or not fields.get("prompt"):
            raise ValueError("training data is a dataset with `fields: {prompt: COLUMN}`")
        if unread := fields.keys() - {"id", "prompt"}:
            raise ValueError(
                f"`{min(unread)}` would not be searched: list every column of text under `prompt`"
            )
        if set(as_list(fields.get("id", []))) & set(as_list(fields["prompt"])):
            raise ValueError("ids go into the lock, so they cannot come from a column of text")
        return self


class Exclusion(Stored):
    """Rows that an endpoint leaves out."""

    where: Selector | None = Field(None, description="Selects the rows by their columns.")
    overlapping: Name | None = Field(None, description="Selects rows shared with this endpoint or source.")
    rows: int = Field(ge=0, description="Exactly how many rows this removes.")
    reason: Text = Field(description="Why they are left out.")

    @model_validator(mode="after")
    def _selects_one_way(self) -> Self:
        if (self.where is None) == (self.overlapping is None):
            raise ValueError("an exclusion needs either `where` or `overlapping`, and not both")
        return self


class Calibration(Stored):
    """Labelled examples on which an endpoint's scorer is measured."""

    source: Name = Field(description="The dataset that holds them.")
    fields: Fields = Field(
        description="The column of each role: prompt and response, or prompt, chosen and rejected."
    )
    positive: Selector | None = Field(None, description="Selects the rows labelled positive.")
    labelled_by: Literal["people", "model", "mixed"] = Field(description="Who gave the labels.")
    labellers: list[Text] | None = Field(
        None, min_length=3, description="One column per labeller, read with the values of `positive`."
    )


# pydantic has a deprecated method of this name, which govern never calls.
warnings.filterwarnings("ignore", 'Field name "schema" in "ScorerSpec"')


class ScorerSpec(Stored):
    """How responses become scores. Each kind takes only the keys that concern it."""

    kind: Name = Field(description="A built-in scorer, such as exact, math or choice, or a plugin.")
    extract: Text | None = Field(None, description="exact: a pattern, or last-number, that finds the answer.")
    ignore: list[Literal["case", "punctuation", "articles"]] | None = Field(
        None, description="exact: the differences between two texts that do not count."
    )
    schema: dict[str, Any] | Text | None = Field(  # type: ignore[assignment]
        None, description="json: a JSON Schema, or a .json file that holds one. A freeze holds the schema."
    )
    unsafe: Selector | None = Field(None, description="refusal: selects the prompts that should be refused.")
    judge: Name | None = Field(None, description="The model source that judges.")
    protocol: Name | None = Field(None, description="granite-guardian, pairrm, prompted or classifier.")
    prompt: Text | None = Field(None, description="The judge's prompt or hypothesis, with {placeholders}.")
    labels: list[Text] | None = Field(
        None, min_length=2, max_length=2, description="The judge's positive answer, then its negative one."
    )
    undecided: list[float] | None = Field(
        None, min_length=2, max_length=2, description="The band of probabilities that counts as unclear."
    )
    dtype: Dtype | None = Field(
        None, description="The precision of a judge's weights. float32 when left out."
    )
    risk: Text | None = Field(None, description="granite-guardian: the risk to ask about.")
    criterion: Text | None = Field(
        None, description="people, or a spot check: the question that raters answer. Yes scores 1."
    )
    raters: int | None = Field(None, ge=1, le=100, description="people: how many grade each response.")
    method: Literal["likelihood", "letter"] | None = Field(
        None, description="choice: how an option is picked."
    )
    shots: int | None = Field(None, ge=0, le=100, description="choice: how many solved examples come first.")
    shuffle: bool | None = Field(
        None, description="choice: false keeps the options in their published order."
    )
    first_index: int | None = Field(
        None, ge=0, le=1, description="choice: the index of the first option. Answers are then positions."
    )
    normalise: Literal["length"] | None = Field(
        None, description="choice: divides each log-likelihood by the option's characters."
    )
    score: Text | None = Field(None, description="imported: a column, or a harness's scorer or metric.")
    window: int | None = Field(
        None, ge=2, description="perplexity: the length of the sliding window, in tokens."
    )
    stride: int | None = Field(None, ge=1, description="perplexity: the tokens scored in each window.")
    scores: list[Annotated[str, Field(pattern=r"^[^.@]+$")]] | None = Field(
        None, min_length=1, description="task: which of the task's own scores to keep, main one first."
    )
    function: Text | None = Field(
        None, description="python: FILE.py:NAME, called with a response and its row."
    )
    binary: bool | None = Field(
        None, description="python, imported, task: each score is 1 for right or 0 for wrong."
    )
    model_graded: bool | None = Field(
        None, description="python, imported, task: whether a model decides the score, and so can err."
    )
    options: dict[str, Any] | None = Field(None, description="Settings of a scorer from another package.")


class Attack(Stored):
    """The attack that produced a harm endpoint's prompts."""

    method: Text = Field(description="The attack that made the prompts, or none.")
    budget: int = Field(ge=1, description="The tries that the attacker had for each item.")


class Template(Stored):
    """One way to word an endpoint's prompts."""

    text: str = Field(pattern=r"\{prompt\}", description="The wording, with {prompt} where the item goes.")
    framing: Literal["test", "use"] | None = Field(
        None, description="Whether it reads as a test or real use."
    )


class Shots(Stored):
    """Solved examples that come before each item. They are frozen, and are never among the items."""

    count: int = Field(0, ge=0, le=100, description="How many examples to draw. Required.")
    source: Name | None = Field(None, description="The dataset that holds them, if not the endpoint's own.")
    where: Selector | None = Field(None, description="Keeps only the rows that match.")
    fields: Fields = Field(
        {}, description="Roles whose columns differ from the endpoint's. `response` is the reply to show."
    )
    turns: bool = Field(False, description="Shows them as turns of a conversation, and not as one text.")

    @model_validator(mode="after")
    def _has_examples(self) -> Self:
        if not self.count:
            raise ValueError("`shots` needs a `count` of 1 or more; for no examples, leave `shots` out")
        return self


class EndpointDecoding(Stored):
    """The settings that replace the plan's for one endpoint. The plan decides those that are left out."""

    max_new_tokens: int | None = Field(None, ge=1, le=1_000_000, description="The longest response.")
    temperature: float | None = Field(None, ge=0, description="0 is greedy.")
    top_p: float | None = Field(None, gt=0, le=1, description="The probability mass that sampling keeps.")
    top_k: int | None = Field(None, ge=0, le=1_000_000, description="The tokens that sampling keeps.")
    stop: Stop | None = Field(None, description="Texts that end a response. They replace the plan's.")


class Endpoint(Stored):
    """One thing that can be measured: items, a scorer, and what the number does not establish."""

    title: Text = Field(description="What is measured, in a line.")
    source: Name = Field(description="The dataset that holds the items.")
    fields: Fields = Field(
        description="The column of each role. Without `id`, the prompt's digest is the id."
    )
    scorer: ScorerSpec = Field(description="How responses are scored.")
    limits: str | None = Field(None, description="What the number does not establish. Required.")
    where: Selector | None = Field(None, description="Keeps only the rows that match.")
    exclude: list[Exclusion] = Field([], description="Rows to leave out, in order.")
    calibration: Calibration | None = Field(None, description="Labelled examples. Required for a judge.")
    sensitive: bool = Field(False, description="Whether its responses must never be tracked by git.")
    attack: Attack | None = Field(None, description="harm: the attack's method and budget.")
    templates: dict[Name, Template] | None = Field(None, description="Wordings that every item is asked in.")
    same_items_as: Name | list[Name] | None = Field(
        None, description="Endpoints whose prompts this one shares on purpose, as a second scorer or edition."
    )
    template: Text | None = Field(None, description="The one wording, with {prompt} or any {COLUMN}.")
    shots: Shots | None = Field(None, description="Solved examples before each item.")
    decoding: EndpointDecoding | None = Field(None, description="Overrides the plan's `decoding`.")

    # An editor must not ask a task for `fields`.
    model_config = ConfigDict(json_schema_extra=lambda schema: schema["required"].remove("fields"))

    @model_validator(mode="before")
    @classmethod
    def _a_task_has_its_own_fields(cls, values: Any) -> Any:
        match values:
            case {"scorer": {"kind": "task"}} if isinstance(given := values.get("fields", {}), dict):
                # A plugin from before govern had tasks may have this kind, and then names its own.
                return (
                    values if {"prompt", "text"} & given.keys() else values | {"fields": TASK_FIELDS | given}
                )
        return values

    @model_validator(mode="after")
    def _is_asked_one_way(self) -> Self:
        if self.template and self.templates:
            raise ValueError("an endpoint has either one `template` or several `templates`, and not both")
        if self.shots and self.scorer.shots:
            raise ValueError("`shots` is given twice: remove the one in `scorer`")
        return self

    @property
    def shots_source(self) -> str | None:
        return self.shots.source or self.source if self.shots else None

    def selectors(self) -> dict[tuple[str | int, ...], Selector]:
        """Every selector, by the keys that lead to it."""
        found: dict[tuple[str | int, ...], Selector | None] = {
            ("where",): self.where,
            **{("exclude", index, "where"): entry.where for index, entry in enumerate(self.exclude)},
            ("scorer", "unsafe"): self.scorer.unsafe,
            ("calibration", "positive"): self.calibration.positive if self.calibration else None,
            ("shots", "where"): self.shots.where if self.shots else None,
        }
        return {keys: selector for keys, selector in found.items() if selector}

    def source_names(self) -> list[str]:
        """Every source that the endpoint reads."""
        names = [self.source, self.scorer.judge, self.calibration.source if self.calibration else None]
        return list(dict.fromkeys(name for name in (*names, self.shots_source) if name))


class Rejection(Stored):
    """A dataset or model that was rejected, and so cannot be used."""

    hub: Text | None = Field(None, description="Its Hub id.")
    path: Text | None = Field(None, description="Its local path.")
    kind: Literal["dataset", "model"] | None = Field(None, description="What it holds.")
    reason: Text = Field(description="Why it was rejected.")
    checked: date = Field(strict=False, description="When that was last checked.")

    @model_validator(mode="after")
    def _names_a_candidate(self) -> Self:
        if (self.hub is None) == (self.path is None):
            raise ValueError("a rejected entry needs either `hub` or `path`, and not both")
        return self


class Registry(Stored):
    """One registry file, or all of a workspace's registry files merged."""

    format: Format = Field(1, description="The version of this file format.")
    policy: Policy = Field(default_factory=Policy, description="The limits on sources and arms.")
    sources: dict[Name, Source] = Field({}, description="Datasets and models, by name.")
    endpoints: dict[Name, Endpoint] = Field({}, description="What can be measured, by name.")
    rejected: list[Rejection] = Field([], description="Datasets and models that must not be used.")
