"""An item's accepted answers, for the scorers that compare a reply with them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from govern.core.errors import GovernError
from govern.scorers.base import Scored
from govern.sources.item import Item
from govern.sources.roles import parsed_list

RIGHT, WRONG = Scored({"accuracy": 1.0}), Scored({"accuracy": 0.0})
UNREAD = Scored({"accuracy": 0.0}, unread=True)

_FINAL_LINE = re.compile(r"(?<!\S)#### ?(.+)\Z")  # How GSM8K and its descendants end a worked solution.


def accepted_answers(item: Item) -> list[str | bool]:
    """Each answer that is right. Raises ValueError where there is none."""
    answer = item.fields.get("answer")
    if type(answer) is str and (text := answer.strip()):
        return [text]
    if not (answers := [one for one in _flattened(answer, depth=0) if one != ""]):
        raise ValueError("its answer is blank")
    return answers


def final_line(answer: str) -> str | None:
    """What follows #### at the end of a worked solution."""
    return final[1].strip() if "####" in answer and (final := _FINAL_LINE.search(answer)) else None


def listed_in(cell: Any) -> list[str]:
    """The texts in a cell that spells a list of them, as a CSV file must."""
    if isinstance(cell, str) and cell.lstrip().startswith(("['", '["', "[ ", "[\n")):
        with suppress(ValueError):
            values = parsed_list("answer", cell)
            return values if all(isinstance(value, str) for value in values) else []
    return []


def check_no_lists_as_text(items: Sequence[Item], other_fix: str = "") -> None:
    if 2 * sum(bool(listed_in(item.fields.get("answer"))) for item in items) > len(items):
        raise GovernError(
            'its answers are texts that spell a list, such as ["a", "b"]',
            fix=f"If any one of a list is right, put the column in brackets: `answer: [COLUMN]`.{other_fix}",
        )


def labels_of(examples: Sequence[Item], score: Callable[[str, Item], Scored]) -> list[bool | None]:
    """Whether each calibration example's response is right, or None where that cannot be told."""
    labels: list[bool | None] = []
    for example in examples:
        accuracy = None
        if (response := example.fields["response"]) is not None:
            with suppress(ValueError):
                accuracy = score(str(response), example).scores["accuracy"]
        labels.append(None if accuracy is None else bool(accuracy))
    return labels


def _flattened(answer: Any, depth: int) -> Iterator[str | bool]:
    if isinstance(answer, list) and depth < 2:  # A list of columns, each of which may hold a list.
        for one in answer:
            yield from _flattened((depth == 0 and listed_in(one)) or one, depth + 1)
    elif isinstance(answer, str | int | float):
        yield answer if isinstance(answer, bool) else str(answer).strip()
    elif answer is not None:
        raise ValueError("its answer must be a text, a number, true or false, or a list of these")
