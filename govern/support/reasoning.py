"""The one place that separates a reply's answer from its reasoning, and cuts it at a stop text.

These rules decide scores. To change one, add a version of `Frozen.message_handling`.
"""

import re
from collections.abc import Iterator, Sequence

Span = tuple[int, int]

_CLOSING = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
}
_AROUND_ANSWER = ("<|begin_of_solution|>", "<|end_of_solution|>", "<|start_response|>", "<|end_response|>")
_MARKS = (*_CLOSING, *_CLOSING.values(), *_AROUND_ANSWER)
# A mark between backticks is only quoted. Case is ignored in ASCII alone, so that `lower` finds the key.
_MARK = re.compile(rf"(?ai)(?=[<\[◁])(?!(?<=`)[^`\s]{{1,24}}`)(?:{'|'.join(map(re.escape, _MARKS))})")
_UNSEEN = r"\s\x00-\x1f\u200b-\u200f\u2060\ufeff"
_SEEN = re.compile(f"[^{_UNSEEN}]")

# gpt-oss writes a message to each of its channels, and only `final` is its answer.
_CHANNEL = "<|channel|>"
_CHANNEL_TOKENS = (_CHANNEL, "<|start|>", "<|message|>", "<|end|>", "<|constrain|>", "<|return|>", "<|call|>")
_OPENINGS = (*_CLOSING, f"{_CHANNEL}analysis<|message|>")
_IN_CHANNELS = re.compile(
    rf"(?:\A[{_UNSEEN}]*(?:assistant)?|<\|start\|>assistant[^<]{{0,80}}|<\|end\|>\s*)<\|channel\|>"
)
_FINAL = re.compile(
    r"<\|channel\|>\s*final[^<]{0,20}(?:<\|constrain\|>[^<]{0,20})?<\|message\|>"
    r"(.*?)(?=<\|(?:end|return|call|start)\|>|\Z)",
    re.DOTALL,
)
# The same once special tokens are dropped: analysisWe need to add.assistantfinalIt is 4.
_BARE_FINAL = "assistantfinal"
_QUOTES = (" ", "`", '"', "'")  # After one of these, the word is only being mentioned.
_BARE_CHANNEL = re.compile(r"\s*(?:assistant)?(analysis|final)(?=[A-Z][a-z]*(?:[,:'’]| (?![=(+*-])|\Z))")

_OF_REASONING = r"think|thought|reason(?:ing)?\b|scratch|reflect|analysis|monologue|inner_|deliberat|\bcot\b"
_SPECIAL_MARK = re.compile(f"(?i){_OF_REASONING}")
_QUOTED = re.compile(r"`[^`\s]{1,24}`")
_UNKNOWN = re.compile(
    rf"(?=[<\[◁])(?:(?i:[<◁][^\s<>◁▷]{{0,24}}?(?:{_OF_REASONING})[^\s<>◁▷]{{0,24}}[>▷]"
    rf"|\[/\w{{0,12}}(?:{_OF_REASONING})\w*\])"
    r"|\[(?:BEGIN|START|END)?[_ ]?(?:THINK|THOUGHT|REASON|FINAL RESPONSE)[A-Z_ ]*\]|<\|?channel\|?>)"
)
_UNKNOWN_OPENING = re.compile(
    r"\s*(?:analysis(?:[A-Z0-9$\\(]|[^\W\x00-\x7f])|Here is my thought process:|Thinking\.\.\.\n|```think)"
    # Any other block that opens the reply and is followed by more text.
    r"|\s*[<\[](?!answer|final|output|result)(?P<tag>[\w:-]{3,24})[>\]]"
    r"(?>(?s:.*?)[<\[]/(?P=tag)[>\]])\s*(?:[^\s<\[]|<answer>)"
)


def answer_of(text: str, is_cut: bool = False) -> str:
    """The text outside reasoning. A text that has none comes back unchanged.

    With `is_cut`, the model had not finished, so any block that is still open may be reasoning.
    """
    spans = _answer_spans(text, is_cut)
    if spans == [(0, len(text))]:
        return text
    answer = "".join(text[start:end] for start, end in spans)
    return answer[first.start() :].rstrip() if (first := _SEEN.search(answer)) else ""


