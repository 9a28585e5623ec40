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

    workspace = current_workspace()
    with progress_bar() as progress:
        try:
            findings = pin_workspace(workspace, progress=progress)
        except InvalidError as error:
            click.echo(f"error: {error.message}", err=True)
            findings = error.findings
    return print_findings(findings, output_format)
