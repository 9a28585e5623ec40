"""YAML with positions.

libyaml splits the text into events, many times faster than a parser in Python. The values are made here, by
YAML 1.2's core schema, so `no` and `2026-01-02` stay text and no tag can build an object.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from govern.support.encoding import decode
from govern.support.errors import InputError

MAX_BYTES = 2_000_000
MAX_DEPTH = 32

KeyPath = tuple[str | int, ...]
Position = tuple[int, int]  # Line and column, from 0.

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
LINE_END = re.compile(r"\r\n|\r|\n")
# YAML 1.2 reads these three as ordinary characters, libyaml as line ends. Noncharacters stand in for them.
_FALSE_BREAKS, _STAND_INS = "\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2"


class Span(NamedTuple):
    """Where an entry is written."""

    key: Position  # For an item of a list, its start.
    start: Position
    end: Position
    style: str  # scalar, flow or block.


class Flaw(NamedTuple):
    """A mistake that leaves the rest of the file readable."""

    rule: str
    path: KeyPath
    position: Position
    message: str
    fix: str


@dataclass
class Document:
    """One file's values, and where each is written."""

    name: str
    lines: list[str]
    data: Any = None
    spans: dict[KeyPath, Span] = field(default_factory=dict)
    flaws: list[Flaw] = field(default_factory=list)

    def position(self, path: KeyPath, *, key: bool = False) -> Position:
        """Where a scalar, or else its key, is written. For an absent entry, where its nearest parent is."""
        for length in range(len(path), -1, -1):
            if span := self.spans.get(path[:length]):
                is_written_scalar = span.style == "scalar" and span.start != span.end
                return span.start if is_written_scalar and length == len(path) and not key else span.key
        return 0, 0

    def line(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def duplicate(self, path: KeyPath, position: Position) -> None:
        message = f"`{path[-1]}` is also given on line {self.spans[path].key[0] + 1}"
        self.flaws.append(Flaw("duplicate-key", path, position, message, "Remove or rename one of the two."))


class YamlError(InputError):
    """A file whose text could be read, but not as YAML."""

    def __init__(self, document: Document, index: int, problem: str, fix: str) -> None:
        super().__init__(document.name, index + 1, problem, fix=fix)
        self.document = document


def parse(data: bytes, name: str) -> Document:
    """Read a YAML file, or raise InputError."""
    if len(data) > MAX_BYTES:
        raise InputError(
            name, 1, f"the file is over the limit of {MAX_BYTES:,} bytes", fix="Split it into smaller files."
        )
    text = decode(data, name)
    document = Document(name, LINE_END.split(text))
    try:
        _Builder(document, text).read()
    except yaml.YAMLError as error:
        raise _syntax_error(error, document) from error
    return document


def is_text(word: str) -> bool:
    """Whether it is read as text without quotes."""
    return word not in _WORDS and not _NUMBER.fullmatch(word)


class _Builder:
    def __init__(self, document: Document, text: str) -> None:
        self.document = document
        self.masked = any(character in text for character in _FALSE_BREAKS)
        if self.masked:
            text = text.translate(str.maketrans(_FALSE_BREAKS, _STAND_INS))
        self.next: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text).get_event

    def read(self) -> None:
        self.next()  # The start of the stream.
        while isinstance(start := self.next(), yaml.DocumentStartEvent):
            if start.version not in (None, (1, 2)):
                raise self.refusal(start, "govern reads YAML 1.2 only", "Remove the %YAML line.")
            event = self.next()
            if getattr(event, "value", None) != "":
                if self.document.spans:
                    raise self.refusal(start, "a second YAML document starts here", "Remove the --- line.")
                self.document.data = self.node(event, (), _at(event.start_mark))
            self.next()  # The end of the document.

    def node(self, event: Any, path: KeyPath, key: Position) -> Any:
        self.refuse_indirection(event)
        if len(path) > MAX_DEPTH:
            raise self.refusal(event, f"nesting is over the limit of {MAX_DEPTH} levels", "Flatten it.")
        if isinstance(event, yaml.ScalarEvent):
            value, last, style = self.scalar(event, path), event, "scalar"
        else:
            read = self.mapping if isinstance(event, yaml.MappingStartEvent) else self.sequence
            (value, last), style = read(path), "flow" if event.flow_style else "block"
        self.document.spans[path] = Span(key, _at(event.start_mark), _at(last.end_mark), style)
        return value

    def sequence(self, path: KeyPath) -> tuple[Any, Any]:
        items: list[Any] = []
        while not isinstance(event := self.next(), yaml.SequenceEndEvent):
            items.append(self.node(event, (*path, len(items)), _at(event.start_mark)))
        return items, event

    def mapping(self, path: KeyPath) -> tuple[Any, Any]:
        entries: dict[str, Any] = {}
        while not isinstance(event := self.next(), yaml.MappingEndEvent):
            self.refuse_indirection(event)
            if not isinstance(event, yaml.ScalarEvent):
                raise self.refusal(event, "a key must be text", "Put text that has braces in quotes.")
            key, position = self.text(event), _at(event.start_mark)
            if key not in entries:
                entries[key] = self.node(self.next(), (*path, key), position)
                continue
            self.document.duplicate((*path, key), position)
            self.node(self.next(), (*path, key, -1), position)
        return entries, event

    def scalar(self, event: Any, path: KeyPath) -> Any:
        text = self.text(event)
        if event.style or event.tag:
            return text
        if text in _WORDS:
            return _WORDS[text]
        if not _NUMBER.fullmatch(text):
            return text
        digits, number = text.lstrip("+-"), float(text)
        if not math.isfinite(number) or abs(number) >= 2**53:
            problem = "too large to be kept exactly"
        elif digits.isdigit() and digits != (digits.lstrip("0") or "0"):
            problem = "without its leading zero"
        else:
            return int(text) if digits.isdigit() else number
        message = f"YAML reads {text[:50]} as a number, {problem}"
        fix = (
            f'If it is text, put it in quotes: "{text[:50]}". If it is a number, write a plain, smaller one.'
        )
        self.document.flaws.append(Flaw("schema", path, _at(event.start_mark), message, fix))
        return text

    def text(self, event: Any) -> str:
        text: str = event.value
        return text.translate(str.maketrans(_STAND_INS, _FALSE_BREAKS)) if self.masked else text

    def refuse_indirection(self, event: Any) -> None:
        # A few hundred bytes of aliases can stand for gigabytes.
        if isinstance(event, yaml.AliasEvent):
            fix = "Write the value out. If this is text or a glob that starts with *, put it in quotes."
            raise self.refusal(event, "YAML aliases are not allowed", fix)
        if event.anchor and isinstance(event, yaml.ScalarEvent):
            raise self.refusal(
                event, "YAML anchors are not allowed", "Put text that starts with & in quotes."
            )
        if event.tag and not (event.tag == "tag:yaml.org,2002:str" and isinstance(event, yaml.ScalarEvent)):
            raise self.refusal(event, "YAML tags are not allowed", "Put text that starts with ! in quotes.")

    def refusal(self, event: Any, problem: str, fix: str) -> InputError:
        return YamlError(self.document, event.start_mark.line, problem, fix)


