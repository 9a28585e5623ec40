"""govern run"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from govern.cli import options
from govern.cli.output import REPORT_FORMATS, hint, print_appended, print_result, say

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@options.study_argument()
@click.option(
    "--as", "name", metavar="NAME", help="For a standing gate: names this run, the study STUDY.NAME."
)
@options.bind_option
@click.option(
    "--finish", is_flag=True, help="Close the unfinished attempt, and count the unanswered items as missing."
)
@click.option("--void", is_flag=True, help="Cancel the unfinished attempt, if it has stored no response.")
@click.option("--reason", metavar="TEXT", help="With --void: what went wrong, for whoever reads the ledger.")
@click.option(
    "--pack", type=_FOLDER, metavar="DIR", help="Sign the attempt, and write a job for `govern work`."
)
@click.option(
    "--collect", type=_FOLDER, metavar="DIR", help="Check a job that has been done, and sign its result."
)
@options.machine_options
@options.allow_code_option
@options.key_option
@options.offline_option
@options.format_option(*REPORT_FORMATS)
def run(
    study: str,
    name: str | None,
    bind: dict[str, str],
    finish: bool,
    void: bool,
    reason: str | None,
    pack: Path | None,
    collect: Path | None,
    allow_code: bool,
    key: str | None,
    offline: bool,
    output_format: str,
    **machine: Any,
) -> None:
    """Run a frozen plan, and sign the result.

    The attempt is committed before the first token. After an interruption, the same command resumes it.
    Exits 0 whatever the verdict: gate a release on `govern report`. Exits 2 while it awaits grades.

    \b
    Examples:
      govern run release-gate
      govern run release-gate --bind candidate=checkpoint-400
      govern run release --as week-2 --bind candidate=checkpoints/step-400
      govern run release-gate --pack ../job
      govern run release-gate --void --reason "The server was down."
    """
    from govern.run import attempt as steps
    from govern.run.gate import run_name

    own = run_name(study, name)
    if void or reason is not None:
        _void(own, reason if void else None, key, others=bind or finish or pack or collect)
        return
    if pack and (collect or finish):
        raise click.UsageError("--pack goes with neither --collect nor --finish")
    if (pack or collect) and any(machine.values()):
        raise click.UsageError("give --device, --batch-size and --scheduler to `govern work`")
    if collect and bind:
        raise click.UsageError("--bind goes with --pack, which signs the attempt")
    workspace, deliver = options.current_workspace(), partial(print_result, output_format=output_format)
    if pack:
        from govern.audit.status import work_step

        steps.pack(
            workspace, study, pack, name=name, key=key, bind=bind, offline=offline, allow_code=allow_code
        )
        say(f"Signed the attempt, and packed its job in {pack}")
        hint(f"Next: {work_step(workspace, own, pack)}, then govern run {own} --collect {pack}")
    elif collect:
        deliver(steps.collect(workspace, own, collect, key=key, finish=finish))
    else:
        with options.progress_bar() as progress:
            steps.run(
                workspace,
                study,
                name=name,
                key=key,
                bind=bind,
                offline=offline,
                finish=finish,
                allow_code=allow_code,
                progress=progress,
                deliver=deliver,
                **machine,
            )


def _void(study: str, reason: str | None, key: str | None, *, others: object) -> None:
    from govern.run.void import void

    if reason is None:
        raise click.UsageError("--void and --reason go together")
    if others:
        raise click.UsageError("--void goes with none of --bind, --finish, --pack and --collect")
    ended = void(options.current_workspace(), study, reason, key=key)
    print_appended(ended)
    hint(ended.advice)
    hint(f"Next: {ended.next}")
