"""What `add` means to write, and the user's corrections to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from govern.checks.rules import schema
from govern.checks.scope import Scope
from govern.core.errors import GovernError
from govern.core.format.base import Model
from govern.core.format.registry import Endpoint, Registry
from govern.scorers.base import Scorer
from govern.workspace.contents import Contents
from govern.workspace.mistakes import mistakes_in
from govern.workspace.tree import WorkingTree
from govern.workspace.yaml_file import parse

M = TypeVar("M", bound=Model)
Entry = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """What the user has said, which replaces any guess."""

    name: str | None = None
    source: Entry = field(default_factory=dict)  # Keys of a file's source.
    fields: Mapping[str, str | list[str]] = field(default_factory=dict)  # An empty list removes a role.
    scorer: str | None = None
    settings: Entry = field(default_factory=dict)  # Keys of the endpoint, by dotted path. None removes one.
    replace: bool = False
    dry_run: bool = False


@dataclass
class Proposal:
    """One endpoint, and the sources that it reads."""

    name: str
    sources: dict[str, Entry]
    endpoint: Entry
    notes: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)  # What the user must do before `pin`.
    shares_items_with: list[str] = field(default_factory=list)  # Hub ids.
    first_item: str = ""


def corrected(endpoint: Entry, options: Options) -> Entry:
    if options.scorer not in (None, endpoint["scorer"]["kind"]):
        endpoint = endpoint | {"scorer": {"kind": options.scorer}}
    fields = {**endpoint["fields"], **options.fields}
    endpoint = endpoint | {"fields": {role: columns for role, columns in fields.items() if columns}}
    for path, value in options.settings.items():
        endpoint = _with(endpoint, path.split("."), value)
    return endpoint


def _with(entry: Any, keys: list[str], value: Any) -> Entry:
    entry = dict(entry) if isinstance(entry, dict) else {}
    key, *rest = keys
    # Below a selector, the rest is one column's name or path.
    rest = [".".join(rest)] if rest and key in ("where", "unsafe", "positive") else rest
    entry[key] = _with(entry.get(key), rest, value) if rest else value
    return {key: value for key, value in entry.items() if value is not None}


def checked(model: type[M], entry: Entry) -> M:
    try:
        return model.model_validate(entry)
    except ValidationError as error:
        mistake = mistakes_in(error, model, entry)[0]
        raise GovernError(f"nothing was added: {mistake.message}", fix=mistake.fix) from None


def usable_scorer(root: Path, endpoint: Endpoint) -> Scorer:
    """The endpoint's scorer, if the validator finds nothing wrong with its roles and settings."""
    scope = Scope(root, Contents(WorkingTree(root), Registry(endpoints={"added": endpoint})))
    if problem := next((one for one in schema.check(scope) if one.severity == "error"), None):
        how = (
            "A role is set with --field ROLE=COLUMN, and a key as in --set scorer.KEY=VALUE. null removes it."
        )
        raise GovernError(f"nothing was added: {problem.message}", fix=f"{problem.fix} {how}".strip())
    return scope.scorers["added"]


def setting(key: str, text: str) -> Any:
    """The value of `--set KEY=TEXT`. A sentence is taken as it is, though it may hold a colon or braces."""
    if key in ("title", "limits", "template", "scorer.prompt", "scorer.extract") and text != "null":
        return text
    if text.startswith("*"):  # A glob, which YAML would take for an alias.
        return text
    document = parse(f"value: {text}".encode(), f"--set {key}")
    for flaw in document.flaws:
        raise GovernError(f"--set {key}: {flaw.message}", fix=flaw.fix)
    return document.data["value"]
