"""govern pin"""

import click

from govern.cli.findings import print_findings
from govern.cli.options import current_workspace, format_option, progress_bar
from govern.publish.findings import FORMATS
from govern.support.errors import InvalidError


@click.command()
@format_option(*FORMATS)
def pin(output_format: str) -> int:
    """Observe every source, and write what was seen into the lock.

    Asks the Hub without a token, turns each branch into a commit, hashes the files and looks for overlaps.
    What it sees is locked even when that breaks a rule. It then reports as `govern validate` does.

    \b
    Example:
      govern pin
      git add registry && git commit -m "Pin the sources"
    """
    from govern.study.pin import pin as pin_workspace
    from govern.study.validate import in_order, validate

    workspace = current_workspace()
    with progress_bar() as progress:
        try:
            stopped = pin_workspace(workspace, progress=progress)
        except InvalidError as error:
            click.echo(f"error: {error.message}", err=True)
            stopped = error.findings
    findings = validate(workspace)
    if stopped:
        # These two would only say to run the command that has just stopped.
        findings = [finding for finding in findings if finding.rule not in ("unpinned", "stale-lock")]
    return print_findings(in_order([*stopped, *findings]), output_format)
