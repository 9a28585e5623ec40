"""govern init"""

import sys
from pathlib import Path

import click

from govern.cli.options import key_option, start_folder
from govern.spec.workspace import ALLOWED_SIGNERS, PLANS, REGISTRY
from govern.study.init import CI_SYSTEMS, TEMPLATES
from govern.study.init import init as init_workspace


@click.command()
@key_option
@click.option("--template", type=click.Choice(TEMPLATES), help="Start from this registry and plan.")
@click.option("--hook/--no-hook", default=None, help="Add the validator to .pre-commit-config.yaml.")
@click.option("--ci", type=click.Choice(CI_SYSTEMS), help="Add workflows that validate, verify and publish.")
def init(key: str | None, template: str | None, hook: bool | None, ci: str | None) -> None:
    """Make this folder a workspace, and enrol a signing key.

    Adds only what is missing, so run it again to enrol another key.

    \b
    Example:
      govern init --key ~/.ssh/id_ed25519 --hook
    """
    folder = _enclosing_workspace(start_folder())
    if (
        hook is None
        and sys.stdin.isatty()
        and sys.stderr.isatty()
        and not (folder / ALLOWED_SIGNERS).exists()
    ):
        hook = click.confirm("Check each commit with a pre-commit hook?", default=True, err=True)
    written = init_workspace(folder, key=key, template=template, hook=bool(hook), ci=ci)
    click.echo("\n".join(f"wrote {path}" for path in written) or "Nothing was missing.")
    steps = {
        "Before freezing a plan, enrol a key: govern init --key FILE": not (
            folder / ALLOWED_SIGNERS
        ).exists(),
        "Turn the hook on: pre-commit install": hook,
        "To check each commit: govern init --hook": hook is None and written,
        "Set the repository variable GOVERN_REQUIREMENT to what pip should install, such as "
        "`evalgovern[site,data] @ git+URL@COMMIT`.": ci,
        "Next: list your sources and endpoints in registry/, then run `govern pin`.": written,
    }
    for step in filter(steps.get, steps):
        click.echo(step, err=True)


def _enclosing_workspace(folder: Path) -> Path:
    """From a workspace's own registry/ or preregistrations/, that workspace: never a new one inside it."""
    is_inside = folder.name in (REGISTRY, PLANS) and (folder.parent / REGISTRY / "lock").is_dir()
    return folder.parent if is_inside else folder
