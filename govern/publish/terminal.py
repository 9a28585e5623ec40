"""Tables for a terminal. Nothing that a user wrote is read as markup."""

import io
from collections.abc import Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from govern.publish.sections import Section, sections_of
from govern.study.report import Report
from govern.support.terminal import printable

_STYLES = {
    "pass": "bold green",
    "fail": "bold red",
    "inconclusive": "bold yellow",
    "not_applicable": "bold yellow",
}


def report_text(report: Report, *, colour: bool, width: int) -> str:
    verdict = report.verdict.upper() if report.state == "finished" else report.state.upper()
    heading = Text.assemble(
        (verdict, _STYLES[report.verdict]), "  ", (printable(f"{report.study}: {report.title}"), "bold")
    )
    return _rendered([heading, _plain(report.summary)], sections_of(report), colour, width)


def sections_text(sections: Sequence[Section], *, colour: bool, width: int) -> str:
    return _rendered([], sections, colour, width)


def _rendered(opening: list[RenderableType], sections: Sequence[Section], colour: bool, width: int) -> str:
    text = io.StringIO()
    console = Console(file=text, width=width, force_terminal=colour, highlight=False)
    for part in opening:
        console.print(part, soft_wrap=True)
    for section in sections:
        console.print(Text(f"\n{section.title}", "bold"))
        if section.rows:
            console.print(_table(section))
        for line in section.lines:  # Left for the terminal to wrap, so that a log can be searched.
            console.print(_plain("- " + line.replace("\n", "\n    ")), soft_wrap=True)
    return "\n".join(line.rstrip() for line in text.getvalue().strip("\n").splitlines())


def _table(section: Section) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, column in enumerate(section.columns):
        longest_word = max(
            len(word) for row in [section.columns, *section.rows] for word in row[index].split() or [""]
        )
        table.add_column(column, overflow="fold", min_width=min(longest_word, 28))
    for row in section.rows:
        table.add_row(
            *(
                _plain(cell, _STYLES.get(cell, "") if name == "Verdict" else "")
                for name, cell in zip(section.columns, row, strict=True)
            )
        )
    return table


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