def _at(mark: Any) -> Position:
    return mark.line, mark.column


_SYNTAX_CAUSES = (
    (r"^(<{7} |>{7} )", "a merge conflict is unresolved", "Resolve the conflict and remove its markers."),
    (r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f]", "there is a control character", "Delete it."),
    (r"^```", "this is a Markdown code fence", "Remove the ``` lines around the YAML."),
    (r"^ *\t\s*\S", "the line is indented with a tab", "Indent with spaces."),
    (r"^[ -]*\xa0|:\xa0", "the line has a no-break space", "Replace it with an ordinary space."),
)


def _syntax_error(error: yaml.YAMLError, document: Document) -> InputError:
    mark = getattr(error, "problem_mark", None)
    for pattern, problem, fix in _SYNTAX_CAUSES:
        for index, line in enumerate(document.lines[: mark.line + 1 if mark else None]):
            if re.search(pattern, line):
                return YamlError(document, index, problem, fix)
    problem = getattr(error, "problem", None) or getattr(error, "reason", "it cannot be read")
    context, opened = getattr(error, "context", None) or "", getattr(error, "context_mark", None)
    if opened and re.search("quoted|flow|simple key", context):
        # An unclosed quote or bracket is noticed lines after the mistake.
        mark, problem = opened, f"{problem} {context}"
    return YamlError(
        document,
        min(mark.line, len(document.lines) - 1) if mark else 0,
        f"not valid YAML: {problem}",
        "Check the indentation, brackets and quotes. Quote text that holds `: ` or starts with a symbol.",
    )
