"""A plan asks for a measurement that its arms or endpoints cannot give.

| The plan has | It needs |
|---|---|
| a pairwise endpoint | a `baseline` and another arm |
| `ratings` | three arms or more |
| `correlations` | two metrics that three arms or more all have, trivial arms aside |
| a scorer that reads likelihoods, or `contamination` | every arm to be a local model, and none on llama.cpp |
| an `imported` scorer | every arm to be `recorded` |
| `substitution` | a local `reference`, another arm, and an endpoint that generates text without tools |
| `calibration` | labelled examples in the registry; `labellers` for `alternative_annotator` |
| `looks` | a blocking rule on a rate, without `basis: estimate`; no endpoint that people grade |
| `spot_check` | a scorer that says yes or no of one response, and no blocking rule on `@gap` or `@spread` |
| `spot_check`, or the `people` scorer | a policy that requires no independent run |
| `standing: true` | a `pending` arm, a blocking rule about it, and no `attempts` |
| `reuse`, or `pending` with a `url` | `standing: true` |
| a GGUF model | `engine: llama.cpp`, which runs nothing else |
| an `engine` | no `chat_template: none`; on an arm, whatever engine its source names |
| a `runner` | that runner installed |
| a `url` | `http` or `https`, with no password, query or fragment in it |
"""

from collections.abc import Iterator

from govern.backends.catalogue import runner_class
from govern.checks.likelihoods import lacking_likelihoods
from govern.checks.problem import Problem
from govern.checks.scope import Scope
from govern.core.format.engines import Engine, is_server
from govern.core.format.plan import Arm, Plan
from govern.core.format.registry import INDEPENDENT_RUN, PLAIN_URL
from govern.probes.catalogue import open_probes
from govern.scorers.base import Scorer
from govern.scorers.built_in import BuiltInScorer
from govern.sources.models import is_gguf
from govern.support.wording import shortlist
from govern.workspace.yaml_file import KeyPath


def check(scope: Scope) -> Iterator[Problem]:
    for path, _, arm in scope.arms():
        yield from _arm(path, arm)
        yield from _engine(path, arm, scope)
    for path, plan, name, planned in scope.planned():
        scorer = scope.scorers[name]
        if (judge := scorer.endpoint.scorer.judge) and judge in scope.sources:
            yield from _weights(("sources", judge), judge, scope.sources[judge].engine, scope)
        yield from _imported(path, plan, scorer)
        yield from _likelihoods(path, plan, name, scorer)
        if (
            planned.spot_check or _is_built_in(scorer, "people")
        ) and INDEPENDENT_RUN in scope.contents.registry.policy.require:
            yield Problem(
                path,
                f"people grade `{name}`, and the policy requires an independent run",
                "The runner signs the rows, and the grades would only come afterwards.",
                "Score it without people, or move the study to a workspace without that policy.",
            )
    yield from scope.unsound("unsound-plan")
    for study, plan in scope.plans.items():
        # A plan that stands in for the YAML's has had its arms bound.
        if plan.standing and not plan.pending and scope.plan is None:
            why, fix = (
                "Each run binds that arm to a candidate.",
                "Add an arm such as `{pending: The candidate.}`.",
            )
            yield Problem(("plans", study, "standing"), "a standing gate needs a `pending` arm", why, fix)


def _is_built_in(scorer: Scorer, kind: str) -> bool:
    """It goes by name, since importing every scorer's class would slow down each commit."""
    return isinstance(scorer, BuiltInScorer) and scorer.kind == kind


def _arm(path: KeyPath, arm: Arm) -> Iterator[Problem]:
    if arm.runner and runner_class(arm) is None:
        fix = "Check the name, and install the package that has it."
        yield Problem(
            (*path, "runner"), f"there is no runner `{arm.runner}`", "The arm could not be run.", fix
        )
    if arm.url and not PLAIN_URL.fullmatch(arm.url):
        yield Problem(
            (*path, "url"),
            "`url` must be a plain http or https address, without a password or a query",
            "The plan is signed and published, with any secret in it.",
            "Write it as http://localhost:8000/v1, and name the variable that holds a key in `key_env`.",
        )


def _engine(path: KeyPath, arm: Arm, scope: Scope) -> Iterator[Problem]:
    why = "The result would claim a setting that was never applied."
    if is_server(arm.engine) and arm.chat_template == "none":
        fix = "Write the Jinja text of a template there, or use the transformers engine."
        yield Problem((*path, "chat_template"), f"{arm.engine} cannot ask without a template", why, fix)
    source = scope.sources.get(arm.model or "")
    if source and source.engine and not arm.engine:
        message = f"the `engine` of `{arm.model}` applies only where it judges, and this arm names none"
        yield Problem(path, message, why, f"Give the arm its own, such as `engine: {source.engine}`.")
    elif arm.model:
        yield from _weights(path, arm.model, arm.engine, scope)


def _weights(path: KeyPath, name: str, engine: Engine | None, scope: Scope) -> Iterator[Problem]:
    files = scope.facts[name].files if name in scope.facts else {}
    if files and is_gguf(files) != (engine == "llama.cpp"):
        message, fix = (
            (f"`{name}` is a GGUF file, which only llama.cpp runs", "Add `engine: llama.cpp`.")
            if is_gguf(files)
            else (
                f"llama.cpp runs only GGUF files, and `{name}` is not one",
                "Convert it, or remove `engine`.",
            )
        )
        yield Problem(path, message, "The model could not be loaded.", fix)


def _imported(path: KeyPath, plan: Plan, scorer: Scorer) -> Iterator[Problem]:
    live = [name for name, arm in plan.arms.items() if not arm.recorded]
    if live and _is_built_in(scorer, "imported"):
        yield Problem(
            path,
            f"`{path[-1]}` takes its scores from a log, which these arms do not have: {shortlist(live)}",
            "Nothing would score the responses that govern gets from them.",
            "Make each `recorded: PATH`. To have govern run the harness, use a source of `kind: task`.",
        )


def _likelihoods(path: KeyPath, plan: Plan, name: str, scorer: Scorer) -> Iterator[Problem]:
    fix = "Run them as local models, with `model: SOURCE` (not llama.cpp), or move this to another study."
    if scorer.weighs:
        yield from lacking_likelihoods(path, f"`{name}`", plan.arms, fix)
        return
    for key in (probe.planned.key for probe in open_probes(plan, name) if probe.weighs):
        yield from lacking_likelihoods((*path, key), f"the {key} test", plan.arms, fix)
