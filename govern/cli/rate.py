"""govern rate"""

from pathlib import Path

import click

from govern.cli import options
from govern.cli.output import REPORT_FORMATS, hint, print_result, say

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@options.study_argument()
@click.option("--export", type=_FILE, metavar="FILE", help="Write the sheet for raters, as .csv or .xlsx.")
@click.option(
    "--import", "sheets", type=_FILE, metavar="FILE", multiple=True, help="Import one rater's graded sheet."
)
@click.option(
    "--confirm", is_flag=True, help="Import a sheet even if most of its grades contradict the scorer."
)
@options.key_option
@options.format_option(*REPORT_FORMATS)
def rate(
    study: str,
    export: Path | None,
    sheets: tuple[Path, ...],
    confirm: bool,
    key: str | None,
    output_format: str,
) -> None:
    """Have people grade a run's responses, without knowing the arms.

    The result is signed when the last sheet is imported.
    Exits 0 whatever the verdict: gate a release on `govern report`.

    \b
    Examples:
      govern rate release-gate --export sheet.csv
      govern rate release-gate --import ann.csv --import bo.xlsx
    """
    from govern.run.rating.command import export_sheet, import_sheets
    from govern.support.wording import counted

    if bool(export) == bool(sheets):
        raise click.UsageError("give either --export or --import")
    if export:
        exported = export_sheet(options.current_workspace(), study, export)
        say(f"Wrote {counted(exported.rows, 'row')} to {export}, for {counted(exported.raters, 'rater')}.")
        hint(
            "Each rater answers the criterion of every row under `grade`, with yes or no, in their own copy."
        )
        hint(f"Next: govern rate {study} --import FILE")
        return
    imported = import_sheets(options.current_workspace(), study, sheets, key=key, confirm=confirm)
    for file in imported.replaced:
        hint(f"This replaces the grades of {file}. Another rater's sheet needs a file name of its own.")
    if not imported.sheets_needed or output_format != "text":
        print_result(imported.report, output_format)
    if imported.sheets_needed:
        hint(
            f"Took the grades. {study} is still awaiting those of {counted(imported.sheets_needed, 'rater')}."
        )
        hint(f"Next: govern rate {study} --import FILE")
