"""A report as JSON, Markdown, JUnit or CSV. Users' text stays text in each."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from govern.report.errata import errata_words
from govern.report.formats.markup import escaped, table
from govern.report.formats.sections import Section, sections_of
from govern.report.formats.trend import bound_words
from govern.report.model import Report
from govern.support.tables import without_formula
from govern.support.terminal import printable

_CSV_COLUMNS = (
    *("study", "kind", "id", "arm", "metric", "verdict", "value", "low", "high"),
    *("n", "missing", "unclear", "empty", "truncated", "method", "remarks"),
)


def render_report(report: Report, format: str, *, colour: bool = False, width: int | None = None) -> str:
    match format:
        case "json":
            return json.dumps(report.model_dump(mode="json"), indent=2)
        case "markdown":
            return _markdown(report)
        case "junit":
            return _junit(report)
        case "csv":
            return _csv(report)
    from govern.report.formats.terminal import report_text

    return report_text(report, colour=colour, width=width)


def _markdown(report: Report) -> str:
    blocks = [f"## {report.verdict.upper()}: {escaped(report.title)}", escaped(report.summary)]
    for section in sections_of(report, with_items=True):
        blocks += [f"### {section.title}", *markdown_blocks(section)]
    return "\n\n".join(blocks)


def markdown_blocks(section: Section) -> Iterator[str]:
    if section.rows:
        yield table(section.columns, [[escaped(cell) for cell in row] for row in section.rows])
    if section.lines:
        yield "\n".join(f"- {escaped(line)}" for line in section.lines)


def _junit(report: Report) -> str:
    """Whatever keeps the study from passing is a failure: CI systems count a skipped test as green."""
    suite = ElementTree.Element("testsuite", name=report.study)
    cases = [
        (rule.id, rule.verdict, rule.rule.blocking, "; ".join([rule.promised, rule.measured, *rule.remarks]))
        for rule in report.rules
    ]
    for name, verdict, blocking, detail in [*cases, ("study verdict", report.verdict, True, report.summary)]:
        case = ElementTree.SubElement(suite, "testcase", classname=report.study, name=_xml(name))
        if verdict != "pass":
            ElementTree.SubElement(
                case, "failure" if blocking else "skipped", message=_xml(f"{verdict}: {detail}")
            )
        ElementTree.SubElement(case, "system-out").text = _xml(detail)
    ElementTree.SubElement(suite, "system-out").text = _xml("\n".join([*_cautions(report)]))
    counts = {"tests": "testcase", "failures": "testcase/failure", "skipped": "testcase/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()}
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    ElementTree.indent(suites)
    data: bytes = ElementTree.tostring(suites, encoding="us-ascii", xml_declaration=True)
    return data.decode()


def _xml(text: str) -> str:
    return printable(text).replace("\ufffe", "").replace("\uffff", "")


def _csv(report: Report) -> str:
    rows: list[dict[str, Any]] = [
        {
            "kind": "study",
            "id": report.title,
            "verdict": report.verdict,
            "remarks": [report.summary, *_cautions(report)],
        }
    ]
    rows += [
        {
            **dict(rule),
            "kind": "rule",
            "arm": rule.rule.arm,
            "metric": rule.rule.metric,
            "remarks": [rule.promised, rule.measured, *rule.remarks],
        }
        for rule in report.rules
    ]
    rows += [
        {**dict(one), "kind": "metric", "truncated": "unknown" if one.truncated is None else one.truncated}
        for one in report.metrics
    ]
    for run in report.runs:
        rows.append({"study": run.study, "kind": "run", "id": bound_words(run), "verdict": run.verdict})
        rows += [{**dict(one), "study": run.study, "kind": "run-metric"} for one in run.metrics]
    text = io.StringIO()
    cells = ([_cell({"study": report.study, **row}.get(column)) for column in _CSV_COLUMNS] for row in rows)
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows([_CSV_COLUMNS, *cells])
    return text.getvalue().removesuffix("\n")


def _cell(value: str | float | Sequence[str] | None) -> str | float | None:
    if value is None or isinstance(value, int | float):
        return value
    return without_formula(printable(value if isinstance(value, str) else "; ".join(value)))


def _cautions(report: Report) -> list[str]:
    errata = errata_words(report.errata)
    moved_on = (f"Moved on since: {line}" for line in report.moved_on or ())
    return [*report.warnings, *errata, *moved_on, report.assurance]
