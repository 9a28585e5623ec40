"""A report laid out as titled tables and lists of plain text, for a terminal or a pull request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from govern.report.errata import errata_words
from govern.report.formats.trend import trend_of
from govern.report.looks import stage_words
from govern.report.model import Report, RuleReport
from govern.report.wording import judge_words, level_words
from govern.support.wording import counted

_MOST_IDS, _LONGEST_ID = 20, 80  # A pull request's comment has a size limit.


@dataclass(frozen=True)
class Section:
    title: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    lines: Sequence[str] = ()
    prose: str = ""  # The column that moves under its row in a narrow terminal.


def verdict_label(report: Report) -> str:
    """The verdict in capitals, or the study's state while it has none."""
    return (report.verdict if report.state == "finished" else report.state).upper()


def sections_of(report: Report, *, with_items: bool = False) -> list[Section]:
    """Those that have something to say, most important first."""
    rule_columns = ("Verdict", "Rule", "Promised", "Measured")
    sections = [
        Section("Runs", *trend_of(report)),
        Section(
            f"Rules of {report.runs[-1].study}"
            if report.standing and report.runs and report.run
            else "Rules",
            rule_columns,
            list(map(_rule_row, report.rules)),
            prose="Promised",
        ),
        Section("Warnings", lines=report.warnings),
        Section("Errata", lines=list(errata_words(report.errata))),
        Section("What broke, by item id", lines=list(_items(report)) if with_items else ()),
        _metrics(report),
        Section("Judges", lines=list(_judges(report))),
        Section("Looks", lines=list(stage_words(report.looks))),
        Section("Raters", lines=[f"{one.endpoint}: {one.shown}" for one in report.raters]),
        Section("Attempts", lines=list(_attempts(report))),
        Section("Amendments", lines=list(_amendments(report))),
        Section(
            "Exploratory: post hoc rules, which change no verdict",
            rule_columns,
            list(map(_rule_row, report.exploratory)),
            prose="Promised",
        ),
        Section("Tested", lines=[f"{arm.name}: {arm.description}" for arm in report.arms]),
        Section("How it will be run", lines=() if report.metrics else [*report.protocol, *report.wordings]),
        Section("Tokens", lines=[f"{one.arm}: {one.shown}" for one in report.tokens]),
        Section("Moved on since: the verdict is about what was signed", lines=report.moved_on or ()),
        Section("What these numbers do not establish", lines=report.limits),
        Section("Evidence", lines=list(_evidence(report))),
    ]
    return [section for section in sections if section.rows or section.lines]


def _rule_row(rule: RuleReport) -> list[str]:
    name = rule.id if rule.rule.blocking else f"{rule.id}\n(only informs)"
    return [rule.verdict, name, rule.promised, "\n".join([rule.measured, *rule.remarks])]


def _items(report: Report) -> Iterator[str]:
    """Every rule's broken items. Its other lists matter only if it did not pass."""
    for rule in report.rules:
        for one in rule.items:
            if one.kind == "broke" or (rule.verdict != "pass" and one.kind != "mended"):
                ids = [id_[:_LONGEST_ID] + "…" * (len(id_) > _LONGEST_ID) for id_ in one.ids[:_MOST_IDS]]
                more = f" and {one.count - len(ids):,} more" * (one.count > len(ids))
                yield f"{rule.id}: {one.shown}\n{', '.join(ids)}{more}"


def _metrics(report: Report) -> Section:
    noise = {(floor.metric, floor.arm): f"{floor.items:,}" for floor in report.noise}
    columns = ["Metric", "Arm", f"Value ({level_words(report.confidence)} interval)", "n", "Noise", "Remarks"]
    rows = [
        [
            one.metric,
            one.arm or "",
            one.shown,
            f"{one.n:,}",
            noise.get((one.metric, one.arm or ""), ""),
            "; ".join(one.remarks),
        ]
        for one in report.metrics
    ]
    used = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    cells = [[row[index] for index in used] for row in rows]
    return Section("Metrics", [columns[index] for index in used], cells, prose="Remarks")


def _judges(report: Report) -> Iterator[str]:
    for judge in report.judges:
        outcome = (
            "qualified"
            if judge.qualified
            else "DISQUALIFIED" + ("" if judge.missed else " by an earlier attempt")
        )
        matrix = ", ".join(
            f"{count} {cell.replace('_', ' ')}" for cell, count in judge.confusion.items() if count
        )
        labellers = {"people": "people", "model": "a model"}.get(judge.labelled_by or "", "people and models")
        examples = f"{counted(judge.n, 'example')} labelled by {labellers}"
        yield f"{judge.endpoint}: {outcome} on {examples}\n{judge_words(judge)}\n{matrix}"
    for name, said in report.served_judges.items():
        yield f"{name}: " + ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in said.items())


def _attempts(report: Report) -> Iterator[str]:
    for one in report.attempts if report.attempts_allowed > 1 or report.state != "finished" else ():
        verdict = one.verdict or "unfinished"
        yield f"attempt {one.number} of {report.attempts_allowed}, begun {one.started}: {verdict}"


def _amendments(report: Report) -> Iterator[str]:
    for one in report.amendments:
        when = "after looking (post hoc, exploratory)" if one.post_hoc else one.occasion
        yield "\n".join([f"{one.time}, {when}: {one.reason}", *one.differences])


def _evidence(report: Report) -> Iterator[str]:
    if run := report.run:
        share = f"{(1 - run.confidence) * 100:.2g}%"
        yield f"Edition {run.edition} of {run.gate}. As try {run.candidate}, its error budget is {share}."
    if report.assurance:
        yield report.assurance
    yield from (f"{witness.method}: {witness.description}" for witness in report.witnesses)
    if report.times_started and report.times_started > 1:
        yield f"The work was started {report.times_started} times: it was stopped and resumed."
    if methods := methods_words(report):
        yield methods
    if report.head:
        yield f"Ledger head: {report.head}"


def methods_words(report: Report) -> str:
    methods = {"Metrics": {one.method for one in report.metrics if one.value is not None}}
    methods["Rules"] = {method for rule in report.rules for method in (rule.method, rule.p_method)}
    corrected = [*(one.corrected for one in report.metrics), *(rule.corrected for rule in report.rules)]
    methods["Corrected figures"] = {one.method for one in corrected if one}
    if named := [
        f"{kind}: {'; '.join(sorted(filter(None, used)))}." for kind, used in methods.items() if any(used)
    ]:
        whose = "Rules' intervals" if report.analysis == 1 else "Intervals"
        widened = f" {whose} are widened for {chances}." if (chances := chances_words(report)) else ""
        return f"Methods. {' '.join(named)}{widened}"
    return ""


def chances_words(report: Report) -> str:
    """The chances to pass that share the error budget, if there are several."""
    counts = {"attempt": report.attempts_allowed, "look": len(report.looks.stages) if report.looks else 1}
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count > 1)
