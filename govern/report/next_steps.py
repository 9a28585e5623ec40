"""Why a finished study did not pass, and the commands that show its wrong responses."""

from collections.abc import Iterator

from govern.report.model import Report


def next_steps(report: Report) -> Iterator[str]:
    blocking = [rule for rule in report.rules if rule.rule.blocking]
    rules = [rule for rule in blocking if rule.verdict != "pass"]
    study, kinds = report.study, {one.kind for rule in rules or blocking for one in rule.items}
    if report.state != "finished" or not (rules or kinds & {"broke", "wrong"}):
        return
    yield from (f"{rule.id}: {rule.reason}" for rule in rules)
    if report.verdict == "inconclusive" and any(
        rule.rule.is_bound and rule.cause == "measured" for rule in rules
    ):
        yield f"More items give a narrower interval. To see how many: govern power {study}"
    only = " --change broke" if "broke" in kinds else " --verdict wrong" if "wrong" in kinds else ""
    yield f"Next: read the responses with `govern show {study}{only}`, or `govern view {study}`."
