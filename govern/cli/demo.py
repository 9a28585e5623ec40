"""govern demo"""

import tempfile
from pathlib import Path

import click

from govern.cli.options import progress_bar
from govern.cli.output import hint, print_report, say


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
def demo(folder: Path | None) -> None:
    """Pin, freeze, run and publish a small study on real models.

    It works in DIR, or in a temporary folder, with a throwaway key. The first run downloads 1.3 GB.

    \b
    Example:
      govern demo
    """
    from govern.core.findings import errors_in
    from govern.plan.freeze import freeze
    from govern.run.attempt import run
    from govern.scaffold.demo import STUDY, set_up
    from govern.site import build_site
    from govern.sources.pin.command import pin
    from govern.support.errors import InvalidError
    from govern.workspace.git import Repository

    workspace = set_up(folder or Path(tempfile.mkdtemp(prefix="govern-demo-")))
    repository = Repository(workspace.root)
    key = repository.setting("user.signingkey")  # Named, so that the user's own GOVERN_KEY is never used.
    with progress_bar() as progress:
        hint("govern pin: fetching and hashing three models")
        if errors := errors_in(pin(workspace, progress=progress)):
            raise InvalidError("the demo's sources cannot be used", errors)
        repository.run("add", "--all")
        repository.run("commit", "--quiet", "--message", "Add the registry and the plan")
        hint(f"govern freeze {STUDY}: signing the plan")
        freeze(workspace, STUDY, key=key)
        hint(f"govern run {STUDY}: running exactly that")
        report = run(workspace, STUDY, key=key, progress=progress)
    print_report(report)
    hint("\ngovern site: verifying and publishing")
    say(f"The site: {(build_site(workspace) / 'index.html').resolve().as_uri()}")
    say(f"To look around: govern -C {workspace.root} show {STUDY} --flips")
