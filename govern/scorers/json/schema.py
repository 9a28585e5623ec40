"""A JSON Schema that is checked without the network, and whose patterns have a time limit."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator, SchemaError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from govern.scorers import patterns
from govern.support.wording import closest

_KEYWORDS = {*Draft202012Validator.VALIDATORS, *Draft7Validator.VALIDATORS}
_BESIDE_OTHERS = {"then", "else", "minContains", "maxContains", "exclusiveMinimum", "exclusiveMaximum"}
_NOTES = {
    *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$defs", "definitions"),
    *("$comment", "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "contentSchema", "propertyOrdering"),
}
_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\$", re.DOTALL)
_ASCII = {r"\d": "0-9", r"\w": "A-Za-z0-9_"}


class Schema:
    def __init__(self, schema: Any) -> None:
        """Raises ValueError for a schema that is invalid, or that would check less than it seems to."""
        if not isinstance(schema, dict):
            raise ValueError("it is not an object")
        is_named = isinstance(schema.get("$schema"), str)
        draft: Any = validators.validator_for(schema, default=None) if is_named else Draft202012Validator
        if draft is None:
            raise ValueError("its `$schema` is not a known draft")
        self._draft = draft
        try:
            self._check_form(schema)
            parts = list(self._parts(schema))
        except Unresolvable as error:
            raise ValueError(
                f"`$ref: {error.ref}` is not in it, and nothing is fetched; copy that part into `$defs`"
            ) from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        for part in parts:
            self._check_keywords(part)
            self._check_no_stray_property(part, parts)
        if schema.keys().isdisjoint(draft.VALIDATORS):
            raise ValueError("it checks nothing; begin it with `type`, or remove it to accept any JSON")
        self.has_formats = any("format" in part for part in parts)
        self._validator = draft(_exact(schema), registry=Registry())  # This registry can fetch nothing.

    def fits(self, value: Any) -> bool | None:
        """None where that cannot be told."""
        try:
            with _limited_patterns():
                return bool(self._validator.is_valid(_exact(value)))
        except (TimeoutError, RecursionError, ArithmeticError, ValueError, Unresolvable):
            return None

    def _check_form(self, schema: Any) -> None:
        try:
            self._draft.check_schema(schema, format_checker=None)
        except SchemaError as error:
            raise ValueError(f"at {error.json_path}, {error.message[:200]}") from None

    def _parts(self, schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The schema, and each schema that it holds or refers to."""
        specification = specification_with(self._draft.ID_OF(self._draft.META_SCHEMA))
        waiting = [(schema, Registry[Any]().resolver_with_root(specification.create_resource(schema)))]
        seen = set()
        while waiting:
            part, resolver = waiting.pop()
            if not isinstance(part, dict) or id(part) in seen:
                continue
            seen.add(id(part))
            if not all(isinstance(key, str) for key in (*part, *part.get("properties", ()))):
                raise ValueError("one of its keys is not a text; put it in quotes")
            yield part
            for inner in specification.subresources_of(part):
                if isinstance(inner, dict):
                    waiting.append((inner, resolver.in_subresource(specification.create_resource(inner))))
            for key in (key for key in ("$ref", "$dynamicRef") if key in part):
                found = resolver.lookup(str(part[key]))
                self._check_form(found.contents)
                waiting.append((found.contents, found.resolver))

    def _check_no_stray_property(self, part: dict[str, Any], parts: list[dict[str, Any]]) -> None:
        for key in sorted(part.keys() - _KEYWORDS - _BESIDE_OTHERS - _NOTES):
            is_schema = isinstance(part[key], dict) and isinstance(part[key].get("type"), str)
            if is_schema and not key.startswith("x-") and not any(part[key] is one for one in parts):
                raise ValueError(f"nothing checks `{key}`; move it under `properties`")

    def _check_keywords(self, part: dict[str, Any]) -> None:
        """A validator passes over a keyword that it does not know, so a typo would accept more."""
        for key in sorted(part.keys() - self._draft.VALIDATORS.keys() - _BESIDE_OTHERS - _NOTES):
            if key in _KEYWORDS:
                raise ValueError(f"its draft ignores `{key}`; name another draft in `$schema`")
            if not key.startswith("x-") and (meant := closest(key, _KEYWORDS)):
                raise ValueError(f"`{key}` is no keyword; write `{meant}`, or `x-{key}` for a note")
        for pattern in (*part.get("patternProperties", ()), *filter(None, [part.get("pattern")])):
            try:
                _compiled(str(pattern))
            except ValueError as error:
                raise ValueError(f"the pattern {pattern} is not usable ({error})") from None


def _exact(value: Any) -> Any:
    """With each number as it was written. In floating point, 19.99 is no multiple of 0.01."""
    if isinstance(value, dict):
        return {key: _exact(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_exact, value))
    if not isinstance(value, float) or not math.isfinite(value):
        return value
    number = Fraction(repr(value))
    return number.numerator if number.denominator == 1 else number


@cache
def _compiled(pattern: str) -> Any:
    """As in JavaScript, whose patterns JSON Schema uses: $ is the very end, and digits are ASCII."""

    def translated(part: re.Match[str]) -> str:
        if part[0].startswith("["):
            return re.sub(r"\\.", lambda escape: _ASCII.get(escape[0], escape[0]), part[0])
        if letters := _ASCII.get(part[0].lower()):
            return f"[{'^' * part[0].isupper()}{letters}]"
        return r"\Z" if part[0] == "$" else part[0]

    return patterns.compile_pattern(_PART.sub(translated, pattern))


@contextmanager
def _limited_patterns() -> Iterator[None]:
    """jsonschema has no setting for its pattern engine, and `re` can take for ever on a short reply."""
    engine = SimpleNamespace(search=lambda one, text: _compiled(one).search(text, timeout=patterns.SECONDS))
    modules = [
        vars(import_module(f"jsonschema.{name}")) for name in ("_keywords", "_legacy_keywords", "_utils")
    ]
    try:
        for module in modules:
            module["re"] = engine
        yield
    finally:
        for module in modules:
            module["re"] = re
