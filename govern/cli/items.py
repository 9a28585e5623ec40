"""govern items"""

import json

import click

from govern.cli.options import current_workspace, study_argument


@click.command()
@study_argument()
@click.option("--endpoint", help="Only this endpoint's items.")
def items(study: str, endpoint: str | None) -> None:
    """Print the frozen items as JSONL, for another harness.

    Add a `response` to each row, and the file can be a recorded arm.

    \b
    Example:
      govern items release-gate > prompts.jsonl
    """
    from govern.study.items import items as frozen_items

    for item in frozen_items(current_workspace(), study, endpoint):
        click.echo(json.dumps(item))
