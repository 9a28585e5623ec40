"""govern new"""

from typing import Any

import click

from govern.cli.options import Between, current_workspace
from govern.cli.output import hint, say


@click.command()
@click.argument("study")
@click.option("--url", metavar="URL", help="The OpenAI-compatible server that has the candidate.")
@click.option("--model", metavar="NAME", help="The candidate: its name at --url, or else a model source.")
@click.option("--key-env", metavar="VARIABLE", help="The environment variable that holds the server's key.")
@click.option("--system", metavar="TEXT", help="The candidate's system prompt.")
@click.option(
    "--at-least", type=Between(0, 1), metavar="RATE", help="The share of good responses needed, as in 0.8."
)
@click.option("--expect", metavar="TEXT", help="What you expect the result to be.")
def new(study: str, **choices: Any) -> None:
    """Write a commented draft of a plan, from the registry.

    With --model and --at-least, a plan about rates is ready to freeze.

    \b
    Examples:
      govern new release-gate
      govern new quiz --url http://localhost:11434/v1 --model llama3.2 --at-least 0.8
    """
    from govern.plan.advice import advice_on
    from govern.plan.new import new as write_draft

    workspace = current_workspace()
    say(f"wrote {write_draft(workspace, study, **choices)}")
    if choices["model"] and choices["at_least"]:
        for advice in advice_on(workspace, study):
            hint(f"warning: {advice}")
        hint(f"Next: read it, then run `govern freeze {study}`. `govern power {study}` shows its chances.")
    else:
        hint(f"Next: edit it, then run `govern power {study}` and `govern freeze {study}`.")
