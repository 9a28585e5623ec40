"""What each key of a signed plan is called in a sentence, and whether its value may be published."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# text: it may be a prompt, so only its digest is shown. form: a structure, of which only a digest is shown.
Shown = Literal["plain", "quoted", "text", "form", "digest", "percent", "items"]


@dataclass(frozen=True)
class Key:
    noun: str = ""  # With {} for the name of an entry. Empty for a key that only groups others.
    shown: Shown = "plain"
    keys: Mapping[str, "Key"] = field(default_factory=dict)  # "*" stands for any name or position.


def _group(noun: str = "", /, **keys: "str | Key") -> Key:
    return Key(noun, keys={name: Key(one) if isinstance(one, str) else one for name, one in keys.items()})


def _each(entry: Key) -> Key:
    return Key(keys={"*": entry})


def _selector(noun: str) -> Key:
    return Key(noun, keys={"*": Key("the value wanted in the column {}", "quoted")})


_FIELDS = _each(Key("the column that gives the {}"))
_FILES = _each(Key("the file {}", "digest"))
_OPTIONS = _each(Key("the option {}", "text"))
_SERVED: dict[str, str | Key] = {
    "url": "the server's address",
    "name": "the model's name",
    "key_env": "the variable that holds the server's key",
    "request": _each(Key("the request setting {}")),
    "engine": "the program that runs the model",
    "engine_options": _group(
        context_length="the context length",
        cache_dtype="the precision of the cache",
        tensor_parallel="the number of GPUs for each layer",
        pipeline_parallel="the number of stages of layers",
        gpu_memory=Key("the share of GPU memory", "percent"),
        batch_invariant="the guard against batches changing a reply",
        tool_parser="the reader of tool calls",
        reasoning_parser="the reader of reasoning",
        gpu_layers="the number of layers on the GPU",
        threads="the number of threads",
    ),
}
_DECODING = _group(
    max_new_tokens="the token limit",
    temperature="the temperature",
    top_p="the sampling limit top-p",
    top_k="the sampling limit top-k",
    stop=Key("the list of texts that end a response", "text"),
)
_ARM = _group(
    "the arm {}",
    model="the model",
    pending=Key("the description of the model to come", "quoted"),
    recorded="the file of recorded responses",
    trivial="the kind of stand-in",
    python="the function",
    runner="the runner",
    dtype="the precision",
    system=Key("the system prompt", "text"),
    chat_template=Key("the chat template", "text"),
    template_options=_each(Key("the chat template's option {}", "text")),
    adapter="the adapter",
    quantize="the quantization",
    scaffold=Key("the agent scaffold", "quoted"),
    text=Key("the constant answer", "text"),
    options=_OPTIONS,
    reuse="the reuse of earlier runs' scores",
    **_SERVED,
)
_PLANNED = _group(
    "the endpoint {}",
    items="the number of items",
    stratify="the column that balances the draw",
    calibration=_group(
        "the judge",
        items="the number of labelled examples",
        floors=_each(Key("the {} floor")),
    ),
    spot_check="the size of the spot check",
    ratings="the rating of the arms against each other",
    contamination=_group(
        "the contamination test", shards="the number of parts", shuffles="the number of shuffles"
    ),
    substitution=_group(
        "the substitution test", reference="the reference arm", samples="the number of samples"
    ),
    slices="the list of columns for slices",
)
_PLAN = _group(
    format="the version of the plan's format",
    title=Key("the title", "quoted"),
    question=Key("the question", "quoted"),
    expect=Key("what the team expected", "quoted"),
    seed="the seed",
    arms=_each(_ARM),
    baseline="the baseline",
    decoding=_DECODING,
    endpoints=_each(_PLANNED),
    correlations=_each(Key("the pair of figures in the correlation {}")),
    rules=Key("the rules"),  # These have sentences of their own.
    attempts="the number of attempts allowed",
    looks="the number of looks",
    repeats="the number of times that each item is asked",
    confidence=Key("the confidence level", "percent"),
    reasoning="the treatment of a model's reasoning",
    standing="the plan's use as a standing gate",
)
_SCORER = _group(
    "the scorer",
    kind="the kind",
    extract=Key("the pattern that finds the answer", "quoted"),
    ignore="the list of ignored differences",
    schema=Key("the required form of answer", "form"),
    unsafe=_selector("the choice of harmful prompts"),
    judge="the judge",
    protocol="the way of asking the judge",
    prompt=Key("the judge's prompt", "text"),
    labels=Key("the judge's pair of answers", "quoted"),
    undecided="the band that counts as unclear",
    dtype="the judge's precision",
    risk=Key("the risk asked about", "quoted"),
    criterion=Key("the raters' question", "quoted"),
    raters="the number of raters",
    method="the way of picking an option",
    shots="the number of solved examples",
    shuffle="the shuffling of options",
    first_index="the number of the first option",
    normalise="the correction for an option's size",
    score="the imported score",
    window="the window of tokens",
    stride="the step between windows",
    scores="the list of kept scores",
    function="the function",
    binary="the reading of each score as right or wrong",
    model_graded="the statement that a model grades",
    options=_OPTIONS,
)
_ENDPOINT = _group(
    "the endpoint {}",
    title=Key("the title", "quoted"),
    source="the source",
    fields=_FIELDS,
    scorer=_SCORER,
    limits=Key("the note on limits", "quoted"),
    where=_selector("the choice of rows"),
    exclude=_each(
        _group(
            "exclusion {}",
            where=_selector("the choice of rows"),
            overlapping="the overlapping data",
            rows="the number of rows left out",
            reason=Key("the reason", "quoted"),
        )
    ),
    calibration=_group(
        "the labelled examples",
        source="the source",
        fields=_FIELDS,
        positive=_selector("the choice of positives"),
        labelled_by="the kind of labeller",
        labellers="the list of labellers' columns",
    ),
    sensitive="the mark for sensitive responses",
    attack=_group("the attack", method=Key("the method", "quoted"), budget="the number of tries"),
    templates=_each(_group("the template {}", text=Key("the wording", "text"), framing="the framing")),
    same_items_as="the list of endpoints that share the items",
    template=Key("the template", "text"),
    shots=_group(
        "the solved examples",
        count="the number",
        source="the source",
        where=_selector("the choice of rows"),
        fields=_FIELDS,
        turns="the layout as a conversation",
    ),
    decoding=_DECODING,
)
_SOURCE = _group(
    "the source {}",
    kind="the kind",
    hub="the name on the Hub",
    revision="the revision",
    config="the configuration",
    split="the split",
    path="the location",
    licence="the licence",
    private="the mark for private data",
    role="the role",
    fields=_FIELDS,
    attribution=Key("the credit", "quoted"),
    header="the reading of the first row as a header",
    sheet="the sheet",
    encoding="the text encoding",
    harness="the harness",
    task="the task",
    options=_OPTIONS,
    dataset="the underlying data",
    max_new_tokens="the token limit",
    file="the model file",
    **_SERVED,
)
_OBSERVED: dict[str, str | Key] = {
    "gating": "the observed access",
    "hub": "the observed name on the Hub",
    "revision": "the observed revision",
    "licences": "the observed list of licences",
}
_FACTS = _group(
    "the source {}",
    entry=Key("the registry entry", "digest"),
    observed="the day of observation",
    files=_FILES,
    rows="the number of rows",
    parameters="the number of parameters",
    architecture="the architecture",
    base_model="the base model",
    remote_code="the need to run the model's own code",
    task=_group(
        "the task",
        harness="the harness",
        files=_FILES,
        installed_files=Key("the installed code", "digest"),
        settings=Key("the set of settings", "digest"),
        datasets=_each(_group("data set {}", name="the name", **_OBSERVED)),
        scores="the list of scores",
        unusable_scores=_each(Key("the reason not to use the score {}", "quoted")),
        lower_is_better="the list of scores in which lower is better",
        with_other_model="the list of scores that need another model",
        needs_likelihoods="the use of likelihoods",
        plain_text="the use of plain text",
        decoding=_DECODING,
        notes=Key("the list of notes", "quoted"),
        leaked="the list of items among their own examples",
    ),
    **_OBSERVED,
)
_CODE: dict[str, str | Key] = {
    "version": "the version",
    "package": "the package",
    "digest": Key("the code", "digest"),
    "library": "the library",
    "files": _FILES,
}
DECLARATION = _group(
    plan=_PLAN,
    endpoints=_each(_ENDPOINT),
    sources=_each(_SOURCE),
    lock=_each(_FACTS),
    policy=_group(
        "the policy",
        licences="the list of allowed licences",
        max_parameters=_group(subject="the largest model", judge="the largest judge"),
        hosted="the permission to send items to a provider",
        private="the permission to use private sources",
        imported="the permission to import responses",
        near_overlap="the threshold for near overlap",
        require="the list of required witnesses",
        timestamp=_group("the timestamp authority", url="the address", root="the certificate file"),
        remote="the server for pushes",
    ),
    timestamp_root=Key("the timestamp authority's certificate", "digest"),
    signers="the list of signers' keys",
    message_handling="the version of the rules for reading replies",
    tasks=_each(
        _group(
            "the endpoint {}",
            scorer=_group("the scorer", **_CODE),
            items=Key("the test items", "items"),
            calibration=Key("the labelled examples", "items"),
            examples=Key("the solved examples", "items"),
        )
    ),
    same_items="the list of endpoints that share items",
    runners=_each(_group("the program behind the arm {}", **_CODE)),
)
