"""govern amend"""

import click

from govern.cli.options import current_workspace, key_option, offline_option, study_argument
from govern.cli.output import print_declared


@click.command()
@study_argument()
@click.option("--reason", required=True, help="Why the plan changed. Every report shows it.")
@key_option
@offline_option
def amend(study: str, reason: str, key: str | None, offline: bool) -> None:
    """Sign a change to a frozen plan.

    Before any attempt it replaces the plan. After one it is post hoc, and changes no verdict.

    \b
    Example:
      govern amend release-gate --reason "The threshold was mistyped."
    """
    from govern.plan import freeze as declare

    print_declared(declare.amend(current_workspace(), study, reason, key=key, offline=offline))
