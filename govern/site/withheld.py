"""Keeps prompt text, private paths and credentials out of the pages and the listing."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from govern.core.digests import digest_text
from govern.core.format.lock import SourceFacts, TaskFacts
from govern.core.format.registry import Endpoint, Selector, Source
from govern.report.outside_paths import is_outside, last_part
from govern.sources.roles import NAME_ROLES, columns_of
from govern.sources.template import template_columns

WITHHELD = "withheld"  # In the place of a path or an address.

_TEXTS = {"system", "text", "prompt", "chat_template"}
_OPTIONS = {"options", "template_options"}
_SELECTORS = {"where", "unsafe", "positive"}
_WORD = re.compile(r"(?!/)[\w*./:-]{0,40}", re.ASCII)
_LABEL = re.compile(r"[^\n?!？！。؟]{0,48}")
_MOST_WORDS = 6  # In a label.
_LONGEST_NAME = 80
_PASSWORD_OR_QUERY = re.compile(r"(?<=//)[^/]*@|[?#].*")
_DIGEST = re.compile(r"\[text with SHA-256 [0-9a-f]{12}\]")


def withheld(value: Any, path: Sequence[str | int] = (), endpoint: Endpoint | None = None) -> Any:
    """The JSON value at `path` of a declaration, with a digest for each text that could be a prompt.

    Only `endpoint` tells a column of labels from one of item text. Without it, a label must be a plain word.
    """
    if isinstance(value, dict):
        return {key: withheld(inner, [*path, key], endpoint) for key, inner in value.items()}
    if isinstance(value, list):
        return [withheld(inner, [*path, index], endpoint) for index, inner in enumerate(value)]
    if not isinstance(value, str) or not path or _DIGEST.fullmatch(value):
        return value
    if _could_be_a_prompt(value, path, endpoint):
        return f"[text with SHA-256 {digest_text(value)[:12]}]"
    is_private = path[-1] == "path" or (path[-1] in ("task", "function", "root") and is_outside(value))
    return WITHHELD if is_private else value


def public_name(name: str) -> str:
    """A server may name a model by its path or address, of which only the end is shown."""
    name = last_part(name) if is_outside(name) else name
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"


def public_address(address: str | None) -> str | None:
    """A Hub id may have been pasted as an address, with a token in it."""
    return address and (_PASSWORD_OR_QUERY.sub("", address).strip() or WITHHELD)


def public_source(source: Source) -> Source:
    """The entry without a private path, typed text, or anything of a server's address but its host."""
    changes = {
        key: WITHHELD
        for key in ("path", "task")
        if (place := getattr(source, key)) and _is_private(source, place)
    }
    if source.url:
        changes["url"] = "/".join(source.url.split("/")[:3])
    if source.name and is_outside(source.name):
        changes["name"] = last_part(source.name)
    texts = withheld({key: value for key in ("options", "request") if (value := getattr(source, key))})
    return source.model_copy(update=changes | texts | {"hub": public_address(source.hub), "key_env": None})


def public_facts(facts: SourceFacts, source: Source) -> SourceFacts:
    """Only what a page can show. A private file keeps its digest and its kind, and loses its name."""
    files, task = facts.files, facts.task
    if source.path == WITHHELD:
        files = {
            f"{number}{posixpath.splitext(name)[1]}": digest
            for number, (name, digest) in enumerate(files.items(), 1)
        }
    if task:
        own = {} if source.task == WITHHELD or source.private else task.files
        task = TaskFacts(harness=task.harness, files=own, datasets=task.datasets)
    # An adapter's `base_model` is often a folder on the machine that trained it.
    return facts.model_copy(update={"files": files, "task": task, "base_model": None})


def pairs_words(pairs: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in pairs.items()
    )


def settings_words(settings: dict[str, Any], endpoint: Endpoint | None = None) -> str:
    return pairs_words(withheld(settings, (), endpoint))


def selector_words(selector: Selector, endpoint: Endpoint) -> str:
    """Such as: subject is “law” or “Expert advice”, and year is 2024."""

    def shown(value: Any) -> str:
        if not isinstance(value, str):
            return json.dumps(value)
        return value if _DIGEST.fullmatch(value) else f"“{value}”"

    return ", and ".join(
        f"{column} is {' or '.join(map(shown, wanted if isinstance(wanted, list) else [wanted]))}"
        for column, wanted in withheld(selector, ["where"], endpoint).items()
    )


def _is_private(source: Source, place: str) -> bool:
    return source.private or is_outside(place)


def _could_be_a_prompt(value: str, path: Sequence[str | int], endpoint: Endpoint | None) -> bool:
    if _OPTIONS.intersection(path):
        return True
    if endpoint and _SELECTORS.intersection(path):
        column = next(key for key in reversed(path) if isinstance(key, str))
        is_label = _LABEL.fullmatch(value) and len(value.split()) <= _MOST_WORDS and not is_outside(value)
        return not is_label or _holds_item_text(column, endpoint)
    if {*_SELECTORS, "request"}.intersection(path) and not _WORD.fullmatch(value):
        return True
    names_a_column = "fields" in path[-2:] and not {"arms", "templates"}.intersection(path)
    return path[-1] in _TEXTS and not names_a_column


def _holds_item_text(column: str, endpoint: Endpoint) -> bool:
    """A dotted path reaches into a cell, so a part of such a column counts, and so does the whole."""
    texts = {*_TEXTS, *template_columns(endpoint)}
    for fields in (user.fields for user in (endpoint, endpoint.calibration, endpoint.shots) if user):
        roles = {role: names for role, names in fields.items() if role not in {"id", *NAME_ROLES}}
        texts.update(columns_of(roles))
    return any(f"{column}.".startswith(f"{text}.") or text.startswith(f"{column}.") for text in texts)
