"""Compares a response, or what is extracted from it, with the item's answer."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from govern.core.errors import GovernError
from govern.scorers.base import Case, Scored
from govern.scorers.built_in import BuiltInScorer
from govern.scorers.patterns import SECONDS, compile_pattern, last_match
from govern.sources.item import Item

LAST_NUMBER = "last-number"
_MOST_TIMEOUTS = 10

_MINUS = "-−–"
_CURRENCY = "$€£¥₹₩₽"
_EXPONENT = r"(?:[eE][-+]?\d{1,3}(?!\d))?"
_TYPESET_SEPARATOR = re.compile(r"(?<=\d)(?:\{,\}|\\,|,\\!|[\u00a0\u2009\u202f])(?=\d{3}(?!\d))")
_NUMBER = re.compile(
    rf"(?P<lead>[{_MINUS}+]?(?:\\?[{_CURRENCY}] ?)?|\\?[{_CURRENCY}][{_MINUS}])"
    rf"(?P<digits>(?:(?:(?!0)\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?|\.\d+){_EXPONENT})\.?"
)
# A dash after a word, digit or bracket is a hyphen, a range or a subtraction. Digits joined by / or : stay
# together, so that 3/4 and 10:04 never pass for 4.
_NUMERAL = re.compile(
    rf"(?=[{_MINUS}{_CURRENCY}\\.\d])"  # Only for speed: words are passed over at once.
    rf"(?:(?<![0-9A-Za-z)\]%{_MINUS}])[{_MINUS}])?(?:\\?[{_CURRENCY}])?"
    rf"(?:(?<![\w.])\.)?\d+(?:[.,/:]\d+)*{_EXPONENT}"
)
_FINAL_LINE = re.compile(r"(?<!\S)#### (.+)\Z")  # How GSM8K and its descendants end a worked solution.


class _Amount(NamedTuple):
    value: Decimal
    currency: str
    padded: bool  # 007 may be a code, where the zeros count.


def _amount(text: str) -> _Amount | None:
    match = _NUMBER.fullmatch(_TYPESET_SEPARATOR.sub(",", text))
    if match is None:
        return None
    lead, digits = match["lead"], match["digits"].replace(",", "")
    sign = "-" if set(lead) & set(_MINUS) else ""
    currency = "".join(set(lead) & set(_CURRENCY))
    return _Amount(Decimal(sign + digits), currency, padded=bool(re.match(r"0\d", digits)))


def _last_number(text: str) -> str:
    numerals = _NUMERAL.findall(_TYPESET_SEPARATOR.sub(",", text))
    return numerals[-1] if numerals else ""


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()


class Exact(BuiltInScorer):
    kind = "exact"
    roles = ("prompt", "answer")
    keys = ("extract",)
    calibration_roles = ("response", "answer")
    _timeouts = 0

    def problems(self) -> list[str]:
        extract = self.endpoint.scorer.extract or LAST_NUMBER
        if extract == LAST_NUMBER:
            return []
        if re.fullmatch(r"last[-_ ]?num(ber)?", extract.strip(), re.IGNORECASE):
            return [f"`extract: {extract}` would be read as a pattern. Write `{LAST_NUMBER}`."]
        try:
            compile_pattern(extract)
        except ValueError as error:
            return [f"`extract` is not a usable pattern ({error}). Correct it, or write `{LAST_NUMBER}`."]
        return []

    def size(self, item: Item) -> int:
        try:
            self._expected(item)
        except TimeoutError:
            # Not ValueError: a caller that goes on to the next item would wait for each of them.
            raise self._too_slow(f"the answer of item {item.id}") from None
        return 1

    def score(self, cases: Sequence[Case]) -> list[Scored]:
        verdicts = (self._verdict(case.text, case.item) for case in cases)
        return [
            Scored({"accuracy": None}, note=f"`extract` took more than {SECONDS:g} s on this response.")
            if right is None
            else Scored({"accuracy": float(right)})
            for right in verdicts
        ]

    def predict(self, examples: Sequence[Item]) -> list[bool | None]:
        labels: list[bool | None] = []
        for example in examples:
            response = example.fields["response"]
            try:
                labels.append(None if response is None else self._verdict(str(response), example))
            except ValueError:
                labels.append(None)
        return labels

    def _verdict(self, response: str, item: Item) -> bool | None:
        """One strange response is unclear, and does not cost the attempt. Many stop the run."""
        try:
            return self._is_right(response, item)
        except TimeoutError:
            self._timeouts += 1
            if self._timeouts >= _MOST_TIMEOUTS:
                raise self._too_slow(f"each of {self._timeouts} responses, the last to {item.id}") from None
            return None

    def _too_slow(self, text: str) -> GovernError:
        return GovernError(
            f"the pattern `extract: {self.endpoint.scorer.extract}` took more than {SECONDS:g} s on {text}",
            fix="Write it so that a text can match in only one way: avoid a repeat within a repeat.",
        )

    def _is_right(self, response: str, item: Item) -> bool:
        extract = self.endpoint.scorer.extract
        expected, given = self._expected(item), _tidy(response)
        if extract:
            given = _last_number(given) if extract == LAST_NUMBER else last_match(extract, given)[0]
        wanted, got = _amount(expected), _amount(given)
        if wanted is None or got is None or (extract != LAST_NUMBER and (wanted.padded or got.padded)):
            return given == expected
        return wanted.value == got.value and len({wanted.currency, got.currency} - {""}) <= 1

    def _expected(self, item: Item) -> str:
        answer, extract = item.fields.get("answer"), self.endpoint.scorer.extract
        if isinstance(answer, bool) or not isinstance(answer, str | int | float):
            raise ValueError("its answer must be one text or one number")
        text = _tidy(str(answer))
        if extract and (final := _FINAL_LINE.search(text)):
            text = final[1].strip()
        if extract == LAST_NUMBER:
            text = _last_number(text)
        elif extract:
            # Only where it finds a marker too: (\d+) must not cut the answer 3.5 down to 5.
            captured, whole = last_match(extract, text)
            text = captured if captured != whole and _amount(text) is None else text
        if not text:
            raise ValueError("its answer has no number" if extract == LAST_NUMBER else "its answer is blank")
        return text
