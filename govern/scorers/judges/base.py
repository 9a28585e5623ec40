"""What every judge is asked, and how its probability becomes a verdict."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from govern.core.errors import GovernError
from govern.core.format.registry import ScorerSpec
from govern.core.scorers import Criterion

Question = Mapping[str, str]
"""The texts that one verdict is about, by placeholder name."""

LEAST_LABEL_MASS = 0.5  # Below this, the judge would sooner have said something other than a label.


class Reading(NamedTuple):
    """The judge's probability that the answer is yes, or None where there is none to read."""

    probability: float | None
    note: str
    shown: bool = True  # Whether the question reached the judge.


class Verdict(NamedTuple):
    answer: bool | None
    note: str


class Judge(ABC):
    """One protocol. Its class methods serve validation; making one loads the model."""

    keys: ClassVar[tuple[str, ...]] = ()  # The keys of `scorer` that it takes, beside undecided.
    criteria: ClassVar[tuple[str, ...]] = ("harm", "pairwise", "rubric")

    @abstractmethod
    def __init__(self, criterion: Criterion, spec: ScorerSpec, folder: Path, device: str) -> None:
        """Load the model in `folder`. `spec` has its defaults filled in, and no problems."""

    @abstractmethod
    def read(self, questions: Sequence[Question]) -> list[Reading]:
        """Answer the questions, in order."""

    @classmethod
    def problems(cls, criterion: Criterion, spec: ScorerSpec) -> list[str]:
        """What is wrong with its keys, once their defaults are filled in."""
        return []

    @classmethod
    def approximations(cls, criterion: Criterion, spec: ScorerSpec) -> list[str]:
        return []


def unfit(folder: Path, problem: str, fix: str) -> GovernError:
    """The error for a model that cannot judge as the endpoint asks."""
    return GovernError(f"the judge in {folder} {problem}", fix=fix)


def sigmoid(log_odds: float) -> float:
    return 0.5 * (1 + math.tanh(log_odds / 2))  # This form cannot overflow.


def decide(reading: Reading, undecided: Sequence[float]) -> Verdict:
    """Yes above the band and no below it. Anything else, NaN included, is unclear."""
    probability, (low, high) = reading.probability, undecided
    if probability is None:
        return Verdict(None, f"unclear: {reading.note}")
    note = f"{reading.note} (p = {probability:.3f})"
    if probability > high or probability < low:
        return Verdict(probability > high, note)
    return Verdict(None, f"unclear: undecided, {note}")
