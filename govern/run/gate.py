"""Beginning or resuming a run of a standing gate."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from govern.audit.workspace import Audit
from govern.core.errors import GovernError
from govern.core.evidence import Evidence, Family
from govern.core.format.base import NAME_PATTERN
from govern.core.format.frozen import Frozen, GateRun
from govern.core.format.names import RECORD_NAME
from govern.core.format.records import Artifact, Attempt, Freeze, Statement
from govern.core.gates.admission import adopt, check_first_run, is_overtaken, repeated
from govern.core.gates.binding import RECORDED, derived
from govern.core.gates.candidates import candidate_number, earlier_runs, is_same_candidate
from govern.ledger.files import read_files
from govern.plan.draft import Draft
from govern.plan.reachable import check_reachable
from govern.plan.writer import Writer, writing
from govern.run.prepare import bind
from govern.workspace.layout import Workspace, plan_file


@dataclass(frozen=True)
class NewRun:
    """A run that has no record yet. It is signed with its attempt, once every check has been made."""

    frozen: Frozen
    family: Family
    command: str  # The command line that begins it.

    def sign(self, writer: Writer) -> None:
        """Another run may have begun during the checks, and this one's number would then be wrong."""
        gate = self.family.gate
        with writing(writer.workspace, gate.study, writer.key_file, as_declared=False) as holder:
            now = holder.audit.whole_family(holder.evidence)
            if holder.evidence.head != gate.head or now.runs.keys() != self.family.runs.keys():
                raise GovernError(
                    f"{gate.study} got another run or record meanwhile, so nothing was signed",
                    fix="Run the same command again.",
                )
            writer.append(Freeze(frozen=self.frozen))


def run_name(study: str, name: str | None) -> str:
    """The study that `run STUDY --as NAME` means."""
    if name is None:
        return study
    if not (re.fullmatch(NAME_PATTERN, name) and re.fullmatch(NAME_PATTERN, f"{study}.{name}")):
        raise GovernError(
            f"{name!r} cannot name a run",
            fix="Give --as letters, digits, dots, hyphens and underscores, at most 100 with the gate's name.",
        )
    return f"{study}.{name}"


@contextmanager
def running(
    workspace: Workspace,
    study: str,
    name: str | None,
    key: str | Path | None,
    bound: Mapping[str, str],
    *,
    offline: bool,
) -> Iterator[tuple[Writer, NewRun | None]]:
    """The writer of the study, or with `name` of that run of the gate, and what a new run will sign."""
    own = run_name(study, name)
    if name is None or any(map(RECORD_NAME.fullmatch, read_files(workspace.root, own))):
        with writing(workspace, own, key) as writer:
            run, signed = writer.ledger.gate_run, writer.ledger.gate
            if name and not (run and run.gate == study):
                raise name_in_use(own)
            if (
                run
                and signed
                and bound
                and _normalised(Draft.read(workspace, run.gate), signed.check_drawn(), bound) != run.bound
            ):
                named = ", ".join(f"{arm}={value}" for arm, value in run.bound.items())
                raise name_in_use(own, f", by a run that binds {named}")
            yield writer, None
        return
    with writing(workspace, study, key) as gate:
        new = _next_run(gate, own, bound, offline=offline)
    with writing(workspace, own, key, new=True) as writer:
        writer.evidence.family = new.family
        adopt(writer.ledger, new.frozen, new.family)
        yield writer, new


def name_in_use(study: str, by: str = "") -> GovernError:
    return GovernError(f"the name {study} is in use{by}", fix="Give --as a new name for each candidate.")


def check_candidate(writer: Writer, frozen: Frozen, artifacts: Mapping[str, Artifact]) -> None:
    """One artifact gets one run, counting the runs that only git knows of. An old run may not begin again."""
    family, run = writer.evidence.family, frozen.run
    if family is None or run is None:
        return
    check_first_run(frozen, artifacts, family)
    if writer.ledger.records:
        if is_overtaken(writer.study, frozen, family):
            raise GovernError(
                f"{run.gate} has been run, amended or withdrawn since {writer.study} was signed",
                fix=f"Begin a new run: govern run {run.gate} --as NAME --bind ...",
            )
        _check_latest_edition(writer.audit, family.gate)
    for study, tested in _candidates_in_git(writer.audit, family):
        if is_same_candidate(run.bound, artifacts, tested):
            raise repeated(study)


