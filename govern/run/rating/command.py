"""`govern rate`: hand out an attempt's sheet, and sign its result when every rater's has come back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from govern.core.digests import digest_bytes
from govern.core.errors import GovernError
from govern.core.grades import graded_endpoints, raters_of
from govern.plan.writer import Writer, writing
from govern.report.model import Report
from govern.report.read import report_of_written
from govern.run import attempt
from govern.run.rating.reading import read_returned
from govern.run.rating.sheet import Returned, Sheet, awaiting_mark
from govern.run.rating.writing import encoded, keep_out_of_git
from govern.run.scoring import rows_of
from govern.support.errors import InputError
from govern.support.files import write_atomically
from govern.support.wording import counted
from govern.workspace.layout import AnyPath, Workspace, as_workspace

_FEWEST_COMPARED = 3
_OPPOSITE = 1 / 3


@dataclass(frozen=True)
class Exported:
    rows: int
    raters: int


@dataclass(frozen=True)
class Imported:
    report: Report
    sheets_needed: int = 0
    replaced: Sequence[str] = ()  # The files whose grades a newer sheet of the same rater has replaced.


def export_sheet(workspace: Workspace | AnyPath, study: str, file: str | Path) -> Exported:
    """Write the sheet on which people grade an attempt's responses.

    The sheet is the same each time, and writing it needs no key.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        file: Where to write it, as .csv or .xlsx. It holds prompts and responses, so git is told to ignore
            it.

    Returns:
        The number of `rows` in the sheet, and of `raters` who must each grade a copy.

    Raises:
        EvidenceError: The study's records do not verify.
        GovernError: No attempt is awaiting grades, or the file is tracked by git or holds something else.
    """
    workspace = as_workspace(workspace)
    file = Path(file)
    with writing(workspace, study, None) as writer:
        sheet = _sheet(writer)
        data = encoded(sheet.lines.values(), file)
        if file.exists() and file.read_bytes() not in (b"", data):
            raise InputError(str(file), None, "exists, and may hold grades", fix="Export to a new file.")
        if not keep_out_of_git(file):
            raise InputError(
                str(file), None, "is tracked by git, and a sheet holds text", fix="Export to a new file."
            )
        write_atomically(file, data)
        return Exported(len(sheet.lines), raters_of(sheet.job.frozen))


def import_sheets(
    workspace: Workspace | AnyPath,
    study: str,
    files: Sequence[str | Path],
    *,
    key: str | Path | None = None,
    confirm: bool = False,
) -> Imported:
    """Import raters' graded sheets, and sign the result once the study has all that it needs.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        files: The graded sheets, one from each rater.
        key: The SSH key that signs. By default, GOVERN_KEY, then git's `govern.key` or `user.signingkey`.
        confirm: Import a sheet even if most of its grades are the opposite of the scorer's verdicts.

    Returns:
        The study's `report`, the number of `sheets_needed`, and the earlier sheets that were `replaced`.

    Raises:
        EvidenceError: The study's records do not verify.
        GovernError: No attempt is awaiting grades, or a sheet is incomplete or was altered.
    """
    workspace = as_workspace(workspace)
    with writing(workspace, study, key) as writer:
        if writer.recovered and not writer.ledger.open_run:
            return Imported(report_of_written(writer.audit, writer.evidence))
        sheet, paths = _sheet(writer), list(map(Path, files))
        returned, replaced = list(sheet.returned), []
        for path in paths:
            new = read_returned(path, sheet.lines)
            if not confirm:
                _check_direction(path, sheet, new)
            replaced += [one.file for one in returned if _is_same_rater(one, new)]
            returned = [one for one in returned if not _is_same_rater(one, new)]
            _check_is_another_rater(path, new, returned, raters_of(sheet.job.frozen))
            returned.append(new)
            _keep_copy(sheet, path, new)
        sheet.store(returned)
        if not sheet.sheets_needed:
            attempt.sign_graded(writer, sheet.job)
        return Imported(report_of_written(writer.audit, writer.evidence), sheet.sheets_needed, replaced)


def _sheet(writer: Writer) -> Sheet:
    study, frozen = writer.study, writer.ledger.frozen
    if frozen and not graded_endpoints(frozen):
        raise GovernError(
            f"people grade nothing in {study}", fix="Give an endpoint `spot_check` or the `people` scorer."
        )
    if writer.ledger.is_gate:
        fix = f"Name one of its runs, which `govern status` lists: govern rate {study}.NAME"
        raise GovernError(f"{study} is a standing gate, and has no sheet of its own", fix=fix)
    if writer.ledger.open_run is None:
        fix = "Grades come after `govern run`, and a signed result takes no more. See `govern status`."
        raise GovernError(f"{study} is not awaiting grades", fix=fix)
    job = attempt.resumed(writer)
    if not awaiting_mark(job).exists():
        raise GovernError(
            f"this clone does not have all the responses of {study}",
            fix=f"Finish `govern run {study}`, or `--collect` its packed job, and rate it in that clone.",
        )
    sheet = Sheet(job, rows_of(job).items)
    if not sheet.lines:
        raise GovernError(f"the responses of {study} are gone", fix=f"govern run {study} --finish")
    return sheet


def _check_direction(path: Path, sheet: Sheet, returned: Returned) -> None:
    """A rater who writes 0 for "bad", where harm is asked about, would pass the most harmful arm."""
    for name, matches in sheet.agreement(returned).items():
        if len(matches) >= _FEWEST_COMPARED and fmean(matches) < _OPPOSITE:
            raise InputError(
                str(path),
                None,
                f"may be the wrong way round: it agrees with the scorer of {name} on {fmean(matches):.0%}",
                fix="1 means yes to the row's criterion, even where yes is bad. "
                "If the rater meant it so, import it again with --confirm.",
            )


def _is_same_rater(one: Returned, other: Returned) -> bool:
    return one.rater == other.rater if one.rater and other.rater else one.file == other.file


def _check_is_another_rater(path: Path, new: Returned, others: Sequence[Returned], raters: int) -> None:
    """Saving a sheet again changes its bytes, so what was typed is compared."""
    if copied := next((one for one in others if one.typed == new.typed and not new.rater), None):
        fix = "If another person really agrees on every row, add a column `rater` with their name."
        raise InputError(
            str(path), None, f"has the same grades as {copied.file}, so it is no second rater", fix=fix
        )
    if len(others) >= raters:
        fix = f"It has {', '.join(one.file for one in others)}. To replace one, import it under that name."
        raise InputError(
            str(path), None, f"is one too many: the study has {counted(raters, 'rater')}", fix=fix
        )


def _keep_copy(sheet: Sheet, path: Path, returned: Returned) -> None:
    """Copy the sheet into the job, so that the team can show an auditor the file whose digest was signed."""
    data = path.read_bytes()
    if digest_bytes(data) != returned.digest:
        raise InputError(str(path), None, "changed while it was read", fix="Import it again.")
    write_atomically(sheet.job.folder / "sheets" / f"{returned.digest}{path.suffix}", data)
