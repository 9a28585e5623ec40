"""govern work"""

import sys
from pathlib import Path
from typing import Any

import click

from govern.cli.options import allow_code_option, machine_options, progress_bar
from govern.cli.output import say


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--key", metavar="FILE", help="Do an independent run: once, signed with this second key.")
@click.option(
    "--finish", is_flag=True, help="With --key, sign now, and count the unanswered items as missing."
)
@machine_options
@allow_code_option
def work(folder: Path, key: str | None, finish: bool, **settings: Any) -> None:
    """Do a packed job, with no repository and no Hub.

    It needs no key, and uses one only if --key is given.

    \b
    Examples:
      govern work job --device cuda
      govern work job --key ~/.ssh/evaluator
    """
    from govern.run.independent import work as do_work

    with progress_bar() as progress:
        study = do_work(folder, key=key, finish=finish, progress=progress, review=_review, **settings)
    done = (
        "done and signed. Send it back. The team takes it in" if key else "done. Bring it back, and sign it"
    )
    say(f"The job is {done} with: govern run {study} --collect {folder}")


def _review(lines: list[str]) -> None:
    say("\n  ".join(["You are about to run this once, and to sign what comes of it:", *lines]))
    if sys.stdin and sys.stdin.isatty():
        click.confirm("Go on?", abort=True)
