"""The marks that replies put around an answer: bold, boxes, tags and full-width characters."""

import re

# Not NFKC, which would turn 2² into 22.
_PLAIN: dict[int, int | str] = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "−–‐‑‒﹣➖"), "-"),
    **dict.fromkeys(map(ord, "\u00a0\u2009\u202f\u3000"), " "),
    **dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"), ""),
    **str.maketrans("٫٬。【】「」『』‘’“”", ".,.[][][]''\"\""),
}
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_COMMAND = re.compile(r"\\(?:boxed|fbox|text(?:bf|it|rm)?|math(?:bf|rm)|mbox)\s*\{")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_TAGS = (("<answer>", "</answer>"), ("<|begin_of_box|>", "<|end_of_box|>"))
_PAIRS = (
    *((mark, mark) for mark in ("***", "**", "*", "__", "```", "`", "$$", "$")),
    *((r"\(", r"\)"), (r"\[", r"\]"), ("<b>", "</b>"), *_TAGS),
)
_OPENERS = tuple({"\\", *(opening[0] for opening, _ in _PAIRS)})
# What stands between the boxes of one answer: no word at all, or a few with a comma, "or" or "and".
_BETWEEN_BOXES = re.compile(
    r"(?:\\q?quad|[\W_]){0,16}|(?!.*\b(?:rather|wait|no|not|actually|mean|so|thus|hence|therefore|then)\b)"
    r"(?=.*(?:,|\b(?:or|and)\b))[^.!?\n]{1,40}",
    re.IGNORECASE,
)
_DEEPEST = 8  # Bounds the work on a reply that is nothing but marks.


def plain(text: str) -> str:
    """The text with ASCII in place of full-width characters, typeset dashes and quotes."""
    return text if text.isascii() else text.translate(_PLAIN)


def unwrapped(text: str) -> str:
    """The text without the marks that enclose the whole of it."""
    text = text.strip()
    for _ in range(_DEEPEST):
        if not text.startswith(_OPENERS):
            break
        if (inner := _inside(text) or _inside(text.removesuffix("."))) is None:
            break
        text = inner.strip()
    return text


def last_marked(text: str) -> tuple[int, str] | None:
    """Where the last box or answer tag ends, and what it holds. An empty one only repeats the instruction."""
    found = []
    if "\\" in text and (boxed := _last_boxes(text)):
        found.append(boxed)
    for opening, closing in _TAGS if "<" in text else ():
        before, closed, _ = text.rpartition(closing)
        earlier, opened, content = before.rpartition(opening)
        if opened and content.strip():
            first, is_second, between = earlier.rpartition(opening)[2].rpartition(closing)
            if is_second and between.strip(" ,") == "or" and first.strip() != content.strip():
                content = f"{first.strip()}, {content.strip()}"
            found.append((len(before + closed), content.strip()))
    return max(found, default=None)


def _last_boxes(text: str) -> tuple[int, str] | None:
    """Boxes side by side are one answer with several values, so that a hedge cannot pass for its last one."""
    contents: list[str] = []
    start = last_end = 0
    for box in reversed(list(_BOX.finditer(text))[-_DEEPEST:]):
        if (end := _closing(text, box.end())) and (content := text[box.end() : end].strip()):
            if contents and (end > start or not _BETWEEN_BOXES.fullmatch(text[end + 1 : start])):
                break
            contents.insert(0, content)
            start, last_end = box.start(), last_end or end + 1
    return (last_end, ", ".join(dict.fromkeys(contents))) if contents else None


def _inside(text: str) -> str | None:
    if command := _COMMAND.match(text):
        return text[command.end() : -1] if _closing(text, command.end()) == len(text) - 1 else None
    for opening, closing in _PAIRS:
        if text.startswith(opening) and text.endswith(closing) and len(text) > len(opening + closing):
            inner = text[len(opening) : -len(closing)]
            # In `$1$ or $2$` the outer marks do not belong together.
            if closing not in inner.replace("\\$", ""):
                return inner
    return None


def _closing(text: str, start: int) -> int | None:
    """The place of the brace that closes the one before `start`."""
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.start()
    return None
