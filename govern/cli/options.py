"""What several commands share."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from govern.core.errors import GovernError
from govern.support.progress import Progress

if TYPE_CHECKING:
    from govern.workspace.layout import Workspace

Command = TypeVar("Command", bound=Callable[..., Any])


class Between(click.FloatRange):
    """click lets `nan` into every range, since no comparison with it is true."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            number = super().convert(value, param, ctx)
        except click.BadParameter as error:
            if self.max is not None and self.max <= 1:
                self.fail(f"{error.message} Write 80% as 0.8.", param, ctx)
            raise
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def start_folder() -> Path:
    """The folder given to -C, or the current one."""
    folder: Path | None = click.get_current_context().find_root().params.get("folder")
    return (folder or Path.cwd()).resolve()


def current_workspace() -> "Workspace":
    from govern.workspace.layout import Workspace

    return Workspace.find(start_folder())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from govern.cli.progress import ProgressBar

    bar = ProgressBar()
    try:
        yield bar.update
    finally:
        bar.close()


def _complete_study(context: click.Context, _: click.Parameter, begun: str) -> list[str]:
    from govern.ledger.files import studies_in
    from govern.workspace.layout import Workspace

    try:
        workspace = Workspace.find(context.find_root().params.get("folder") or Path.cwd())
    except GovernError:
        return []
    return [study for study in studies_in(workspace.root) if study.startswith(begun)]


def _study_named(context: click.Context, __: click.Parameter, given: str | None) -> str | None:
    """A plan's or a ledger's path names its study too, as a shell completes it."""
    from govern.core.findings import PLANS

    if given is None or context.resilient_parsing or Path(given).parent.name != PLANS:
        return given
    # A path into another workspace must not pick this one's study of the same name.
    is_here = Path(given).parent.resolve() == (current_workspace().root / PLANS).resolve()
    return Path(given).name.removesuffix(".yaml") if is_here else given


def study_argument(*, required: bool = True) -> Callable[[Command], Command]:
    return click.argument("study", required=required, callback=_study_named, shell_complete=_complete_study)


def format_option(*formats: str) -> Callable[[Command], Command]:
    return click.option(
        "--format", "output_format", type=click.Choice(formats), default=formats[0], help="How to print it."
    )


def pairs_option(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    """A repeatable NAME=VALUE option, given to the command as a dict."""

    def parse(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
        pairs = {key: value for key, _, value in (text.partition("=") for text in values) if key and value}
        if len(pairs) != len(values):
            raise click.BadParameter(f"write {metavar}, once for each name")
        return pairs

    return click.option(name, metavar=metavar, multiple=True, callback=parse, help=help)


key_option = click.option(
    "--key",
    type=click.Path(readable=False),
    metavar="FILE",
    help="The SSH key that signs. Default: GOVERN_KEY, then git's govern.key or user.signingkey.",
)
offline_option = click.option(
    "--offline", is_flag=True, help="Trust the lock without asking the Hub again. The record says so."
)
allow_code_option = click.option(
    "--allow-code",
    is_flag=True,
    help="Run the workspace's Python functions and tasks. Default: git's govern.allowCode.",
)


def machine_options(command: Command) -> Command:
    """The settings that decide how fast a run goes, and never what it asks."""
    for option in (
        click.option("--scheduler", metavar="ADDRESS", help="Run local models on this Dask cluster."),
        click.option("--batch-size", type=click.IntRange(min=1), help="The most requests in flight at once."),
        click.option("--device", help="cuda, cuda:N, cuda:all, mps or cpu. Default: the best there is."),
    ):
        command = option(command)
    return command


bind_option = pairs_option(
    "--bind",
    "ARM=SOURCE",
    "Name a pending arm's pinned model. A gate also takes a folder, a served name or recorded:PATH.",
)
