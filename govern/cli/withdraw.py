"""govern withdraw"""

import click

from govern.cli.options import current_workspace, key_option, study_argument
from govern.cli.output import print_appended


@click.command()
@study_argument()
@click.option("--reason", required=True, help="Why the study ends. The site shows it.")
@key_option
def withdraw(study: str, reason: str, key: str | None) -> None:
    """End a study. It stays visible, and never passes.

    On a broken, forked or deleted ledger this also acknowledges that, so that the other studies can go on.

    \b
    Example:
      govern withdraw release-gate --reason "The candidate was cancelled."
    """
    from govern.plan.withdraw import withdraw as withdraw_study

    print_appended(withdraw_study(current_workspace(), study, reason, key=key))
