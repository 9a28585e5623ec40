"""Notes on a guess, for what the user could not see from the first item."""

from collections.abc import Sequence

from govern.core.format.registry import Endpoint, Fields, as_list
from govern.plan.add.places import answers_and_options, may_be_place
from govern.plan.add.table import ANSWER_NAMES, Table, parsed
from govern.plan.advice import BE_BRIEF, needs_bare_answer
from govern.support.wording import shortlist


def doubts(table: Table, endpoint: Endpoint, given: Fields, taken: Sequence[str]) -> list[str]:
    """What the first item cannot show about a guess. `taken` is every column that the endpoint reads."""
    fields = endpoint.fields
    notes, columns = [], as_list(fields.get("answer", []))
    if needs_bare_answer(endpoint):
        notes.append(
            "A reply is right only if it is the answer alone, and chat models reply in sentences. Unless the "
            f'prompts ask for that, give `govern new` the option --system "{BE_BRIEF}"'
        )
    if unused := table.unused(taken):
        notes.append(
            f"No model is shown the other columns, and no score depends on them: {shortlist(unused, 20)}."
        )
    if blank := [column for column in table.rows[0] if not table.cells(column)]:
        notes.append(
            f"No row has a value under {shortlist(blank, 20)}. A formula has none until it is calculated."
        )
    rival = (
        table.named(ANSWER_NAMES.removesuffix(" a"), taken, lambda cells: cells != table.cells(columns[0]))
        if columns
        else None
    )
    if rival and "answer" not in given:
        notes.append(
            f"The answer is taken from {columns[0]}. If it is in {rival}, add --field answer={rival}."
        )
    cells = [parsed(cell) for column in columns for cell in table.cells(column)]
    if several := next((cell for cell in cells if isinstance(cell, list) and len(cell) > 1), None):
        notes.append(
            f"A reply is right if it is any one element of the answer, as of {str(several)[:200]}. "
            "That is wrong for a list of options, or of parts that are all needed."
        )
    rows = answers_and_options(table, fields)
    if rows and all(one in options and _is_place(one, options) for one, options in rows):
        notes.append(
            "Each answer is both an option's text and a place. Unless `first_index` is set, it is read as "
            "the text. For places, add --set scorer.first_index=0, or 1 if they count from 1."
        )
    return notes


def _is_place(answer: str, options: list[str]) -> bool:
    return may_be_place(answer) and int(answer) <= len(options)
