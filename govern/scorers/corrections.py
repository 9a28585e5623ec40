"""Finds where a reply takes back its answer, or gives another."""

import re
from itertools import accumulate

from govern.scorers.markup import last_marked

SECOND_THOUGHT = (
    r"\b(?i:wait|actually|correction|oops|sorry(?! for)|i meant?|on second thoughts?|scratch that|no(?=,))\b"
)
WAS_WRONG = (
    r"[^.\n]{0,30}?\b(?:(?i:that|this)|I)(?:'s| is| was| made) "
    r"(?:wrong|incorrect|not (?:right|correct)|an? (?:mistake|error))(?! in my (?:previous|earlier|last))"
)

_TAKEN_BACK = re.compile(rf"{SECOND_THOUGHT}\.?{WAS_WRONG}|\\boxed\{{[^{{}}]+\Z")  # Or a new box is cut off.
_RESTATED = re.compile(
    r"(?i)(?:\banswer\**(?: is| should be| must be|(?<!the answer):)[\s*:]*+"
    r"|\A[$\\)\] ]*+or (?=\d++[$.]*+\s*+\Z))"
    r"((?=[-$\\(\[ ]*+(?:\d|[dt]?frac|sqrt))[^\n]{1,200}?)(?=\. |, (?![-\d\\])|\n|\Z)"
)
_CONDITION = re.compile(r"(?i)\b(?:if|otherwise)\b[^.\n]*\Z")
_GSM8K_LINE = re.compile(r"(?m)^#### ?([-$]*\d[\d,.]*)\s*?$")
_UP_TO_LAST_DIGIT = re.compile(r".*\d", re.DOTALL)
_SIGNS_AND_NUMBERS = re.compile(r"-|\d+(?:[.,/]\d+)*")


def correction(reply: str) -> str | None:
    """Another answer that is stated after the last box, or the empty text if it is only taken back."""
    if marked := last_marked(reply):
        end, given = marked
    elif "####" in reply and (lines := list(_GSM8K_LINE.finditer(reply))):
        end, given = lines[-1].end(), lines[-1][1]
    else:
        end, given = number.end() if (number := _UP_TO_LAST_DIGIT.match(reply)) else len(reply), ""
    rest = reply[end:]
    if len(rest) < len("or 1"):
        return None
    has_doubts = re.search(SECOND_THOUGHT, rest)
    for restated in reversed(list(_RESTATED.finditer(rest))):
        # "If it means a week, the answer is 126" is only a remark.
        if has_doubts or not _CONDITION.search(rest, max(restated.start() - 200, 0), restated.start()):
            return None if _repeats(restated[1], given) else f"The answer is {restated[1]}"
    return "" if _TAKEN_BACK.search(rest) else None


def _repeats(restated: str, given: str) -> bool:
    """Whether it begins with the same signs and numbers, as 2√3 does after 2\\sqrt{3}."""
    again, first = (
        [re.sub("[,/]", "", one) for one in _SIGNS_AND_NUMBERS.findall(text)] for text in (restated, given)
    )
    return "".join(first) in accumulate(again)
