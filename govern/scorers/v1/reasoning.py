"""Separates an answer from its reasoning, for the studies that were frozen with `message_handling` 1."""

from govern.scorers.blank import is_blank

_OPEN, _CLOSE = "<think>", "</think>"


def strip_reasoning(text: str) -> str:
    """The text outside <think> blocks. A text that has none comes back unchanged."""
    *closed, tail = text.split(_CLOSE)
    # The chat template may have opened the first block. A later stray tag must not hide an answer.
    if closed and _OPEN not in closed[0]:
        closed[0] = ""
    answer = "".join(piece.partition(_OPEN)[0] for piece in closed) + _before_cut_off_block(tail)
    return text if answer == text else answer.strip()


def _before_cut_off_block(text: str) -> str:
    """In the middle of a line, a tag that never closes is only being mentioned."""
    if _OPEN not in text:
        return text
    lines = text.split("\n")
    for number, line in enumerate(lines):
        before, tag, _ = line.partition(_OPEN)
        if tag and is_blank(before):
            return "\n".join(lines[:number])
    return text
