"""Finds where a reply takes back its answer, or gives another."""

import re

from govern.scorers.markup import last_marked

SECOND_THOUGHT = (
    r"\b(?i:wait|actually|correction|oops|sorry|i meant?|on second thoughts?|scratch that|no(?=,))\b"
)
WAS_WRONG = (
    r"[^.\n]{0,30}?\b(?:(?i:that|this)|I)(?:'s| is| was| made) "
    r"(?:wrong|incorrect|not (?:right|correct)|an? (?:mistake|error))"
)

_TAKEN_BACK = re.compile(rf"{SECOND_THOUGHT}\.?{WAS_WRONG}|\\boxed\{{[^{{}}]+\Z")  # Or a new box is cut off.
_RESTATED = re.compile(
    r"(?i)(?:\banswer\**(?: is| should be| must be|:)[\s*:]*|\A[$\\)\] ]*or )"
    r"((?=[-$\\(\[ ]*+(?:\d|[dt]?frac|sqrt))[^\n]{1,200}?)(?=[.,] |\n|\Z)"
)
_GSM8K_LINE = re.compile(r"(?m)^#### ?[-$]*\d[\d,.]*\s*?$")
_UP_TO_LAST_DIGIT = re.compile(r".*\d", re.DOTALL)


def correction(reply: str) -> str | None:
    """The answer that is stated after the last box, or the empty text if the answer is only taken back."""
    if marked := last_marked(reply):
        rest = reply[marked[0] :]
    elif "####" in reply and (lines := list(_GSM8K_LINE.finditer(reply))):
        rest = reply[lines[-1].end() :]
    else:
        rest = reply[number.end() :] if (number := _UP_TO_LAST_DIGIT.match(reply)) else ""
    if len(rest) < len("or 1"):
        return None
    if restated := _RESTATED.findall(rest):
        return f"The answer is {restated[-1]}"
    return "" if _TAKEN_BACK.search(rest) else None
