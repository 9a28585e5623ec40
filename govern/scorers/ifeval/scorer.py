"""Turns the verdicts on a prompt's instructions into IFEval's four metrics."""

from collections.abc import Sequence
from typing import NamedTuple

from govern.scorers.base import Case, Scored
from govern.scorers.blank import is_blank
from govern.scorers.built_in import BuiltInScorer
from govern.scorers.ifeval.instructions import read_instructions
from govern.scorers.ifeval.language import SEED
from govern.sources.item import Item


class Verdicts(NamedTuple):
    """Whether each of a prompt's instructions was followed."""

    strict: list[bool]
    loose: list[bool]


def verdicts(item: Item, response: str) -> Verdicts:
    checks = read_instructions(item)
    response = response.replace("\r\n", "\n")
    # Saying nothing would meet "no commas".
    if is_blank(response):
        return Verdicts([False] * len(checks), [False] * len(checks))
    strict = [check(response) for check in checks]
    readings = [] if all(strict) else _loose_readings(response)
    loose = [passed or any(map(check, readings)) for check, passed in zip(checks, strict, strict=True)]
    return Verdicts(strict, loose)


def _loose_readings(response: str) -> list[str]:
    """The response without its first line, its last line or its asterisks, in every combination."""
    lines = response.split("\n")
    cuts = [response, *("\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1]))]
    readings = dict.fromkeys([*cuts, *(cut.replace("*", "") for cut in cuts)])
    return [reading for reading in readings if not is_blank(reading) and reading != response]


class IfEval(BuiltInScorer):
    kind = "ifeval"
    roles = ("prompt", "instructions", "arguments")

    def approximations(self) -> list[str]:
        return [
            "Sentences and words in capitals are counted by punctuation rules, so a count can differ from "
            "that of IFEval's reference scorer.",
            f"Language is guessed by langdetect with seed {SEED}, which is unreliable on short responses.",
        ]

    def size(self, item: Item) -> int:
        return len(read_instructions(item))

    def score(self, cases: Sequence[Case]) -> list[Scored]:
        return [_scored(verdicts(case.item, case.text)) for case in cases]


def _scored(found: Verdicts) -> Scored:
    size = float(len(found.strict))
    return Scored(
        {
            "prompt_strict": float(all(found.strict)),
            "instruction_strict": float(sum(found.strict)),
            "prompt_loose": float(all(found.loose)),
            "instruction_loose": float(sum(found.loose)),
        },
        totals={"instruction_strict": size, "instruction_loose": size},
    )
