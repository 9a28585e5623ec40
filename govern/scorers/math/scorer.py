"""Compares a mathematical answer by its value, with Math-Verify."""

import re
from collections.abc import Sequence

from govern.core.errors import GovernError
from govern.scorers.answers import (
    RIGHT,
    UNREAD,
    WRONG,
    accepted_answers,
    check_no_lists_as_text,
    final_line,
    labels_of,
)
from govern.scorers.base import Case, Scored
from govern.scorers.built_in import BuiltInScorer
from govern.scorers.corrections import correction
from govern.scorers.exact.numbers import is_only_a_part, is_passed_over, is_qualified
from govern.scorers.leaks import check_answers_hidden
from govern.scorers.markup import last_marked, plain, unwrapped
from govern.scorers.math.process import INSTALL, WORKER
from govern.sources.item import Item

_LIBRARY = "math-verify"
_VERDICTS = {"right": RIGHT, "wrong": WRONG, "unread": UNREAD}
_TOO_SLOW = Scored({"accuracy": None}, note="Math-Verify took too long on this response.")
_NOT_PROSE = re.compile(r"\\(?:text\w*|mbox|mathrm|begin|end|operatorname)\s*\{[^{}]*\}|\\[A-Za-z]+")
_PROSE = re.compile(
    r"(?i)\b(?!sqrt|sin|cos|tan|log|exp|and)(?:[a-z]{4,}|the|is|so|it|we|get)\b|[^\W\x00-ϿA-Z]"
)
_OWN_MARKS = re.compile(r"(?<!\\)\$.*(?<!\\)\$|\\[(\[]|\\boxed|\\fbox|####", re.DOTALL)
_NAME = re.compile(r"([^\W\d]+(?: [^\W\d]+){0,2})\.?")  # An answer such as "east" or "Evelyn".
_BOLD = re.compile(r"(?<![\w)])\*\*([^*\n]+)\*\*")
# Math-Verify finds a number only after a space, which Chinese and Japanese do not write.
_UNSPACED = re.compile(r"(?<=[\u3040-\u9fff])(?=-?\d)")
_THIN_SPACE = re.compile(r"(?<=\d)\\[, ](?=\d{3}(?!\d))")
_NEGATIVE = re.compile(r"(?i)\bnegative (?=\d)")
_AREA = re.compile(r"(?<=\d) ?(?:[cdkm]m|ft|in|yd)\^\{?[23]\}?$")
# Math-Verify would drop these as units, and take 2t for 2. A unit has a space before it, or is in \text{}.
_VARIABLE = re.compile(r"((?:[\d})]|[-+=] ?))([cdghklmost]|ab)$")
# In a formula with variables, it is one of them even after a space, as in \pi r^2 h.
_LAST_FACTOR = re.compile(r"((?:(?<![\\A-Za-z])[a-z](?![A-Za-z/])|\\pi(?! m$))[^=]{0,60}? )([cdghklmost])$")
# These too would be dropped as units, though 2\mathrm{i} is not 2.
_UPRIGHT = re.compile(r"\\(?:mathrm|text)\{([ei])\}|\\mathbf\{([a-z])\}")
_SPACED_THOUSANDS = re.compile(r"(?<=\d) (?=\d{3}(?![\d/]))")  # The parser would add the two parts.
_BRACKETED_FACTOR = re.compile(r"(?<![\w^.])(\d+) ?(?=\(\d+\))")  # The parser would take 2(3) for 2 + 3.
_HALF_OF_DAY = r"(?:\\text|\\mathrm|\W){0,8}(?<!\\)([ap])\.? ?m\b"
_CLOCK = re.compile(rf"(?i)(?<!\d)0?(\d\d?(?::\d\d)?)(?!\d)(?:{_HALF_OF_DAY}|(?<=:\d\d))")
_SCIENTIFIC = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)e\+?(-?\d{1,3})\b")


class Math(BuiltInScorer):
    kind = "math"
    roles = ("prompt", "answer")
    calibration_roles = ("response", "answer")

    def approximations(self) -> list[str]:
        return [
            "Math-Verify finds the final answer by rule, and compares it by value. It ignores units, takes "
            "10% for 10 or 0.1, and accepts a fraction or a root that is rounded to six decimal places. It "
            "also ignores order and repeats in a list without brackets, and whether an answer is simplified."
        ]

    def library(self) -> str:
        from importlib.metadata import PackageNotFoundError, version  # Slow to import.

        try:
            return f"{_LIBRARY} {version(_LIBRARY)}"
        except PackageNotFoundError:
            message = "the math scorer needs Math-Verify, which is not installed"
            raise GovernError(message, fix=INSTALL) from None

    def check(self) -> None:
        WORKER.verdict(["$1$"], "$1$")

    def check_items(self, items: Sequence[Item]) -> None:
        check_no_lists_as_text(items)
        check_answers_hidden(items)

    def size(self, item: Item) -> int:
        for gold in _golds(item):
            if WORKER.verdict([gold], gold) != "right":
                raise ValueError("Math-Verify cannot read its answer, so no reply could be right")
        return 1

    def score(self, cases: Sequence[Case]) -> list[Scored]:
        return [_scored(case.text, case.item) for case in cases]

    def predict(self, examples: Sequence[Item]) -> list[bool | None]:
        return labels_of(examples, _scored)


