"""Signing a plan: the freeze, and amendments to it."""

from dataclasses import dataclass
from pathlib import Path

from govern.audit.exposure import Footprint, second_tries
from govern.audit.status import next_command
from govern.checks.signed import AMENDABLE, check_against_signed, retirement
from govern.checks.validate import plan_changes
from govern.core.changes import changes_between, changes_since
from govern.core.disclosures import disclosures
from govern.core.errors import GovernError
from govern.core.findings import PLANS, Finding, errors_in
from govern.core.format.frozen import Frozen
from govern.core.format.records import Amendment, Change, Freeze
from govern.core.state import Declaration
from govern.plan.draft import Draft
from govern.plan.reachable import unreachable_rules
from govern.plan.writer import Appended, Writer, writing
from govern.support.errors import InvalidError
from govern.workspace.layout import AnyPath, Workspace, as_workspace


@dataclass(frozen=True)
class Declared(Appended):
    """A freeze or an amendment, and the validator's warnings about its plan."""

    items: dict[str, int]  # By endpoint. With `seed: witness`, the size of its pool.
    changes: list[Change]
    post_hoc: bool
    warnings: list[Finding]
    next: str  # The next command.


def freeze(
    workspace: Workspace | AnyPath, study: str, *, key: str | Path | None = None, offline: bool = False
) -> Declared:
    """Validate a plan, draw its items, and sign and commit the record.

    Freezing an unchanged plan again changes nothing.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        key: The SSH key that signs. By default, GOVERN_KEY, then git's `govern.key` or `user.signingkey`.
        offline: Trust the lock without asking the Hub again. The record says so.

    Returns:
        The record's `file` and `digest`, the count of `items` for each endpoint, and `warnings`.

    Raises:
        InvalidError: The validator found an error, or the plan has changed since it was frozen.
        EvidenceError: The study's records do not verify.
        GovernError: There is no such plan, or it cannot be signed.
    """
    workspace = as_workspace(workspace)
    with writing(workspace, study, key, as_declared=False) as writer:
        draft, ledger = Draft.read(workspace, study), writer.ledger
        if ledger.declarations and not ledger.withdrawal:
            if changes := errors_in(plan_changes(workspace, draft.contents, study)):
                raise InvalidError(f"{study} is already frozen, and has changed since", changes)
            return _declared(writer, ledger.declarations[-1], [])
        ledger.check_unfrozen()
        frozen, warnings = _resolve(writer, draft, offline)
        writer.append(Freeze(frozen=frozen))
        return _declared(writer, ledger.declarations[-1], warnings)


def amend(
    workspace: Workspace | AnyPath,
    study: str,
    reason: str,
    *,
    key: str | Path | None = None,
    offline: bool = False,
) -> Declared:
    """Sign a change to a frozen plan, with what changed and what had been seen by then.

    Edit the plan first. A change after an attempt is post hoc: it is shown, and changes no verdict.

    Args:
        workspace: A `Workspace`, or the path of its folder or of a folder in it.
        study: The study's name: its plan's file name, without `.yaml`.
        reason: Why, in words for whoever reads the ledger. It is signed and published.
        key: The SSH key that signs. By default, GOVERN_KEY, then git's `govern.key` or `user.signingkey`.
        offline: Trust the lock without asking the Hub again. The record says so.

    Returns:
        The record's `file` and `digest`, its `changes`, whether it is `post_hoc`, and `warnings`.

    Raises:
        InvalidError: The validator found an error in the plan or the registry.
        EvidenceError: The study's records do not verify.
        GovernError: The study is not frozen, has not changed, or cannot be signed.
    """
    workspace = as_workspace(workspace)
    check_reason(reason)
    with writing(workspace, study, key, as_declared=False) as writer:
        ledger = writer.ledger
        ledger.check_not_withdrawn()
        ledger.check_frozen()
        ledger.check_may_amend()
        last = ledger.declarations[-1]
        draft = Draft.read(workspace, study)
        frozen, warnings = _on_signed_data(writer, draft) or _resolve(writer, draft, offline)
        if changes := changes_between(last.body.frozen, frozen):
            runs = writer.audit.whole_family(writer.evidence).heads if ledger.is_gate else {}
            writer.append(
                Amendment(reason=reason, seen=ledger.seen, changes=changes, frozen=frozen, runs=runs)
            )
        elif not (isinstance(last.body, Amendment) and last.body.reason == reason):
            raise GovernError(f"{study} has not changed since {last.name}", fix="Edit the plan first.")
        return _declared(writer, ledger.declarations[-1], warnings)


