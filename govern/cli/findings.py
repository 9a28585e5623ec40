"""How a command prints findings and chooses its exit code."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import click

from govern.core.findings import Finding, errors_in
from govern.report.formats.findings import render_findings, tally
from govern.support.errors import FindingsError
from govern.support.paths import repository_top
from govern.support.terminal import printable


def gathered(step: Callable[[], list[Finding]]) -> tuple[list[Finding], int]:
    """A step's findings, and its exit code if they stopped it. A program still gets them in its format."""
    try:
        return step(), 0
    except FindingsError as error:
        click.echo(f"error: {printable(error.message)}", err=True)
        return error.findings, error.exit_code


def seen_from(folder: Path, root: Path, findings: Sequence[Finding], output_format: str) -> list[Finding]:
    """The findings of the workspace at `root`, with their files named from `folder`."""
    if output_format in ("sarif", "github"):  # These place a finding by its path in the repository.
        folder = repository_top(root) or folder
    return [replace(f, file=Path(os.path.relpath(root / f.file, folder)).as_posix()) for f in findings]


def print_findings(findings: Sequence[Finding], output_format: str) -> int:
    """Print them, and return 1 if any is an error."""
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    text = render_findings(findings, output_format, colour=colour)
    if output_format == "text":
        text = f"{text}\n\n{tally(findings)}".lstrip()
    if text:
        click.echo(text)
    return 1 if errors_in(findings) else 0
