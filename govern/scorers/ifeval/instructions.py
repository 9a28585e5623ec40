"""Reads an item's instructions. A missing argument is refused, where the reference scorer would draw one."""

import operator
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

from govern.scorers.ifeval.checks import CHECKS, Relation
from govern.scorers.ifeval.language import known_languages
from govern.sources.item import Item

_RELATIONS: dict[str, Relation] = {"less than": operator.lt, "at least": operator.ge}


def read_instructions(item: Item) -> list[Callable[[str], bool]]:
    """A check of a response for each instruction. Raises ValueError for one that cannot be checked."""
    kinds, arguments = item.fields.get("instructions"), item.fields.get("arguments")
    if not isinstance(kinds, list) or not kinds:
        raise ValueError('its instructions must be a list of types, such as ["punctuation:no_comma"]')
    if not isinstance(arguments, list) or len(arguments) != len(kinds):
        raise ValueError(f"its arguments must be a list with one mapping for each instruction ({len(kinds)})")
    return [_instruction(kind, given) for kind, given in zip(kinds, arguments, strict=True)]


def _instruction(kind: Any, given: Any) -> Callable[[str], bool]:
    if not isinstance(kind, str) or kind not in CHECKS:
        close = get_close_matches(str(kind)[:100], CHECKS, n=1)
        hint = f" (did you mean {close[0]}?)" if close else ""
        raise ValueError(f"{kind!r:.100} is not an IFEval instruction type{hint}")
    if not isinstance(given, Mapping | None):
        raise ValueError(f"the arguments of {kind} must be a mapping")
    # The Hub's copy gives every instruction every argument, with nulls for those that do not apply.
    given = {name: value for name, value in (given or {}).items() if value is not None}
    wanted = [name for name in CHECKS[kind].__annotations__ if name not in ("text", "return")]
    if foreign := sorted(given.keys() - wanted):
        raise ValueError(f"{kind} takes no argument {foreign[0]!r:.100}")
    arguments = {name: _argument(kind, name, given.get(name)) for name in wanted}
    if arguments.get("nth_paragraph", 0) > arguments.get("num_paragraphs", 0):
        raise ValueError(f"{kind} has an `nth_paragraph` above its `num_paragraphs`, so nothing can pass")
    return partial(CHECKS[kind], **arguments)


def _argument(kind: str, name: str, value: Any) -> Any:
    read, expected = _READERS[name]
    if (argument := read(value)) is None:
        raise ValueError(f"{kind} needs `{name}`: {expected}")
    return argument


def _count(value: Any, least: int = 0) -> int | None:
    # A column with nulls in it often comes back as floats.
    whole = type(value) is int or (type(value) is float and value.is_integer())
    return int(value) if whole and value >= least else None


def _text(value: Any) -> str | None:
    return value.replace("\r\n", "\n").strip() or None if isinstance(value, str) else None


def _texts(value: Any) -> list[str | None] | None:
    texts = list(map(_text, value)) if isinstance(value, list) else []
    return texts if texts and all(texts) else None


def _character(value: Any) -> str | None:
    text = _text(value)
    return text if text and len(text) == 1 else None


def _relation(value: Any) -> Relation | None:
    return _RELATIONS.get(_text(value) or "")


def _language(value: Any) -> str | None:
    code = _text(value)
    return code if code in known_languages() else None


_KINDS_OF_ARGUMENT: list[tuple[Callable[[Any], Any], str, str]] = [
    (_count, "a whole number", "frequency let_frequency capital_frequency num_words num_sentences"),
    (_count, "a whole number", "num_bullets num_highlights num_placeholders num_sections"),
    (partial(_count, least=1), "a whole number from 1", "num_paragraphs nth_paragraph"),
    (_text, "a text", "keyword first_word end_phrase postscript_marker prompt_to_repeat section_spliter"),
    (_texts, "a list of words", "keywords forbidden_words"),
    (_character, "one character", "letter"),
    (_relation, '"less than" or "at least"', "relation let_relation capital_relation"),
    (_language, "a language code that langdetect knows, such as de", "language"),
]
_READERS = {name: (read, expected) for read, expected, names in _KINDS_OF_ARGUMENT for name in names.split()}
