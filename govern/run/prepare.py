"""Gathering what a job needs. Everything is fetched, hashed and read before an attempt is spent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from govern.backends.base import Generate, Key
from govern.backends.responses import Responses
from govern.core.analysis.settled import settled_before
from govern.core.errors import GovernError
from govern.core.format.frozen import Frozen
from govern.core.format.lock import SourceFacts
from govern.core.format.plan import Plan
from govern.core.format.records import Artifact, Attempt
from govern.core.format.registry import Source
from govern.core.gates.binding import RECORDED, bound_arm, bound_plan
from govern.core.invariants import pinned_artifact
from govern.core.state import Ledger, Run
from govern.harnesses import read_recorded
from govern.harnesses.multiple_choice import Question
from govern.harnesses.read import recorded_digests
from govern.harnesses.scored import Imported
from govern.plan.draft import Draft
from govern.plan.materials import fetch_materials
from govern.plan.writer import scratch_folder
from govern.run.job import Job
from govern.run.job_code import JobCode
from govern.run.manifest import Manifest
from govern.scorers.choice.scorer import Choice
from govern.scorers.imported import ImportedScorer
from govern.scorers.task import TaskScorer
from govern.sources.fetch import fetch
from govern.sources.observe import observe
from govern.support.errors import InputError
from govern.workspace.layout import Workspace

Models = Literal["all", "judges", "none"]  # The models that a step will load.


@dataclass(frozen=True)
class Binding:
    """The models that a plan's pending arms turned out to be."""

    arms: Mapping[str, str] = field(default_factory=dict)
    sources: dict[str, Source] = field(default_factory=dict)
    facts: dict[str, SourceFacts] = field(default_factory=dict)


def bind(
    draft: Draft, plan: Plan, arms: Mapping[str, str], *, offline: bool, skip: Collection[str] = ()
) -> Binding:
    """Validate the named sources as a freeze would."""
    pending = plan.pending
    if unknown := arms.keys() - pending:
        raise GovernError(
            f"'{min(unknown)}' is not a pending arm of {draft.study}", fix="Leave it out of --bind."
        )
    if unbound := pending - arms.keys():
        name = min(unbound)
        fix = f"Pin its model as a source, and add --bind {name}=SOURCE."
        if plan.standing:
            kinds = "its name at the server" if plan.arms[name].url else "a model source, a model's folder"
            fix = f"Add --bind {name}=CANDIDATE, with {kinds}, or {RECORDED}PATH."
        raise GovernError(f"arm '{name}' is pending", fix=fix)
    if not arms:
        return Binding()
    bound = bound_plan(plan, arms)
    for name, value in arms.items():
        if bound.arms[name].model != value and not plan.standing:
            fix = "Name a model source. Only a standing gate binds a folder or a recording."
            raise GovernError(f"{value!r} is not the name of a source", fix=fix)
        if (source := bound.arms[name].model) and source != value:
            draft = _with_folder(draft, source, value)
    draft.check(bound, offline=offline, skip=skip)
    registry, lock = draft.contents.registry, draft.contents.lock
    names = sorted({model for name in arms if (model := bound.arms[name].model)})
    return Binding(
        arms, {name: registry.sources[name] for name in names}, {name: lock.sources[name] for name in names}
    )


def _with_folder(draft: Draft, name: str, path: str) -> Draft:
    """The draft with the folder pinned as a private model. No file is edited, so branches do not collide."""
    registry, lock = draft.contents.registry, draft.contents.lock
    if not registry.policy.private:
        raise GovernError(
            f"{path} would be bound as a private model, and the policy allows none",
            fix="Set `policy.private: true`. Or add the model to the registry with its licence, run "
            "`govern pin`, and bind it by that name.",
        )
    sources = registry.sources | {name: Source(kind="model", path=path, private=True)}
    registry = registry.model_copy(update={"sources": sources})
    facts = observe(draft.workspace.root, name, registry, lambda *_: True)
    lock = lock.model_copy(update={"sources": lock.sources | {name: facts}})
    return replace(draft, contents=replace(draft.contents, registry=registry, lock=lock))


