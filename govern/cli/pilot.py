"""govern pilot"""

from functools import partial
from typing import Any

import click

from govern.cli import options
from govern.cli.output import REPORT_FORMATS, hint, print_report


@click.command()
@options.study_argument()
@click.option(
    "--items",
    type=click.IntRange(min=1),
    default=20,
    show_default=True,
    help="How many items of each endpoint to run.",
)
@options.bind_option
@click.option(
    "--finish", is_flag=True, help="Close the unfinished pilot, and count the unanswered items as missing."
)
@options.machine_options
@options.allow_code_option
@options.key_option
@options.offline_option
@options.format_option(*REPORT_FORMATS)
def pilot(study: str, items: int, output_format: str, **settings: Any) -> None:
    """Try a draft on items that the study will leave out.

    It is committed before its first request. The same command resumes it. `govern power` uses what it saw.

    \b
    Example:
      govern pilot release-gate --items 30
    """
    from govern.run.pilot import pilot as run_pilot

    deliver = partial(print_report, output_format=output_format)
    with options.progress_bar() as progress:
        run_pilot(options.current_workspace(), study, items, progress=progress, deliver=deliver, **settings)
    hint(f"Next: govern power {study}")