def _next_run(writer: Writer, study: str, given: Mapping[str, str], *, offline: bool) -> NewRun:
    ledger, audit = writer.ledger, writer.audit
    ledger.check_not_withdrawn()
    signed = ledger.check_drawn()
    if not signed.is_gate:
        fix = f"Leave out --as, or add `standing: true` to {plan_file(writer.study)} before it is run."
        raise GovernError(f"{writer.study} is not a standing gate", fix=fix)
    _check_name_is_free(audit, study)
    draft = Draft.read(writer.workspace, writer.study)
    ledger.check_witnessed(ledger.required | set(draft.contents.registry.policy.require))
    writer.check_may_append()
    _check_latest_edition(audit, writer.evidence)
    audit.check_may_run(ledger)
    family, bound = audit.whole_family(writer.evidence), _normalised(draft, signed, given)
    binding = bind(draft, signed.plan, bound, offline=offline)
    for name in binding.facts.keys() & signed.facts.keys():
        if binding.facts[name].files != signed.facts[name].files:
            raise GovernError(
                f"{writer.study} signed other files as '{name}'", fix="Give this model a new name."
            )
    run = GateRun(
        gate=writer.study,
        plan=ledger.check_frozen().digest,
        head=str(writer.evidence.head),
        bound=bound,
        candidate=candidate_number(signed, earlier_runs(family, family.heads)),
        after=family.heads,
    )
    frozen = derived(signed, run, binding.sources, binding.facts)
    check_reachable(frozen, run)
    options = [word for pair in bound.items() for word in ("--bind", "=".join(pair))]
    command = ["govern", "run", run.gate, "--as", study.removeprefix(f"{run.gate}."), *options]
    return NewRun(frozen, family, shlex.join(command))


def _check_name_is_free(audit: Audit, study: str) -> None:
    """git cannot merge two ledgers of one name, and some file systems ignore differences of case."""
    elsewhere = {version.study for version in audit.history.elsewhere} if audit.history else set()
    own = {version.study for version in audit.history.own} if audit.history else set()
    if study in elsewhere:
        raise name_in_use(study, ", on another branch")
    if study in own or (audit.workspace.root / plan_file(study)).exists():
        raise name_in_use(study)
    for other in {*audit.studies, *elsewhere} - {study}:
        if other.lower() == study.lower():
            raise name_in_use(other)


def _check_latest_edition(audit: Audit, gate: Evidence) -> None:
    """Moved goalposts: an old checkout holds an edition of the gate that has been replaced."""
    history = audit.history
    for version in history.elsewhere_of(gate.study) if history else ():
        if history and version.kind == "amendment" and not history.is_held(version, gate.files):
            raise GovernError(
                f"commit {version.commit[:12]}, on another branch, amends {gate.study}, and is not here",
                fix="A run takes the latest edition. Merge that branch, or delete it if it was given up.",
            )


def _candidates_in_git(audit: Audit, family: Family) -> Iterator[tuple[str, dict[str, Artifact]]]:
    """What each run that is broken, or not in this checkout, tested, unless it was voided."""
    if audit.gates is None:
        return
    history = audit.gates.history
    claims = {one.study: one.claim for one in audit.gates.absent(family.gate.study)}
    claims |= {
        one.study: run for one in family.runs.values() if one.is_broken and (run := one.ledger.gate_run)
    }
    for study, claim in claims.items():
        versions = (*history.own_of(study), *history.elsewhere_of(study))
        kinds = ("attempt",) if any(v.kind == "result" for v in versions) else ("attempt", "void")
        ends = sorted((v for v in versions if v.kind in kinds), key=lambda v: v.name)
        with suppress(ValidationError, IndexError):
            body = Statement.model_validate_json(history.content(ends[-1])).predicate.body
            if isinstance(body, Attempt):
                yield study, {arm: it for arm, it in body.artifacts.items() if arm in claim.bound}


def _normalised(draft: Draft, gate: Frozen, given: Mapping[str, str]) -> dict[str, str]:
    """The bindings, with paths relative to the workspace. A slash tells a folder from a source's name."""
    root, bound = draft.workspace.root, dict(sorted(given.items()))

    def from_root(path: str) -> str:
        whole = Path(os.path.normpath(root / path))
        return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else Path(path).as_posix()

    for name, value in bound.items():
        if not value.removeprefix(RECORDED).strip():
            raise GovernError(
                f"nothing is bound to '{name}'", fix="Give a model, a served name, or recorded:PATH."
            )
        if value.startswith(RECORDED):
            bound[name] = RECORDED + from_root(value.removeprefix(RECORDED))
        elif name in gate.plan.pending and not gate.plan.arms[name].url:
            is_name = re.fullmatch(NAME_PATTERN, value)
            is_path = (root / value).is_dir() or (value.endswith(".gguf") and (root / value).is_file())
            if not is_name or (value not in draft.contents.registry.sources and is_path):
                path = from_root(value)
                bound[name] = path if "/" in path else f"./{path}"
    return bound
