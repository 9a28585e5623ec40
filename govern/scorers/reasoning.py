"""Separates a response's answer from the reasoning before it."""

import re

_OPEN, _CLOSE = "<think>", "</think>"
_OPENS_A_LINE = re.compile(rf"^[ \t]*{_OPEN}", re.MULTILINE)


def strip_reasoning(text: str) -> str:
    """The text outside <think> blocks. A text that has none comes back unchanged."""
    *closed, tail = text.split(_CLOSE)
    # A closing tag with no opening: the chat template opened the block, so all before it is reasoning.
    kept = [piece.partition(_OPEN)[0] for piece in closed if _OPEN in piece]
    # A block that was cut off. In the middle of a line, a tag that never closes is only being mentioned.
    cut_off = _OPENS_A_LINE.search(tail)
    if not closed and not cut_off:
        return text
    return "".join([*kept, tail[: cut_off.start()] if cut_off else tail]).strip()
