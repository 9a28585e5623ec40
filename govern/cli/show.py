"""govern show"""

from dataclasses import asdict

import click

from govern.cli.options import current_workspace, format_option, study_argument
from govern.cli.output import print_json, say


@click.command()
@study_argument()
@click.option("--flips", is_flag=True, help="Only the items that broke, and those that were mended.")
@click.option("--attempt", type=click.IntRange(min=1), help="This attempt, and not the latest.")
@click.option(
    "--text/--no-text", default=None, help="With the text from .govern/. Default: except in plain JSON."
)
@format_option("text", "json")
def show(study: str, flips: bool, attempt: int | None, text: bool | None, output_format: str) -> None:
    """List a result item by item.

    \b
    Example:
      govern show release-gate --flips
    """
    from govern.cli.tables.items import flips_text, items_text
    from govern.run.show import show as show_study

    with_text = (flips or output_format == "text") if text is None else text
    shown = show_study(current_workspace(), study, attempt=attempt, flips=flips, text=with_text)
    if output_format == "json":
        print_json({"items": shown.items, "flips": list(map(asdict, shown.flips))})
    else:
        say(flips_text(shown) if flips else items_text(shown))
