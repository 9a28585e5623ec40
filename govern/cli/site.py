"""govern site"""

from contextlib import suppress
from pathlib import Path

import click

from govern.cli.options import current_workspace
from govern.cli.output import hint, say


@click.command()
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Where to build it. Default: build/site."
)
@click.option(
    "--check", is_flag=True, help="Write nothing, and exit 1 if the pages in site/ are stale or edited."
)
@click.option("--serve", is_flag=True, help="Then show it on this machine, until Ctrl-C.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="The port for --serve. Default: 8000."
)
def site(out: Path | None, check: bool, serve: bool, port: int) -> None:
    """Verify every study, and build the site that an auditor reads.

    Writes its pages into site/, beside any of your own. Exits 3 if any evidence does not verify.

    \b
    Examples:
      govern site --serve
      govern site --check
    """
    from govern.site import build_site
    from govern.site.serve import preview_server

    if check and (serve or out):
        raise click.UsageError("--check builds nothing, so it takes neither --out nor --serve")
    folder = build_site(current_workspace(), out=out, check=check)
    say("The pages in site/ are up to date." if check else f"Built {folder / 'index.html'}")
    if serve:
        with preview_server(folder, port) as server, suppress(KeyboardInterrupt):
            hint(f"Serving it at http://127.0.0.1:{server.server_port}/ until Ctrl-C.")
            server.serve_forever()
