"""Why a finished study did not pass, and the commands that show more."""

from collections.abc import Iterator

from govern.report.model import Report


def next_steps(report: Report) -> Iterator[str]:
    rules = [rule for rule in report.rules if rule.rule.blocking and rule.verdict != "pass"]
    if report.state != "finished" or not rules:
        return
    study, kinds = report.study, {one.kind for rule in rules for one in rule.items}
    yield from (f"{rule.id}: {rule.reason}" for rule in rules)
    if report.verdict == "inconclusive" and any(
        rule.rule.is_bound and rule.cause == "measured" for rule in rules
    ):
        yield f"More items give a narrower interval. To see how many: govern power {study}"
    only = " --change broke" if "broke" in kinds else " --verdict wrong" if "wrong" in kinds else ""
    yield f"Next: read the responses with `govern show {study}{only}`, or `govern view {study}`."
