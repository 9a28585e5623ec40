"""Changes one value in a YAML file, and keeps its comments, layout and encoding."""

import json
import re

import yaml

from govern.support.encoding import HEAD_BYTES, detect_encoding
from govern.support.errors import InputError
from govern.workspace.yaml_file import LINE_END, Document, KeyPath, Position, is_text, parse


def replace_value(data: bytes, path: KeyPath, value: str, name: str) -> bytes:
    """Set one scalar, adding its key if absent. Every other byte stays as it is."""
    document = parse(data, name)
    codec = detect_encoding(data[:HEAD_BYTES], name)
    text = data.decode(codec)  # With its byte-order mark.
    ends = list(LINE_END.finditer(text))
    starts = [int(text.startswith("\ufeff")), *(end.end() for end in ends)]
    start, end, written = _edit(document, path, _quoted(value), ends[0].group() if ends else "\n")
    edited = text[: starts[start[0]] + start[1]] + written + text[starts[end[0]] + end[1] :]

    parent = document.data
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    if parse(result := edited.encode(codec), name).data != document.data:
        raise InputError(name, start[0] + 1, "cannot be edited safely", fix=f"Set {path[-1]} to {value}.")
    return result


def _edit(document: Document, path: KeyPath, value: str, newline: str) -> tuple[Position, Position, str]:
    """The stretch of text to replace, and what replaces it."""
    if span := document.spans.get(path):
        if span.start == span.end:
            is_spaced = document.line(span.start[0])[: span.start[1]].endswith(" ")
            return span.start, span.end, value if is_spaced else f" {value}"
        return span.start, span.end, value + (newline if span.end[1] == 0 else "")
    parent = document.spans.get(path[:-1])
    if parent is None or parent.style == "scalar":
        raise InputError(document.name, None, f"has no {'.'.join(map(str, path[:-1]))}")
    entry = f"{_quoted(str(path[-1]))}: {value}"
    siblings = [span for key, span in document.spans.items() if key and key[:-1] == path[:-1]]
    written = [span for span in siblings if span.start != span.end]
    if parent.style == "flow":
        if written:
            return written[-1].end, written[-1].end, f", {entry}"
        inside = (parent.start[0], parent.start[1] + 1)
        return inside, inside, entry + (", " if siblings else "")
    indent = newline + " " * siblings[0].key[1]
    if lines := [span.end[0] for span in written if span.style == "scalar" and span.key[0] == span.end[0]]:
        after = (lines[-1], len(document.lines[lines[-1]]))
        return after, after, indent + entry
    return siblings[0].key, siblings[0].key, entry + indent


def _quoted(text: str) -> str:
    """The text as a YAML scalar that any reader takes for text."""
    is_plain = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._/-]*", text)
    # PyYAML reads YAML 1.1, where `no` and `0b1` are not text but `1e3` is.
    if is_plain and is_text(text) and yaml.safe_load(text) == text:
        return text
    return json.dumps(text, ensure_ascii=False)
