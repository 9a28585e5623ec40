"""A standing gate's runs as a table."""

from collections.abc import Iterator

from govern.report.model import Report, RunReport

_MOST_FIGURES = 4  # The JSON report has them all.


def trend_of(report: Report) -> tuple[list[str], list[list[str]]]:
    """The columns and the rows. A row between two runs marks where the gate was amended."""
    figures = _figures(report)
    columns = ["Verdict", "Run", "Date", "Bound", "Try", *(f"{metric} of {arm}" for metric, arm in figures)]
    return columns, list(_rows(report, figures, len(columns)))


def _figures(report: Report) -> list[tuple[str, str]]:
    """Those that the rules are about, blocking rules first."""
    rules = sorted((one.rule for one in report.rules), key=lambda rule: not rule.blocking)
    measured = {(one.metric, one.arm or "") for run in report.runs for one in run.metrics}
    wanted = [
        (rule.metric, str(arm))
        for side in ("arm", "versus")
        for rule in rules
        if (arm := getattr(rule, side))
    ]
    return [one for one in dict.fromkeys(wanted) if one in measured][:_MOST_FIGURES]


def _rows(report: Report, figures: list[tuple[str, str]], width: int) -> Iterator[list[str]]:
    for run in report.runs:
        if run.breaks_trend:
            yield ["---", f"edition {run.edition}\n{break_words(report, run)}", *[""] * (width - 2)]
        shown = {(one.metric, one.arm): one.shown for one in run.metrics}
        yield [
            run.verdict if run.state == "finished" else run.state,
            run.study,
            (run.time or "")[:10],
            bound_words(run),
            str(run.candidate or ""),
            *(shown.get(figure, "") for figure in figures),
        ]


def bound_words(run: RunReport) -> str:
    return ", ".join(f"{arm}={value}" if len(run.bound) > 1 else value for arm, value in run.bound.items())


def break_words(report: Report, run: RunReport) -> str:
    # The freeze is the first edition, and each amendment makes the next.
    edition = run.edition or 1
    reasons = [f": {one.reason}" for one in report.amendments[edition - 2 : edition - 1] if edition > 1]
    return f"A break in the trend. The gate was amended{''.join(reasons)}"
