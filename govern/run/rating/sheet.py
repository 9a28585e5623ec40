"""An attempt's sheet: the lines that people grade, and the grades that have come in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from govern.core.analysis.v2.people import matches_of
from govern.core.digests import digest_text
from govern.core.errors import GovernError
from govern.core.format.rows import ItemRow
from govern.core.grades import digest_of_responses, grade_of, is_by_people, raters_of, rows_to_grade
from govern.run.entries import key_of
from govern.run.job import Job
from govern.run.journal import Journal
from govern.run.rating.questions import questions_about, reference_of, yes_is_a_pass
from govern.run.replies import scored_text, taken
from govern.scorers.judges.wording import request_text

# No spreadsheet reads a word of consonants as a number, a date or a truth value.
_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstv")
_TOKEN_LENGTH = 14


class AwaitingGradesError(GovernError):
    """The responses are in, and people have yet to grade them."""

    def __init__(self, job: Job) -> None:
        study = job.manifest.study
        super().__init__(
            f"{study} has its responses, and is awaiting grades from people",
            fix=f"Run `govern rate {study} --export FILE`, have it graded, and run `govern rate {study} "
            f"--import FILE`. To end the attempt without those grades: govern run {study} --finish",
        )


class Line(NamedTuple):
    """One question about one response."""

    token: str
    prompt: str
    response: str
    reference: str
    criterion: str
    place: int  # Of the response, among the rows.
    takes_pass: bool  # Whether "pass" and "fail" are grades here.


class Returned(NamedTuple):
    """A sheet that a rater has filled in."""

    digest: str
    file: str
    rater: str  # Empty unless the sheet names them.
    typed: dict[str, str]  # Each token's grade, in the rater's spelling.
    grades: dict[str, int]


def awaiting_mark(job: Job) -> Path:
    """The file that marks the responses as final. One more would change the tokens and the spot check."""
    return job.folder / "awaiting-grades"


@dataclass(frozen=True)
class Sheet:
    job: Job
    rows: Sequence[ItemRow]

    @cached_property
    def lines(self) -> dict[str, Line]:
        """The sheet's lines by token, in an order that hides their arms and items."""
        return {line.token: line for line in sorted(self._lines())}

    @cached_property
    def returned(self) -> list[Returned]:
        stored = (Returned(**entry) for entry in self._journal().read())
        return [one for one in stored if one.grades.keys() == self.lines.keys()]

    @property
    def sheets_needed(self) -> int:
        return raters_of(self.job.frozen) - len(self.returned) if self.lines else 0

    def store(self, returned: Sequence[Returned]) -> None:
        self._journal().replace(one._asdict() for one in returned)
        self.returned[:] = returned

    def fill_rows(self) -> None:
        """Give the rows their grades, and their scores where people are the scorer."""
        frozen = self.job.frozen
        for place, own in self._tokens.items():
            row = self.rows[place]
            row["grades"] = [sum(one.grades[token] for token in own) for one in self.returned]
            if is_by_people(frozen.tasks[row["endpoint"]]):
                row["scores"]["score"] = grade_of(row, raters_of(frozen))

    def agreement(self, one: Returned) -> dict[str, list[float]]:
        """For each spot-checked endpoint, how close each of this rater's grades is to a clear score."""
        found: dict[str, list[float]] = defaultdict(list)
        for place, own in self._tokens.items():
            row = self.rows[place].copy()
            row["grades"] = [sum(one.grades[token] for token in own)]
            task = self.job.frozen.tasks[row["endpoint"]]
            if not is_by_people(task) and None not in row["scores"].values():
                found[row["endpoint"]] += matches_of(task, row)
        return found

    @cached_property
    def _tokens(self) -> dict[int, list[str]]:
        """The tokens of each response, by its place among the rows."""
        tokens = defaultdict(list)
        for line in self.lines.values():
            tokens[line.place].append(line.token)
        return tokens

    def _journal(self) -> Journal:
        # Not among the job's journals, which travel with a packed copy.
        return Journal(self.job.folder / "grades.jsonl", self.job.digest)

    def _lines(self) -> Iterator[Line]:
        job = self.job
        if not (places := list(rows_to_grade(job.frozen, self.rows))):
            return
        items = {key: item for task in job.frozen.endpoints for key, item in job.asked(task)}
        takes_pass = {name: yes_is_a_pass(job.frozen, name) for name in job.frozen.endpoints}
        # The ledger does not hold the responses' digests yet, so a rater cannot work out a token's arm.
        secret = f"{job.manifest.attempt}\0{digest_of_responses(self.rows)}"
        for place in places:
            row = self.rows[place]
            key = key_of(row)
            item, response = items[key], taken(job, row["arm"], key, items[key])
            calls = [f"[calls {call.name} with {call.arguments}]" for call in response.tool_calls]
            texts = (
                request_text(item),
                "\n".join([scored_text(job, response), *calls]).strip(),
                reference_of(item),
            )
            for number, question in enumerate(questions_about(job.frozen, key.endpoint, item)):
                token = digest_text(f"{secret}\0{place}\0{number}")[:_TOKEN_LENGTH].translate(_LETTERS)
                yield Line(token, *texts, question, place, takes_pass[key.endpoint])
