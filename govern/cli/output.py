"""How commands print their results."""

import io
import json
import os
import shutil
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import click

from govern.support.terminal import printable

if TYPE_CHECKING:
    from govern.plan.freeze import Declared
    from govern.plan.writer import Appended
    from govern.report.formats.sections import Section
    from govern.report.model import Report

REPORT_FORMATS = ("text", "json", "markdown", "junit", "csv")


class _Look(TypedDict):
    colour: bool
    width: int | None


def _look() -> _Look:
    is_terminal = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if is_terminal or "COLUMNS" in os.environ else None
    return {"colour": is_terminal and not os.environ.get("NO_COLOR"), "width": width}


def say(text: str) -> None:
    click.echo(printable(text))


def hint(text: str) -> None:
    click.echo(printable(text), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_document(text: str) -> None:
    """Print the text as UTF-8, which its readers expect, whatever the terminal's encoding is."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    click.echo(text.rstrip("\n"))


def print_report(report: "Report", output_format: str = "text") -> None:
    from govern.report.formats.report import render_report

    click.echo(render_report(report, output_format, **_look()))


def print_result(report: "Report", output_format: str) -> None:
    """The report of a result that was just signed, and for a person, what to look at next."""
    from govern.report.next_steps import next_steps

    print_report(report, output_format)
    if output_format == "text" and (steps := list(next_steps(report))):
        hint("\n" + "\n".join(steps))


def print_sections(sections: Sequence["Section"]) -> None:
    from govern.report.formats.terminal import sections_text

    click.echo(sections_text(sections, **_look()))


def print_appended(appended: "Appended") -> None:
    say(f"Signed and committed {appended.file}\nhead {appended.digest}")


def print_declared(declared: "Declared") -> None:
    from govern.report.formats.findings import render_findings
    from govern.report.wording import change_words
    from govern.support.wording import counted

    if declared.warnings:
        click.echo(render_findings(declared.warnings, "text") + "\n", err=True)
    for change in declared.changes:
        say(change_words(change))
    say(", ".join(f"{name}: {counted(count, 'item')}" for name, count in declared.items.items()))
    print_appended(declared)
    if declared.post_hoc:
        hint("This amendment is post hoc: it is shown as exploratory, and the earlier plan still decides.")
    hint(f"Next: {declared.next}")
