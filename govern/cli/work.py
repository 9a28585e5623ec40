"""govern work"""

from pathlib import Path
from typing import Any

import click

from govern.cli.options import machine_options, progress_bar
from govern.cli.output import say


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@machine_options
def work(folder: Path, **machine: Any) -> None:
    """Do a packed job, with no key, git or network.

    \b
    Example:
      govern work job --device cuda
    """
    from govern.run.packing import work as do_work

    with progress_bar() as progress:
        study = do_work(folder, progress=progress, **machine)
    say(f"The job is done. Bring it back, and sign it with: govern run {study} --collect {folder}")
