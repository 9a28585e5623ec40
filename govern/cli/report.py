"""govern report"""

import click

from govern.cli.options import current_workspace, format_option, pairs_option, study_argument
from govern.cli.output import REPORT_FORMATS, print_report


@click.command()
@study_argument()
@pairs_option("--artifact", "ARM=PATH", "Pass only if these files are the ones that were tested.")
@format_option(*REPORT_FORMATS)
def report(study: str, artifact: dict[str, str], output_format: str) -> int:
    """Verify a study and print its verdict.

    Exits 0 only if it passed, 1 if it did not, and 3 if its evidence does not verify.

    \b
    Examples:
      govern report release-gate
      govern report release-gate --artifact candidate=dist/model --format markdown
    """
    from govern.report.read import report as report_on

    found = report_on(current_workspace(), study, artifacts=artifact)
    print_report(found, output_format)
    return 0 if found.verdict == "pass" else 1
