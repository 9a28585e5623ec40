"""A ledger against what git remembers of it: deleting or replacing a record hides nothing."""

from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta

from govern.audit.exposure import Footprint
from govern.core.errors import GovernError, ledger_finding
from govern.core.evidence import Evidence
from govern.core.findings import PLANS, Finding, errors_in
from govern.core.format.names import ledger_folder
from govern.ledger.history import History, Version
from govern.workspace.layout import ALLOWED_SIGNERS

_LATE_COMMIT = timedelta(days=1)
_RUN = ("attempt", "result")


def against_history(history: History, evidence: Evidence) -> Iterator[Finding]:
    yield from _rewritten(history, evidence)
    yield from _unmerged(history, evidence)
    yield from _lost(history, evidence)
    if not evidence.is_broken:
        yield from _uncommitted(history, evidence)


def check_no_rival(history: History, evidence: Evidence, since: History | None = None) -> None:
    """Refuse if one more record would fork the ledger from a run or a withdrawal that is elsewhere.

    Given an earlier history, also refuse for any record that has arrived since, as by a fetch.
    """
    known = {version.blob for version in (since or history).elsewhere_of(evidence.study)}
    for version in _lacking(history, evidence):
        if version.lost and version.kind in _RUN:
            finding = next(_lost(history, evidence))
            raise GovernError(f"{finding.file}: {finding.message}", fix=finding.fix)
        if not version.lost and (version.kind in (*_RUN, "withdrawal") or version.blob not in known):
            raise GovernError(
                f"commit {version.commit[:12]}, on another branch, holds {version.name} of {evidence.study}, "
                "so a record signed here would fork the ledger",
                fix="Any responses are kept. Merge that branch or switch to it, then run this again.",
            )


def history_gaps(history: History, studies: Collection[str]) -> Iterator[Finding]:
    """What concerns no one study of the workspace."""

    def warning(rule: str, message: str, fix: str = "", file: str = PLANS) -> Finding:
        return Finding(rule, "warning", file, 1, message, fix=fix)

    if history.shallow:
        message = "this is a shallow clone, so removed or rewritten records may be out of sight"
        yield warning("shallow-clone", message, "git fetch --unshallow")
    for home, study in sorted({(version.home, version.study) for version in history.vanished}):
        yield warning("removed-study", f"another workspace, ./{home}, once held records of a study '{study}'")
    for study in sorted({version.study for version in history.elsewhere}.difference(studies)):
        if (last := max(history.elsewhere_of(study), key=lambda version: version.name)).lost:
            fix = f"To put it back: git checkout {last.commit[:12]} -- {ledger_folder(study)}"
            yield warning(
                "lost-run", f"this clone ran a study '{study}', which no branch holds any more", fix
            )
        else:
            yield warning("other-branch", f"another branch holds a study '{study}'", "Merge that branch.")
    if ALLOWED_SIGNERS in history.uncommitted:
        yield warning("uncommitted", "a clone would not have these signers", "Commit it.", ALLOWED_SIGNERS)


def footprint_of(study: str, files: Mapping[str, bytes], history: History | None) -> Footprint:
    """With the records that git has and the ledger lacks."""
    if history is None:
        return Footprint.of(study, files)
    versions = (v for v in (*history.own_of(study), *history.elsewhere_of(study)) if v.signed)
    lost = [version for version in versions if not history.is_held(version, files)]
    restored = {version.name: history.content(version) for version in lost}
    whole = dict(sorted({**restored, **files}.items()))
    footprint = Footprint.of(study, whole)
    # Where two records had one name, only one of them has been counted.
    footprint.is_whole &= all(history.is_held(version, whole) for version in lost)
    return footprint


