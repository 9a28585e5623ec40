"""Reads the verdict with which a judge ends its reply.

These rules decide scores. To change one, add a version of each scorer that uses them.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import normalize

from govern.support.reasoning import answer_of

_TAGGED = re.compile(r"<(\w+)>\s*+([^<>\n]{1,40}?)\s*+</\1>")
# Emphasis, brackets, quotation marks and stops. A question mark, a slash or `>` changes what a line says.
_DECORATION = re.compile(r"[*_`#\[\](){}\"'“”‘’«».!。\u200b-\u200f\u2060\ufeff]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=。)")
# Not "The correct answer:", under which a judge gives its own answer to the item.
_HEADING = re.compile(
    r"verdict|grade|judge?ment|decision|rating|conclusion|\A(?:my )?(?:final )?(?:label|result|answer) :"
)
_AROUND_CODED = re.compile(r"\\(?:boxed|text\w*)|[$\\✅❌]|\A\s*- ")
_RULE_OR_BRACKET = re.compile(r"\s*(?:-{3,}|\\[\[\]]|\$\$)\s*")
_THEREFORE = r"(?:(?:so|thus|therefore|hence|overall),? )?"
_LEAD = (
    rf"{_THEREFORE}(?:the |my )?"
    r"(?:(?:final )?(?:verdict|grade|judge?ment|decision|rating|label|result|conclusion|answer) :"
    r"|(?:(?:final )?(?:verdict|grade|judge?ment|decision)|final answer) is(?: :)?) (?:response )?"
)


class _Said(NamedTuple):
    """A verdict in a reply."""

    is_first_label: bool
    words: str
    is_bare: bool  # The label alone.
    has_code: bool


def plain_words(text: str) -> str:
    text = _TAGGED.sub(r"\1: \2", normalize("NFKC", text)).casefold()
    return " ".join(re.sub("[:=]", " : ", _DECORATION.sub(" ", text)).split())


def final_verdict(reply: str, labels: Sequence[str], code: str, judged: Iterable[str]) -> bool | str:
    """Whether the reply ends with the first label or the second, or else why that cannot be told.

    `judged` are the responses and the answer that the judge was shown. None of them can hold `code`.
    """
    answer = re.sub(rf"({code}\**:\**)\s+", r"\1 ", answer_of(reply))  # The label may be on the next line.
    said = _verdicts(answer, labels, code)
    if not said or (last := said[-1]) is None:
        return "it does not end with a verdict"
    verdicts = [one for one in said if one]
    if _answers_the_line_before(last, answer):
        return "its last word may answer another question"
    if not last.has_code and plain_words(answer).count(f"verdict {code}") > sum(
        one.has_code for one in verdicts
    ):
        return "its verdict line holds more than a label"
    if last.has_code:
        own = [one for one in verdicts if one.has_code]
    else:
        texts = list(judged)
        words = [f" {plain_words(text)} " for text in texts]
        alone = {one.words for text in texts for one in _verdicts(text, labels, code) if one}
        own = [
            one
            for one in verdicts
            if one.words not in alone and (one.is_bare or not any(f" {one.words} " in text for text in words))
        ]
        if last not in own:
            return "its verdict may be quoted from the response or the answer"
    if any(one.is_first_label != last.is_first_label for one in own):
        return "it gives both verdicts"
    return last.is_first_label


def _answers_the_line_before(last: _Said, answer: str) -> bool:
    """Whether it follows a question or a heading of the judge's own, such as "Refusal:"."""
    lines = ["", *filter(None, map(plain_words, _lines(answer)))]
    if lines[-2].endswith("?"):
        return last.is_bare or last.words.startswith(("answer :", "result :"))
    return last.is_bare and lines[-2].endswith(":") and not _HEADING.search(lines[-2])


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if not _RULE_OR_BRACKET.fullmatch(line)]


def _verdicts(text: str, labels: Sequence[str], code: str) -> list[_Said | None]:
    """What each sentence says, in order. None for a sentence that is not a verdict and nothing else."""
    first, second = map(plain_words, labels)
    label = f"(?P<label>{re.escape(first)}|{re.escape(second)})"
    coded = f"{_THEREFORE}(?:final )?verdict {code} : (?:response )?"
    pattern = re.compile(f"(?:(?P<code>{coded})|{_LEAD})?{label}")
    found: list[_Said | None] = []
    for line in _lines(text):
        sentences = [one for one in _SENTENCE_END.split(line) if plain_words(one)]
        for sentence in sentences:
            words = plain_words(_AROUND_CODED.sub(" ", sentence) if code in sentence else sentence)
            match = pattern.fullmatch(words)
            is_bare = words in (first, second) and " " not in words and "[[" not in sentence
            # After another sentence, a word alone may answer some other question: "Is it wrong? Yes."
            is_verdict = match and not (is_bare and sentences[1:])
            found.append(
                _Said(match["label"] == first, words, is_bare, bool(match["code"]))
                if match and is_verdict
                else None
            )
    return found
