"""Every edit of a user's YAML.

ruamel.yaml loads the file, takes the change and writes it. It also tidies what it was not asked to touch,
such as uneven indentation or a flow mapping over several lines. So only the difference between its output
before and after the change is carried into the user's text. It is slow to load: the hook never imports this.
"""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from govern.support.encoding import HEAD_BYTES, decode, detect_encoding
from govern.support.errors import InputError
from govern.workspace.yaml_file import LINE_END, KeyPath, is_text, parse

# A word, with the space before it.
_WORD = re.compile(r"\s*([^\s,:\[\]{}]+|\S)")
_COMMENT = re.compile(r"(?<!\S)#")
# By how many columns the user's indentation may differ from ruamel.yaml's, nearest first.
_SHIFTS = sorted(range(-16, 17), key=abs)


class _AsWritten(VersionedResolver):
    """Takes every plain scalar for text, so that `~`, `True` and `+1` keep their spelling."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return super().resolve(kind, value, (False, True) if value else implicit)


def _values(data: bytes, name: str) -> Any:
    return parse(data, name).data


def set_value(
    data: bytes, path: KeyPath, value: Any, name: str, *, read: Callable[[bytes, str], Any] = _values
) -> bytes:
    """The file with a JSON value at `path`, or InputError if anything else would change.

    Missing parents are added, and `data` may be empty. An index at the end of a list appends to it.
    `read` is the reader of the program that the file is for.
    """
    text, wanted = decode(data, name), read(data, name)
    codec = detect_encoding(data[:HEAD_BYTES], name)
    mark = data[: len(data) - len(text.encode(codec))]
    with suppress(YAMLError, LookupError, TypeError, ValueError):
        wanted = _with(wanted, path, value, lambda value: value)
        for edited in _edits(text, path, value):
            result = mark + edited.encode(codec)
            keeps_comments = len(_COMMENT.findall(edited)) >= len(_COMMENT.findall(text))
            with suppress(InputError):
                if keeps_comments and read(result, name) == wanted:
                    return result
    shown = _dump(_editor(""), _with(None, path, value, _styled)).rstrip().replace("\n", "\n  ")
    fix = f"Put this into the file yourself:\n  {shown}"
    raise InputError(name, None, "cannot be edited safely", fix=fix)


def _with(node: Any, path: KeyPath, value: Any, styled: Callable[[Any], Any]) -> Any:
    """The node, changed in place where it has content."""
    if not path:
        return styled(value)
    key, rest = path[0], path[1:]
    if node in (None, "null", "~", {}, []):
        inner = _with(None, rest, value, lambda value: value)
        return styled([inner] if isinstance(key, int) else {key: inner})
    if isinstance(node, list) and key == len(node):
        node.append(_with(None, rest, value, styled))
    elif isinstance(node, dict) and key not in node:
        node[styled(key)] = _with(None, rest, value, styled)
    else:
        node[key] = _with(node[key], rest, value, styled)
    return node


def _styled(value: Any) -> Any:
    """The value as people write it: a list of scalars on one line, and quotes where text needs them."""
    if isinstance(value, dict):
        return CommentedMap((_styled(key), _styled(inner)) for key, inner in value.items())
    if isinstance(value, list):
        items = CommentedSeq(map(_styled, value))
        if not any(isinstance(item, dict | list) for item in value):
            items.fa.set_flow_style()
        return items
    if not isinstance(value, str):
        return json.dumps(value)
    is_plain = re.fullmatch(r"\w[\w ./@=+,;()-]*", value) and is_text(value)
    # Other tools read YAML 1.1, where `no` and `0b1` are not text.
    with suppress(ValueError):
        if is_plain and yaml.safe_load(value) == value:
            return value
    return DoubleQuotedScalarString(value)


def _edits(text: str, path: KeyPath, value: Any) -> Iterator[str]:
    """The edited text, at each indentation that might fit."""
    newline = end[0] if (end := LINE_END.search(text)) else "\n"
    # ruamel.yaml refuses tabs in places where libyaml takes them for spaces.
    plain = LINE_END.sub("\n", text).replace("\t", " ")
    editor = _editor(plain)
    tree = editor.load(plain)
    before = "" if tree is None else _dump(editor, tree)
    after = _dump(editor, _with(tree, path, value, _styled))
    if not before:  # The file is empty, or holds only comments.
        yield text + newline * (plain[-1:] not in "\n") + after.replace("\n", newline)
        return
    start, stop, added = _change(text, before, after)
    for shift in _SHIFTS if "\n" in added else [0]:
        first, *lines = added.split("\n")
        lines = [" " * shift + line.removeprefix(" " * -shift) if line else "" for line in lines]
        yield text[:start] + newline.join([first, *lines]) + text[stop:]


def _editor(text: str) -> YAML:
    """It indents as the text's first nested mapping and first list do, and never folds a line."""
    bare = re.sub(r"(?m)(^ *| +)#.*", "", text)
    nested = re.search(r"(?m)^( *)[^-\s].*:\s*\n\1( +)[^-\s]", bare)
    listed = re.search(r"(?m)^( *)[^-\s].*:\s*\n\1( *)(- +)", bare)
    step = len(nested[2]) if nested else 2
    offset, dash = (len(listed[2]), len(listed[3])) if listed else (step, 2)
    editor = YAML()
    editor.Resolver = _AsWritten
    editor.preserve_quotes, editor.width = True, 2**31
    editor.indent(mapping=step, sequence=offset + dash, offset=offset)
    return editor


def _dump(editor: YAML, tree: Any) -> str:
    editor.dump(tree, stream := io.StringIO())
    return stream.getvalue()


def _change(text: str, before: str, after: str) -> tuple[int, int, str]:
    """The stretch of `text` in which `after` differs from `before`, and what replaces it."""
    own, old, new = (list(_WORD.finditer(one)) for one in (text, before, after))
    head = _in_common(old, new, 0)
    tail = _in_common(old[head:][::-1], new[head:][::-1], 1)
    added = "".join(word[0] for word in new[head : len(new) - tail])

    matcher = SequenceMatcher(None, [word[1] for word in old], [word[1] for word in own])
    ends = {-1: 0} | {
        i + n: own[j + n].end() for i, j, size in matcher.get_matching_blocks() for n in range(size)
    }
    start, stop = ends[head - 1], ends[len(old) - tail - 1]
    if start == stop and (lines := re.match(r"\s*\n( *)", added)):
        start = stop = _above_comments(text, start, len(lines[1]))
        added = f"\n{lines[1]}{added[lines.end() :]}"
    elif re.match(" [^ #]", added) and (gap := re.match(r"[ \t]+", text[start:stop])):
        added = gap[0] + added.lstrip(" ")
    return start, stop, added


def _in_common(old: list[re.Match[str]], new: list[re.Match[str]], group: int) -> int:
    return sum(takewhile(bool, (one[group] == other[group] for one, other in zip(old, new, strict=False))))


def _above_comments(text: str, position: int, indent: int) -> int:
    """Where a new line goes. ruamel.yaml would put it below the comments that introduce the next entry."""
    lines = re.findall(
        r"(?:\A|\r\n|\r|\n)[^\r\n]*", text[:position] + re.split(r"[\r\n]", text[position:])[0]
    )
    while len(lines) > 1 and re.fullmatch(rf"\s*|[\r\n]+ {{0,{indent}}}#.*", lines[-1]):
        lines.pop()
    return sum(map(len, lines))