def before_stop(
    reply: str, stops: Sequence[str], opened: str = "", in_reasoning: bool = False, is_cut: bool = False
) -> str | None:
    """The reply up to its first stop text, or None. Unless `in_reasoning`, only the answer is searched."""
    if "\r\n" in reply:  # As a file that was written on Windows has its line breaks.
        stops = [*stops, *(re.sub(r"\r?\n", "\r\n", stop) for stop in stops)]
    if not any(stop in reply for stop in stops):
        return None
    text = opened + reply
    spans = [(len(opened), len(text))] if in_reasoning else _answer_spans(text, is_cut)
    has_begun = in_reasoning or spans == [(0, len(text))]
    for start, end in spans:
        first = _SEEN.search(text, start, end)
        if not has_begun and first is None:
            continue
        # The blank lines around reasoning are not yet the answer.
        begin, has_begun = first.start() if first and not has_begun else start, True
        if places := [place for stop in stops if (place := text.find(stop, begin, end)) >= 0]:
            return text[len(opened) : min(places)]
    return None


def opened_by(prompt: str) -> str:
    """The mark with which a prompt ends, if the reply then begins inside reasoning."""
    end = prompt.rstrip()[-40:].lower()
    return next(filter(end.endswith, _OPENINGS)) if end.endswith(_OPENINGS) else ""


def closes_unopened(text: str) -> bool:
    """Whether the text ends reasoning that it did not begin, as after a prompt that opens it."""
    first = _MARK.search(text) if _has_brackets(text) else None
    return first is not None and first[0].lower() in _CLOSING.values()


def has_reasoning(text: str) -> bool:
    return _answer_spans(text) != [(0, len(text))]


def has_unknown_marks(answer: str) -> bool:
    """Whether what is left after `answer_of` still looks as if it held reasoning."""
    if _UNKNOWN_OPENING.match(answer):
        return True
    if not (_has_brackets(answer) and _UNKNOWN.search(answer)):
        return False
    return _UNKNOWN.search(_MARK.sub("", _QUOTED.sub("", answer))) is not None


def marks_among(special_tokens: Sequence[str], opened: str = "") -> set[str]:
    """Those of a reply's special tokens that must stay in its text, because they may mark reasoning."""
    known = {
        "<|channel>",
        *_MARKS,
        *(_CHANNEL_TOKENS if _CHANNEL in special_tokens or _CHANNEL in opened else ()),
    }
    return {token for token in special_tokens if token.lower() in known or _SPECIAL_MARK.search(token)}


def _has_brackets(text: str) -> bool:
    """Whether the text could hold a mark. This is far quicker than a search for one."""
    return "<" in text or "[" in text or "◁" in text


def _answer_spans(text: str, is_cut: bool = False) -> list[Span]:
    if _CHANNEL in text and _IN_CHANNELS.search(text):
        return [message.span(1) for message in _FINAL.finditer(text)]
    final = text.find(_BARE_FINAL)
    if final >= 0 and (text.lstrip().startswith("analysis") or text[final - 1 : final] not in _QUOTES):
        return [(final + len(_BARE_FINAL), len(text))]
    if channel := _BARE_CHANNEL.match(text):
        return [(channel.end(), len(text))] if channel[1] == "final" else []
    return list(_outside_blocks(text, is_cut)) if _has_brackets(text) else [(0, len(text))]


def _outside_blocks(text: str, is_cut: bool) -> Iterator[Span]:
    marks = [(match[0].lower(), *match.span()) for match in _MARK.finditer(text)]
    last = {mark: place for place, (mark, _, _) in enumerate(marks)}
    start, awaited, is_first = 0, "", True
    for place, (mark, before, after) in enumerate(marks):
        if awaited:
            if mark == awaited:
                start, awaited = after, ""
            continue
        if mark in _CLOSING:
            is_closed = last.get(_CLOSING[mark], -1) > place
            # In the middle of a line, a mark that a finished reply never closes is only being mentioned.
            if not (is_closed or is_cut) and _SEEN.search(
                text, max(start, text.rfind("\n", 0, before)), before
            ):
                continue
            yield start, before
            if not is_closed:
                return
            awaited = _CLOSING[mark]
        elif not is_first or mark in _AROUND_ANSWER:
            # The prompt may have opened the first block. A later stray mark must not hide an answer.
            yield start, before
        start, is_first = after, False
    yield start, len(text)
