"""govern validate"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from govern.cli.findings import print_findings, seen_from
from govern.cli.options import current_workspace, format_option, start_folder
from govern.publish.findings import FORMATS
from govern.support.errors import GovernError

if TYPE_CHECKING:
    from govern.spec.workspace import Workspace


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
    from govern.ledger.git import Repository
    from govern.study.validate import validate as validate_workspace

    if rule is not None:
        click.echo(explain(rule), nl=False)
        return 0
    findings = []
    for workspace, base in _workspaces(staged):
        found = validate_workspace(workspace, online=online, staged=staged)
        # GitHub and code scanners place a finding by its path in the repository.
        if output_format in ("sarif", "github") and (repository := Repository.find(workspace.root)):
            base = Path(repository.text("rev-parse", "--show-toplevel"))
        findings += seen_from(base, workspace.root, found)
    return print_findings(findings, output_format)


def _workspaces(staged: bool) -> list[tuple["Workspace", Path]]:
    """Each workspace to check, with the folder from which its files are named."""
    try:
        workspace = current_workspace()
    except GovernError:
        from govern.ledger.staged import workspaces_under

        # A hook starts at the top of the repository, wherever the workspaces are.
        if staged and (found := workspaces_under(start_folder())):
            return [(workspace, start_folder()) for workspace in found]
        raise
    return [(workspace, workspace.root)]