def _rewritten(history: History, evidence: Evidence) -> Iterator[Finding]:
    times = {record.name: record.time for record in evidence.ledger.records}
    reported = {finding.file.rpartition("/")[2] for finding in errors_in(evidence.findings)}
    for version in history.own_of(evidence.study):
        commit, name = f"commit {version.commit[:12]}", version.name
        if history.is_held(version, evidence.files):
            if (time := times.pop(name, None)) and version.time - time > _LATE_COMMIT:
                message = f"it is dated {time:%F}, but git first has it on {version.time:%F}"
                yield _warning("backdated", evidence, name, f"{message}: backdated, or squashed")
        elif not version.signed or history.is_reformatted(version, evidence.files):
            yield _warning("history-rewritten", evidence, name, f"{commit} edited it without signing it")
        elif name not in reported:
            reported.add(name)
            fate = "replaced" if name in evidence.files else "removed"
            message = f"{commit} holds a record that has since been {fate}"
            yield ledger_finding("history-rewritten", evidence.study, name, message)


def _lacking(history: History, evidence: Evidence) -> list[Version]:
    """The records that this clone has elsewhere, in the ledger's order."""
    versions = history.elsewhere_of(evidence.study)
    return sorted((v for v in versions if not history.is_held(v, evidence.files)), key=lambda v: v.name)


def _has_forked(lacking: list[Version], evidence: Evidence) -> bool:
    last = evidence.ledger.records[-1].name[:4] if evidence.ledger.records else ""
    return any(version.name[:4] <= last for version in lacking)


def _unmerged(history: History, evidence: Evidence) -> Iterator[Finding]:
    study, lacking = evidence.study, [version for version in _lacking(history, evidence) if not version.lost]
    runs = [version for version in lacking if version.kind in _RUN]
    # Best of many: both branches went on from the same record, and both ran.
    if runs and evidence.ledger.runs and _has_forked(lacking, evidence):
        message = f"commit {runs[0].commit[:12]}, on another branch, holds a run that is not counted here"
        fix = f"Merge that branch, then: govern withdraw {study} --reason ..."
        yield ledger_finding("forked-ledger", study, runs[0].name, message, fix=fix)
    elif lacking:
        message = f"commit {lacking[0].commit[:12]}, on another branch, holds a record that is not here"
        yield _warning("other-branch", evidence, lacking[0].name, message, "Merge that branch.")


def _lost(history: History, evidence: Evidence) -> Iterator[Finding]:
    """Run until it passes: a run that a reset, a detached HEAD or an aborted rebase left behind."""
    lacking = _lacking(history, evidence)
    if not (
        lost := [
            version for version in lacking if version.lost and version.kind in (*_RUN, "pilot-start", "pilot")
        ]
    ):
        return
    study, last = evidence.study, lost[-1]
    message = f"this clone signed this {last.kind}, and no branch holds it any more"
    # Two lost records with one number are a fork too.
    if _has_forked(lacking, evidence) or len({v.name[:4] for v in lost}) < len(lost):
        fix = f"The ledger has forked from it, so neither can stand: govern withdraw {study} --reason ..."
    else:
        fix = f"Put it back with `git checkout {last.commit[:12]} -- {ledger_folder(study)}`, and commit."
    # Where the ledger has a run, the lost one may be what takes its pass away.
    is_error = evidence.ledger.runs and any(version.kind in _RUN for version in lost)
    yield ledger_finding(
        "lost-run", study, last.name, message, severity="error" if is_error else "warning", fix=fix
    )


def _uncommitted(history: History, evidence: Evidence) -> Iterator[Finding]:
    # History is asked first, since `git status` is silent on a ledger behind a link or in a submodule.
    committed = {version.name for version in history.own_of(evidence.study)}
    paths = [f"{ledger_folder(evidence.study)}/{name}" for name in evidence.files]
    unknown = [record.name for record in evidence.ledger.records if record.name not in committed]
    for path in (unknown or [path for path in paths if path in history.uncommitted])[:1]:
        fix = "Run the command that wrote it again, which commits it."
        yield _warning("uncommitted", evidence, path.rpartition("/")[2], "this file is not committed", fix)


def _warning(rule: str, evidence: Evidence, file: str, message: str, fix: str = "") -> Finding:
    return ledger_finding(rule, evidence.study, file, message, severity="warning", fix=fix)