def _scored(response: str, item: Item) -> Scored:
    scored = _as_stated(response, item)
    if scored is RIGHT and (corrected := correction(plain(response))) is not None:
        return RIGHT if _as_stated(corrected, item) is RIGHT else UNREAD
    return scored


def _as_stated(response: str, item: Item) -> Scored:
    # A box that repeats the answer is right, also where the parser misreads it, as with \text{4:30 p.m.}.
    marked = last_marked(response) if response.count("\\boxed") == 1 else None
    if marked and marked[1].strip() in accepted_answers(item):
        return RIGHT
    reply = _for_parser(response)
    golds = [gold for gold in _golds(item) if not _is_another_time(gold, reply)]
    verdict = WORKER.verdict(golds, reply, item.text if item.fields.get("prompt") else "")
    # Math-Verify reads "not 7" and "7 million" as 7.
    if verdict == "right" and is_qualified(reply) and not any(map(is_qualified, golds)):
        return UNREAD
    # In words, it reads 7π and 7² as 7.
    if (
        verdict == "right"
        and not _OWN_MARKS.search(reply)
        and all(is_only_a_part(one, reply) for one in golds)
    ):
        return UNREAD
    # It prefers any number soon after the word "answer" to the one that the reply concludes with.
    if verdict == "right" and "\\boxed" not in reply and all(is_passed_over(one, reply) for one in golds):
        return UNREAD
    return _TOO_SLOW if verdict is None else _VERDICTS[verdict]


def _is_another_time(gold: str, reply: str) -> bool:
    """Math-Verify takes 4:30 p.m. for a ratio, which equals 4:30 a.m. and 2:15."""
    wanted, given = (_CLOCK.findall(text.lower()) for text in (gold, reply))
    if not (wanted and wanted[-1][1]):
        return False
    return given[-1] not in (wanted[-1], (wanted[-1][0], "")) if given else ":" in wanted[-1][0]


def _golds(item: Item) -> list[str]:
    answers = map(str, accepted_answers(item))
    return [_for_parser(marked[1] if (marked := last_marked(answer)) else answer) for answer in answers]


def _for_parser(text: str) -> str:
    """Math-Verify reads LaTeX only between its marks: of a bare 2\\sqrt{3} it would take the 2."""
    text = unwrapped(_NEGATIVE.sub("-", _THIN_SPACE.sub("", _UNSPACED.sub(" ", plain(text)))))
    if marked := last_marked(text):
        text = unwrapped(marked[1])
    text = final_line(text) or text
    # A run of letters in a formula, as in wxyz+1, is no word.
    is_formula = (marked or re.fullmatch(r"[!-~]+", text)) and re.search(r"[\\+^]", text)
    if is_formula and not _OWN_MARKS.search(text):
        return _formula(text)
    if _OWN_MARKS.search(text) or _PROSE.search(_NOT_PROSE.sub(" ", text)) or "\n\n" in text:
        return _boxed(f"\\text{{{words[1]}}}") if (words := _NAME.fullmatch(text)) else _BOLD.sub(r"\1", text)
    return _formula(text) if text else ""


def _formula(text: str) -> str:
    latex = _SCIENTIFIC.sub(r"\1\\times10^{\2}", text.removesuffix(".").removeprefix(r"\approx"))
    latex = _UPRIGHT.sub(_as_variable, _SPACED_THOUSANDS.sub("", latex))
    latex = _BRACKETED_FACTOR.sub(r"\1\\cdot", latex)
    latex = _VARIABLE.sub(r"\1{\2}", _AREA.sub("", latex))
    return _boxed(_LAST_FACTOR.sub(r"\1{\2}", latex))


def _as_variable(upright: re.Match[str]) -> str:
    """After a letter it needs a space, or it would become a part of a command such as \\pi."""
    return " " * upright.string[: upright.start()][-1:].isalpha() + (upright[1] or upright[2])


def _boxed(latex: str) -> str:
    return f"$\\boxed{{{latex}}}$"
