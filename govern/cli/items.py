"""govern items"""

import json

import click

from govern.cli.options import current_workspace, study_argument


@click.command()
@study_argument()
@click.option("--endpoint", help="Only this endpoint's items.")
@click.option("--repeats", is_flag=True, help="A row for each of the plan's repeats, with its number.")
def items(study: str, endpoint: str | None, repeats: bool) -> None:
    """Print the frozen items as JSONL, for another harness.

    With --repeats, add a `response` to each row, and the file is a recorded arm.

    \b
    Example:
      govern items release-gate --repeats > prompts.jsonl
    """
    from govern.plan.items import items as frozen_items

    for item in frozen_items(current_workspace(), study, endpoint, repeats=repeats):
        click.echo(json.dumps(item))
