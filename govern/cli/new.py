"""govern new"""

import click

from govern.cli.options import current_workspace
from govern.cli.output import hint, say


@click.command()
@click.argument("study")
def new(study: str) -> None:
    """Write a commented draft of a plan, from the registry.

    \b
    Example:
      govern new release-gate
    """
    from govern.plan.new import new as write_draft

    say(f"wrote {write_draft(current_workspace(), study)}")
    hint(f"Next: edit it, then run `govern power {study}` and `govern freeze {study}`.")
