"""govern validate"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from govern.cli.findings import gathered, print_findings, seen_from
from govern.cli.options import current_workspace, format_option, start_folder
from govern.core.errors import GovernError
from govern.report.formats.findings import FORMATS

if TYPE_CHECKING:
    from govern.workspace.layout import Workspace


@click.command()
@click.option("--online", is_flag=True, help="Also ask the Hub whether the lock still holds.")
@click.option("--staged", is_flag=True, help="Check what git would commit, not the files on disk.")
@click.option("--explain", "rule", metavar="RULE", help="Print a rule's manual entry, and check nothing.")
@format_option(*FORMATS)
def validate(online: bool, staged: bool, rule: str | None, output_format: str) -> int:
    """Check the registry, the lock and every plan.

    Works offline, from what `govern pin` observed. Exits 1 on an error, and 0 on warnings alone.

    \b
    Example:
      govern validate
      govern validate --explain overlap
    """
    from govern.checks.catalogue import explain
    from govern.checks.validate import validate as validate_workspace

    if rule is not None:
        click.echo(explain(rule), nl=False)
        return 0
    findings, code = [], 0
    for workspace, base in _workspaces(staged):
        found, stopped = gathered(partial(validate_workspace, workspace, online=online, staged=staged))
        findings += seen_from(base, workspace.root, found, output_format)
        code = max(code, stopped)
    return max(print_findings(findings, output_format), code)


def _workspaces(staged: bool) -> list[tuple["Workspace", Path]]:
    """Each workspace to check, with the folder from which its files are named."""
    from govern.workspace.staged import workspaces_under

    # A hook starts at the top of the repository, wherever the workspaces are.
    below = workspaces_under(start_folder()) if staged else []
    found = [(workspace, start_folder()) for workspace in below]
    try:
        nearest = current_workspace()
    except GovernError:
        if not found:
            raise
        return found
    return [(nearest, nearest.root), *found]