def check_reason(reason: str) -> None:
    if not reason.strip():
        raise GovernError("the reason is blank", fix="Say why, for whoever reads the ledger.")
    check_text(reason, "reason")


def check_text(text: str, what: str) -> None:
    if text.encode(errors="replace").decode() != text:
        raise GovernError(f"the {what} is not valid UTF-8", fix="Type it again in a UTF-8 terminal.")


def _on_signed_data(writer: Writer, draft: Draft) -> tuple[Frozen, list[Finding]] | None:
    """New rules or words for a finished study are about what it signed, even if that has moved on since."""
    last, contents, study = writer.ledger.declarations[-1], draft.contents, draft.study
    if writer.evidence.state != "finished":
        return None
    signed = last.body.frozen
    changes = changes_since(signed, draft.plan, contents.registry, contents.lock)
    edited = [change.path[1] for change in changes if change.path[0] == "plan"]
    retired = retirement(signed, draft.plan, contents.registry)
    if others := [key for key in edited if key not in AMENDABLE]:
        if retired:
            message = f"`{others[0]}` of {study} cannot be amended"
            raise GovernError(message, fix=f"Put back what was signed. {retired}")
        return None
    # With the plan unedited, the data is being amended, unless this call only finishes an earlier one.
    is_repeated = writer.recovered and writer.ledger.records[-1] is last
    has_moved = len(edited) < len(changes) or any(writer.audit.data.departures(last))
    if not has_moved or not (edited or retired or is_repeated):
        return None
    frozen = signed.model_copy(update={"plan": draft.plan})
    findings = check_against_signed(draft.workspace.root, contents, study, frozen)
    if errors_in(findings):
        raise InvalidError(f"{study} is not valid", findings)
    return frozen, findings


def _resolve(writer: Writer, draft: Draft, offline: bool) -> tuple[Frozen, list[Finding]]:
    warnings = draft.check(offline=offline)
    writer.check_key()
    ledger = writer.ledger
    signed = ledger.declarations[-1].body.frozen if ledger.declarations else None
    pools = draft.pools(draft.plan, offline=offline, piloted=ledger.piloted_prompts, signed=signed)
    frozen = draft.draw(pools)
    public = (facts.task for name, facts in frozen.facts.items() if not frozen.sources[name].private)
    code = [*frozen.code_files, *(path for task in public if task for path in task.files)]
    _check_not_ignored(writer, [path for path in code if path.endswith(".py")])
    return frozen, [*warnings, *unreachable_rules(frozen, draft.contents, draft.study, warnings)]


def _check_not_ignored(writer: Writer, paths: list[str]) -> None:
    """Refuse code that git ignores. No clone would have it, so nobody could read or replay it."""
    if ignored := sorted(
        {*writer.clone.uncommitted(paths)} - {*writer.clone.uncommitted(paths, ignored=False)}
    ):
        raise GovernError(
            f"git ignores {ignored[0]}, which is part of the study's code",
            fix="Track it. If it holds a secret, read that from an environment variable instead.",
        )


def _declared(writer: Writer, record: Declaration, warnings: list[Finding]) -> Declared:
    appended, body = writer.appended(record), record.body
    items = {name: len(body.frozen.tasks[name].items.ids) for name in body.frozen.endpoints}
    changes = body.changes if isinstance(body, Amendment) else []
    warnings = [*warnings, *(one for one in disclosures(writer.evidence) if one.rule == "thinned-pool")]
    warnings += _second_tries(writer)
    return Declared(
        appended.file,
        appended.digest,
        items,
        changes,
        record.name in writer.ledger.post_hoc,
        warnings,
        next_command(writer.evidence, writer.audit),
    )


def _second_tries(writer: Writer) -> list[Finding]:
    """What the report will say of earlier tries, while the plan can still be amended."""
    study = writer.study
    tries = second_tries(Footprint.of(study, writer.evidence.files), writer.audit.footprints(but=study))
    return [Finding(rule, "warning", f"{PLANS}/{study}", 1, message) for rule, message in tries]
