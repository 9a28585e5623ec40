"""Compares a response, or what is extracted from it, with the item's answers."""

import re
from collections.abc import Sequence

from govern.core.errors import GovernError
from govern.scorers import patterns
from govern.scorers.answers import (
    RIGHT,
    UNREAD,
    WRONG,
    accepted_answers,
    check_no_lists_as_text,
    final_line,
    labels_of,
    listed_in,
)
from govern.scorers.base import Case, Scored
from govern.scorers.built_in import BuiltInScorer
from govern.scorers.exact.numbers import Amount, amount_of, last_number, plain_answer
from govern.scorers.exact.texts import is_same, tidy
from govern.scorers.leaks import check_answers_hidden
from govern.scorers.markup import unwrapped
from govern.sources.item import Item

LAST_NUMBER = "last-number"
_MOST_TIMEOUTS = 10
_OTHER_SCORERS = "For fractions and other mathematics use `scorer: {kind: math}`. For text, remove `extract`"


class Exact(BuiltInScorer):
    kind = "exact"
    version = "2"
    roles = ("prompt", "answer")
    keys = ("extract", "ignore")
    calibration_roles = ("response", "answer")
    _timeouts = 0

    def problems(self) -> list[str]:
        spec = self.endpoint.scorer
        if spec.extract == LAST_NUMBER and spec.ignore:
            return [f"`ignore` changes nothing beside `{LAST_NUMBER}`, which compares numbers. Remove it."]
        if spec.extract in (None, LAST_NUMBER):
            return []
        if re.fullmatch(r"last[-_ ]?num(ber)?", str(spec.extract).strip(), re.IGNORECASE):
            return [f"`extract: {spec.extract}` would be read as a pattern. Write `{LAST_NUMBER}`."]
        try:
            patterns.compile_pattern(spec.extract)
        except ValueError as error:
            return [f"`extract` is not a usable pattern ({error}). Correct it, or write `{LAST_NUMBER}`."]
        return []

    def check_items(self, items: Sequence[Item]) -> None:
        spec = self.endpoint.scorer
        check_answers_hidden(items)
        if spec.ignore != []:
            check_no_lists_as_text(items, " If the reply must be the whole list, add `ignore: []`.")
        if spec.extract == LAST_NUMBER:
            _check_mostly_numbers(items)
        if spec.extract in (None, LAST_NUMBER):
            return
        try:
            written = {tuple(accepted_answers(item)) for item in items}
            compared = {tuple(self._expected(item)) for item in items}
        except ValueError:
            return  # `size` names the row.
        # Worked solutions may agree in their result. Then it is their end that is the same.
        if len(compared) == 1 < len(written):
            kept = str(next(iter(compared))[0])
            if any(not str(answers[0]).rstrip(" .*$})]").endswith(kept) for answers in written):
                raise GovernError(
                    f"`extract: {spec.extract}` makes all its answers equal, so every reply might be right",
                    fix="Put the pattern's one group, ( ), around the whole answer.",
                )

    def size(self, item: Item) -> int:
        if self.endpoint.scorer.extract == LAST_NUMBER:
            _numbers(item)
        else:
            self._expected(item)
        return 1

    def score(self, cases: Sequence[Case]) -> list[Scored]:
        return [self._scored(case.text, case.item) for case in cases]

    def predict(self, examples: Sequence[Item]) -> list[bool | None]:
        return labels_of(examples, self._scored)

    def _scored(self, response: str, item: Item) -> Scored:
        extract = self.endpoint.scorer.extract
        if extract == LAST_NUMBER:
            expected, given = _numbers(item), last_number(response)
            return UNREAD if given is None else RIGHT if any(map(given.equals, expected)) else WRONG
        reply = tidy(response)
        if extract is None:
            return self._compared([reply], item)
        try:
            # A pattern may itself ask for the box or the bold.
            found = patterns.last_capture(extract, bare := unwrapped(reply))
            found = found or (patterns.last_capture(extract, reply) if bare != reply else None)
        except TimeoutError:
            # One strange response is unclear, and does not cost the attempt. Many stop the run.
            self._timeouts += 1
            if self._timeouts >= _MOST_TIMEOUTS:
                raise self._too_slow(f"each of {self._timeouts} responses, the last to {item.id}") from None
            note = f"`extract` took more than {patterns.SECONDS:g} s on this response."
            return Scored({"accuracy": None}, note=note)
        return self._compared(found.groups if found and not found.is_cut else [""], item)

    def _compared(self, groups: Sequence[str], item: Item) -> Scored:
        expected, given = self._expected(item), groups[0]
        if self._is_among(given, expected):
            return RIGHT
        # These look right, but the endpoint does not say that they are.
        in_later_group = any(self._is_among(group, expected) for group in groups[1:])
        return UNREAD if not given or in_later_group or given in listed_in(expected[0]) else WRONG

    def _is_among(self, given: str, answers: Sequence[str | bool]) -> bool:
        ignore, bare = self.endpoint.scorer.ignore or (), unwrapped(given)
        for answer in answers:
            if isinstance(answer, bool):
                if is_same(bare.lower(), str(answer).lower(), ignore):
                    return True
            elif given == answer or is_same(bare, answer, ignore) or bare == _boxed(answer):
                return True
        return False

    def _expected(self, item: Item) -> list[str | bool]:
        return [one if isinstance(one, bool) else self._cut(one, item) for one in accepted_answers(item)]

    def _cut(self, answer: str, item: Item) -> str:
        """The part of an answer that the pattern would take from a reply."""
        answer, extract = tidy(answer), self.endpoint.scorer.extract
        if extract is None:
            return answer
        answer = final_line(answer) or answer
        try:
            found = None if amount_of(answer) else patterns.last_capture(extract, answer)
        except TimeoutError:
            # Not ValueError: a caller that goes on to the next item would wait for each of them.
            raise self._too_slow(f"the answer of item {item.id}") from None
        # Only where it finds a marker too: (\w+) must not cut the answer New York down to York.
        if found is None or found.groups == [found.whole]:
            return answer
        if len(found.groups) > 1:
            raise ValueError(
                "`extract` has several groups, and would compare only the first part of its answer. "
                "Keep one group, around the whole answer, and write the others as (?:...)"
            )
        runs_on = r"\w|[.,/:^-]\w" if amount_of(found.groups[0]) else r"[ .,/:^'-]{0,2}\w"
        if not found.groups[0] or re.match(runs_on, found.rest):
            raise ValueError("`extract` takes only a part of its answer. Widen the group, as in (.+)")
        return found.groups[0]

    def _too_slow(self, text: str) -> GovernError:
        pattern, seconds = self.endpoint.scorer.extract, patterns.SECONDS
        return GovernError(
            f"the pattern `extract: {pattern}` took more than {seconds:g} s on {text}",
            fix="Write it so that a text can match in only one way: avoid a repeat within a repeat.",
        )


def _boxed(answer: str) -> str:
    """An answer may be written in LaTeX's marks too. Other marks can be its text, as in __init__."""
    return unwrapped(answer) if answer.startswith(("\\", "$")) else answer


def _check_mostly_numbers(items: Sequence[Item]) -> None:
    """Refuse items of which many have no plain number. Excluding those would make the test easier."""
    others = []
    for item in items:
        try:
            _numbers(item)
        except ValueError:
            others.append(item.id)
    if len(others) > max(1, len(items) // 20):
        raise GovernError(
            f"{len(others):,} of its {len(items):,} answers, such as that of item {others[0]}, are not plain "
            f"numbers, which `{LAST_NUMBER}` needs",
            fix=f"{_OTHER_SCORERS}.",
        )


def _numbers(item: Item) -> list[Amount]:
    amounts = []
    for answer in accepted_answers(item):
        if (amount := plain_answer(str(answer))) is None:
            raise ValueError(
                f"its answer is not a plain number, which `{LAST_NUMBER}` needs. {_OTHER_SCORERS}"
            )
        amounts.append(amount)
    return amounts