def binding_of(attempt: Attempt, frozen: Frozen) -> Binding:
    arms = {
        name: str(attempt.artifacts[name].arm.model) for name, arm in frozen.plan.arms.items() if arm.pending
    }
    return Binding(arms, attempt.sources, attempt.facts)


def manifest_of(ledger: Ledger, run: Run) -> Manifest:
    frozen, attempt = ledger.check_drawn(), run.attempt
    settled = settled_before(attempt.body, frozen, ledger.runs)
    return Manifest(
        study=ledger.study,
        attempt=attempt.digest,
        frozen=frozen,
        artifacts=attempt.body.artifacts,
        barred=sorted(settled.barred_judges),
        failed=sorted(settled.failed_rules) if frozen.plan.looks > 1 else [],
        reused=ledger.reused,
    )


def job_folder(workspace: Workspace, study: str, run: Run) -> Path:
    return scratch_folder(workspace, study) / f"attempt-{run.attempt.body.number}-{run.attempt.digest[:12]}"


def artifacts_of(root: Path, frozen: Frozen, binding: Binding) -> dict[str, Artifact]:
    artifacts = {}
    for name, planned in frozen.plan.arms.items():
        arm = bound_arm(name, planned, binding.arms[name]) if planned.pending else planned
        if arm.recorded:
            artifacts[name] = Artifact.of(arm, recorded_digests(root / arm.recorded, arm.recorded), {})
        else:
            artifacts[name] = pinned_artifact(frozen, name, arm, binding.facts)
    return artifacts


def gather(
    root: Path,
    manifest: Manifest,
    binding: Binding,
    folder: Path,
    *,
    models: Models = "all",
    code_root: Path | None = None,
) -> Job:
    """Fetch and check the job's models, items and code. Nothing is written to its folder yet."""
    frozen = manifest.frozen
    sources, facts = binding.sources | frozen.sources, binding.facts | frozen.facts
    judges = {task.scorer.judge for task in frozen.tasks.values()}
    folders = {
        name: fetch(root, name, sources[name], facts[name]).folder
        for name in manifest.model_files()
        if models == "all" or (models == "judges" and name in judges)
    }
    job = Job(folder, manifest, fetch_materials(root, frozen), folders, JobCode(code_root or root, frozen))
    job.check_code()
    if models != "none":
        job.code.check_may_run()
    return job


def read_imports(root: Path, job: Job, copies: Mapping[str, Path] | None = None) -> dict[str, Responses]:
    """Each recorded arm's responses, from the very files that the job's artifacts name, or their `copies`."""
    recorded = {name: artifact for name, artifact in job.manifest.artifacts.items() if artifact.arm.recorded}
    expected = {}
    questions: dict[Key, Question] = {}
    imported = {}
    for task in job.frozen.tasks if recorded else ():
        if isinstance(scorer := job.scorer(task), ImportedScorer | TaskScorer):
            wanted = {item.id: scorer.wanted(item) for item in job.materials[task].items}
            spec = scorer.endpoint.scorer
            scores = {"score": spec.score} if spec.score else {name: name for name in spec.scores or ()}
            imported[task] = Imported(scores, wanted, job.frozen.repeats(task), bool(spec.binary))
            continue
        for key, ask in job.asks(task):
            if not isinstance(ask, Generate):
                raise GovernError(
                    f"{task} needs likelihoods, which govern only takes from a model that it runs",
                    fix="For multiple choice, give the scorer `method: letter`, and amend the study.",
                )
            expected[key] = ask.messages
        if isinstance(scorer, Choice):
            questions |= {key: one for key, item in job.asked(task) if (one := scorer.question(item))}
    imports = {}
    for name, artifact in recorded.items():
        file = str(artifact.arm.recorded)
        path, scaffolded = copies[name] if copies else root / file, bool(artifact.arm.scaffold)
        imports[name] = read_recorded(
            path,
            name=file,
            expected=expected,
            scaffolded=scaffolded,
            questions=questions,
            imported=imported,
            is_format_1=job.frozen.message_handling == 1,
        )
        if recorded_digests(path, file) != artifact.files:
            raise InputError(file, None, "has changed since the attempt signed it", fix="Restore it.")
    return imports
