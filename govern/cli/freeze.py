"""govern freeze"""

import click

from govern.cli.options import current_workspace, key_option, offline_option, study_argument
from govern.cli.output import print_declared


@click.command()
@study_argument()
@key_option
@offline_option
def freeze(study: str, key: str | None, offline: bool) -> None:
    """Sign a plan before it is run.

    Validates it, draws its items, and commits the record with the plan.

    \b
    Example:
      govern freeze release-gate
    """
    from govern.plan import freeze as declare

    print_declared(declare.freeze(current_workspace(), study, key=key, offline=offline))
