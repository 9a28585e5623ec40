"""pydantic's errors, reworded for the person who wrote the YAML."""

import json
import types
from collections.abc import Collection
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from govern.support.wording import closest, did_you_mean, shortlist
from govern.workspace.yaml_file import KeyPath

_TYPES = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
}
_PATTERNS = {
    r"\S": "text that is not blank",
    "A-Za-z0-9._-": "a name of up to 100 letters, digits, dots, hyphens and underscores",
    "KMBT": "a size such as 1.7B or 360M",
    "prompt": "text with {prompt} in it",
    "A-Za-z_": "the name of an environment variable, never the key itself",
}


class Mistake(NamedTuple):
    path: KeyPath
    message: str
    why: str
    fix: str
    at_key: bool = False


def mistakes_in(error: ValidationError, model: type[BaseModel], data: Any) -> list[Mistake]:
    """One mistake for each place in `data`, however many errors pydantic gave for it."""
    by_place: dict[KeyPath, list[Any]] = {}
    for detail in error.errors(include_url=False):
        by_place.setdefault(_place(detail, data), []).append(detail)
    mistakes, respelt = [], set()
    for path, details in by_place.items():
        if details[0]["type"] == "extra_forbidden":
            keys = _keys(model, path[:-1])
            respelt.add((*path[:-1], closest(str(path[-1]), keys)))
            mistakes.append(_unknown_key(path, keys))
    for path, details in by_place.items():
        # Where a value could be one of several types, each type that it is not has given an error too.
        is_vague = details[0]["type"] in _TYPES and any(
            len(other) > len(path) and other[: len(path)] == path for other in by_place
        )
        if details[0]["type"] != "extra_forbidden" and path not in respelt and not is_vague:
            mistakes.append(_wrong_value(path, details, model))
    return mistakes


def _place(detail: Any, data: Any) -> KeyPath:
    """The error's location without the names of union members, which pydantic puts among the keys."""
    path = []
    for step in detail["loc"]:
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int)):
            data = data[step]
            path.append(step)
    return (*path, detail["loc"][-1]) if detail["type"] == "missing" else tuple(path)


def _unknown_key(path: KeyPath, keys: Collection[str]) -> Mistake:
    key = str(path[-1])
    guess = closest(key, keys)
    return Mistake(
        path,
        f"unknown key `{key}`{did_you_mean(key, keys)}",
        "govern would not act on it, so the file would promise something that nothing checks.",
        f"Write `{guess}`."
        if guess
        else f"Remove it, or check its indentation. Known here: {shortlist(keys, 20)}.",
        at_key=True,
    )


def _wrong_value(path: KeyPath, details: list[Any], model: type[BaseModel]) -> Mistake:
    kind, value = details[0]["type"], details[0]["input"]
    key = next((step for step in reversed(path) if isinstance(step, str)), "the file")
    subject = "the file" if not path else f"`{key}`" if path[-1] == key else f"each item of `{key}`"
    why = _description(model, path)
    if kind == "missing":
        return Mistake(path, f"`{key}` is missing", why, f"Add `{key}`.")
    if kind == "value_error":
        return Mistake(path, str(details[0]["ctx"]["error"]), why, "Change the entry's keys to match.")
    wanted = " or ".join(dict.fromkeys(map(_wanted, details)))
    is_key = details[0]["loc"][-1:] == ("[key]",)
    choices = [
        word for detail in details for word in detail.get("ctx", {}).get("expected", "").split("'")[1::2]
    ]
    message = f"{'this key' if is_key else subject} must be {wanted}"
    if key != "key_env":  # It may be the secret itself.
        message += f", not {_shown(value)}"
    if isinstance(value, str):
        message += did_you_mean(value, choices)
    return Mistake(path, message, why, _fix(kind, value, wanted), at_key=is_key)


def _fix(kind: str, value: Any, wanted: str) -> str:
    if kind == "string_type" and isinstance(value, int | float):
        return "Put it in quotes, or YAML does not read it as text."
    if kind in ("int_type", "float_type") and isinstance(value, str) and value[:1] in "+-0123456789":
        return "Write the bare number, without quotes, units or separators: 0.7 for 70%, 1000 for 1,000."
    return f"Write {wanted}."


def _wanted(detail: Any) -> str:
    kind, context = detail["type"], detail.get("ctx", {})
    if kind == "string_pattern_mismatch":
        return next((words for sign, words in _PATTERNS.items() if sign in context["pattern"]), "well formed")
    if kind == "string_too_short" and context["min_length"] == 1:
        return "a text that is not empty"
    if kind in ("too_short", "too_long"):
        bound = (
            f"at least {context['min_length']}" if kind == "too_short" else f"at most {context['max_length']}"
        )
        return f"{bound} long"
    if kind.startswith("date_"):
        return "a date such as 2026-08-08"
    return _TYPES.get(kind) or str(detail["msg"]).removeprefix("Input should be ").replace("'", "`")


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"a {'list' if isinstance(value, list) else 'mapping'} of {len(value)}"
    return "empty" if value is None else json.dumps(value, ensure_ascii=False)[:60]


def _keys(model: type[BaseModel], path: KeyPath) -> Collection[str]:
    return getattr(_annotation(model, path), "model_fields", {}).keys()


def _description(model: type[BaseModel], path: KeyPath) -> str:
    """What the nearest documented key on the path is for."""
    for length in range(len(path), 0, -1):
        if known := getattr(_annotation(model, path[: length - 1]), "model_fields", {}).get(path[length - 1]):
            return f"`{path[length - 1]}`: {known.description}"
    return model.__doc__ or ""


def _annotation(annotation: Any, path: KeyPath) -> Any:
    for step in path:
        if fields := getattr(annotation, "model_fields", None):
            annotation = fields[step].annotation if step in fields else None
        else:
            annotation = (get_args(annotation) or (None,))[-1]  # The items of a list or a mapping.
        while get_origin(annotation) in (Annotated, Union, types.UnionType):
            annotation = get_args(annotation)[0]
    return annotation
