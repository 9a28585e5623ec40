"""Findings as a terminal, a program, a code scanner or GitHub wants them."""

import json
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.util import find_spec
from urllib.parse import quote

from govern.core.errors import GovernError
from govern.core.findings import Finding, errors_in
from govern.support.terminal import printable
from govern.support.wording import counted
from govern.version import __version__

FORMATS = ("text", "json", "sarif", "github")

_WIDTH = 100
_STYLES = {"error": "1;31", "warning": "1;33", "frame": "1;34", "message": "1"}
# A finding about a secret is copied into CI logs, so it must not repeat the secret.
_SECRET = r"(?i)(?<=://)[^/\s]+(?=@)|(?:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=password=))[^&\s,}\"']+"
# A key typed where the name of its variable belongs, or under a key of the user's own invention.
_TYPED_KEY = (
    r"(?i)(\b(?:key_env|api_?key|token|password)[\"']?:\s*[\"']?)(?!(?-i:[A-Z_][A-Z0-9_]*)\b)[^\s,}\"']+"
)
_VALUE = r"\"(\\.|[^\"])*\"|'[^']*'|.+?(?=:\s|:$|\s+#|\s*$%s)"


def render_findings(findings: Sequence[Finding], format: str, *, colour: bool = False) -> str:
    """The findings in one of FORMATS, without a last newline. No findings make no text or github output."""
    findings = [replace(f, message=_masked(f.message), source_line=_masked(f.source_line)) for f in findings]
    match format:
        case "text":
            return "\n\n".join(_text(finding, colour) for finding in findings)
        case "json":
            return json.dumps({"findings": [asdict(finding) for finding in findings]}, indent=2)
        case "sarif":
            return json.dumps(_sarif(findings), indent=2)
        case "github":
            return "\n".join(map(_annotation, findings))
    raise GovernError(f"there is no format {format!r}", fix=f"Use one of {', '.join(FORMATS)}.")


def tally(findings: Sequence[Finding]) -> str:
    """Such as "1 error and 2 warnings"."""
    errors = len(errors_in(findings))
    counts = {"error": errors, "warning": len(findings) - errors}
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    return " and ".join(parts) or "no problems"


def _masked(text: str) -> str:
    return re.sub(_TYPED_KEY, r"\1***", re.sub(_SECRET, "***", text))


def _one_line(text: str) -> str:
    return printable(text).replace("\t", " ").replace("\n", "\\n")


def _text(finding: Finding, colour: bool) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text

    margin = " " * max(len(str(finding.line)), 2)
    heading = paint(f"{finding.severity}[{finding.rule}]", finding.severity)
    lines = [
        f"{heading}: {paint(_one_line(finding.message), 'message')}",
        f"{margin}{paint('-->', 'frame')} {_one_line(finding.file)}:{finding.line}:{finding.column}",
    ]
    if finding.source_line.strip():
        bar = paint(f"{margin} |", "frame")
        shown, carets = _excerpt(finding.source_line, finding.column)
        number = paint(f"{finding.line:>{len(margin)}} |", "frame")
        lines += [bar, f"{number} {shown}", f"{bar} {paint(carets, finding.severity)}", bar]
    notes = {"why": finding.why, "fix": finding.fix, "docs": _docs(finding.rule)}
    for label, note in notes.items():
        if note:
            lines.append(f"{paint(f'{label:>5}:', 'frame')} {_wrapped(printable(note))}")
    return "\n".join(lines)


def _docs(rule: str) -> str:
    """The verifier's rules have no entry under --explain."""
    module = rule.replace("-", "_")
    is_explained = module.isidentifier() and find_spec(f"govern.checks.rules.{module}")
    return f"govern validate --explain {rule}" if is_explained else ""


def _wrapped(note: str) -> str:
    """Wraps prose. An indented line is something to paste, and stays whole."""
    lines = []
    for line in note.split("\n"):
        prose = textwrap.wrap(line, _WIDTH - 7, break_long_words=False, break_on_hyphens=False)
        lines += [line] if line.startswith(" ") else prose
    return "\n       ".join(lines)


def _excerpt(line: str, column: int) -> tuple[str, str]:
    """The line, cut to the part that matters, and the carets under its value."""
    line = line.rstrip()
    start = max(min(column, len(line)) - 1, 0)
    start += len(line[start:]) - len(line[start:].lstrip())
    before, rest = line[:start], line[start : start + _WIDTH]
    is_in_flow = before.count("{") + before.count("[") > before.count("}") + before.count("]")
    value = re.match(_VALUE % (r"|[,}\]]" if is_in_flow else ""), rest)
    before = _one_line(before if len(before) <= _WIDTH else f"...{before[-40:]}")
    shown = before + _one_line(rest) + ("..." if len(line) > start + _WIDTH else "")
    return shown, " " * _cells(before) + "^" * max(_cells(_one_line(value[0] if value else "")), 1)


def _cells(text: str) -> int:
    return sum(
        0 if unicodedata.category(c) == "Mn" else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _paragraphs(finding: Finding) -> str:
    return "\n".join(filter(None, (finding.message, finding.why, finding.fix and f"Fix: {finding.fix}")))


def _annotation(finding: Finding) -> str:
    def escaped(text: str, characters: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in characters else c for c in printable(text))

    where = {"file": finding.file, "line": finding.line, "col": finding.column, "title": finding.rule}
    properties = ",".join(f"{key}=" + escaped(str(value), "%\n:,") for key, value in where.items())
    return f"::{finding.severity} {properties}::" + escaped(_paragraphs(finding), "%\n")


def _sarif(findings: Sequence[Finding]) -> dict[str, object]:
    rules = sorted({finding.rule for finding in findings})
    results = [
        {
            "ruleId": finding.rule,
            "ruleIndex": rules.index(finding.rule),
            "level": finding.severity,
            "message": {"text": _paragraphs(finding)},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(finding.file, errors="replace")},
                        "region": {"startLine": max(finding.line, 1), "startColumn": max(finding.column, 1)},
                    }
                }
            ],
        }
        for finding in findings
    ]
    driver = {"name": "govern", "version": __version__, "rules": [{"id": rule} for rule in rules]}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    }
