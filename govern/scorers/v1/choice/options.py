"""Reads an item's options, and which of them are right, from the layouts that datasets use."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from govern.sources.item import Item


def read_options(item: Item) -> dict[str, bool]:
    """Each distinct option, and whether it is right. Raises ValueError where that is in doubt."""
    choices, answer = item.fields.get("choices"), item.fields.get("answer")
    values, labels = _columns(choices)
    texts = [_option_text(value) for value in values]
    if labels is not None and all(type(label) in (int, float, bool) and label in (0, 1) for label in labels):
        right = {place for place, label in enumerate(labels) if label}
        if answer not in (None, choices, *(values[place] for place in right)):
            raise ValueError("its answer is not the text of an option that its choices mark as right")
    else:
        right = {_place(answer, values, labels)}
    right_texts = {texts[place] for place in right}
    # A blank is a column that this question does not use.
    options = {text: text in right_texts for text in texts if text}
    if set(options.values()) != {True, False}:
        raise ValueError("its choices need a right option and a different, wrong one, neither of them blank")
    return options


def _columns(choices: Any) -> tuple[list[Any], list[Any] | None]:
    """The options, and the marks or names that come with them."""
    if isinstance(choices, list):
        return choices, None
    if not isinstance(choices, Mapping):
        raise ValueError("its choices must be a list of options, or a mapping from each option to 1 or 0")
    for texts, labels in (("choices", "labels"), ("text", "label")):
        if isinstance(choices.get(texts), list) and isinstance(choices.get(labels), list):
            if len(choices[texts]) != len(choices[labels]):
                raise ValueError(f"its choices must have one of `{labels}` for each of `{texts}`")
            return choices[texts], choices[labels]
    # Parquet gives every row every key, with nulls.
    given = {key: value for key, value in choices.items() if value is not None}
    if all(not isinstance(value, str) and value in (0, 1) for value in given.values()):
        return list(given), list(given.values())
    return list(given.values()), list(given)


def _option_text(value: Any) -> str:
    if isinstance(value, list | Mapping):
        raise ValueError("each of its choices must be one text or one number")
    return "" if value is None else str(value).strip()


def _place(answer: Any, values: Sequence[Any], names: Sequence[Any] | None) -> int:
    """Which option the answer means: by its text, by its name or letter, or by its index from 0."""
    if answer is None or isinstance(answer, list | Mapping):
        raise ValueError("its answer must be the right option's text, its letter or its index from 0")
    texts, written = [_option_text(value) for value in values], str(answer).strip()
    known = [str(name) for name in names] if names is not None else list(ascii_uppercase[: len(texts)])
    if written in known and names is not None:
        return known.index(written)
    places = {known.index(written)} if written in known else set()
    if answer in values or (isinstance(answer, str) and written in texts):
        places.add(values.index(answer) if answer in values else texts.index(written))
    # Among options that are numbers, the text "2" is an option and never an index.
    numeric = isinstance(answer, str) and any(re.fullmatch(r"-?[\d.,]+", text) for text in texts)
    index = re.fullmatch(r"([0-9]{1,4})(?:\.0)?", written)
    if index and names is None and not numeric and int(index[1]) < len(texts):
        places.add(int(index[1]))
    if not places:
        raise ValueError("its answer is not the text, the letter or the index from 0 of any of its choices")
    if len({texts[place] for place in places}) > 1:
        raise ValueError("its answer is one option's text and another's position: mark each option 1 or 0")
    return places.pop()
