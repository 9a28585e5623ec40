"""The power of each rule of a study's plan."""

from dataclasses import replace

from govern.audit.workspace import Audit, verified
from govern.core.analysis.offered import offered_in
from govern.core.evidence import Evidence
from govern.core.format.frozen import Frozen, GateRun
from govern.core.grades import is_by_people
from govern.core.invariants import floors_of
from govern.plan.draft import Draft
from govern.plan.power.assumptions import Assumptions, Piloted
from govern.plan.power.basis import Basis
from govern.plan.power.looks import Chances, early_chances, with_items_used
from govern.plan.power.rule import RulePower, rule_power
from govern.plan.power.spot_check import spot_check_power
from govern.workspace.layout import Workspace

_CANDIDATES = (1, 3, 10)

TARGET = 0.8  # The chance of passing that a study aims for by default.


def power(
    workspace: Workspace, study: str, assumptions: Assumptions | None = None, *, target: float = TARGET
) -> list[RulePower]:
    """For each rule, the chance of passing, and the items and labelled examples needed."""
    return power_by_candidate(workspace, study, assumptions or Assumptions(), target=target)[1]


def power_by_candidate(
    workspace: Workspace, study: str, assumptions: Assumptions, *, target: float
) -> dict[int, list[RulePower]]:
    """`power`, as that of candidate 1. For a standing gate, also that of some later candidates."""
    evidence = verified(Audit.of(workspace).without_sources(study))
    frozen, pilot = _planned(workspace, evidence), _piloted(evidence)
    if not frozen.is_gate:
        return {1: powers_of(frozen, assumptions, pilot, target)}
    runs = {k: GateRun(gate=study, plan="0" * 64, head="0" * 64, candidate=k) for k in _CANDIDATES}
    return {
        k: powers_of(frozen.model_copy(update={"run": run}), assumptions, pilot, target)
        for k, run in runs.items()
    }


def powers_of(frozen: Frozen, given: Assumptions, pilot: Piloted | None, target: float) -> list[RulePower]:
    offered, plan, powers = offered_in(frozen), frozen.plan, []
    # A rule whose chances are not known is taken never to stop the run.
    early = {rule.id: [Chances()] * (plan.looks - 1) for rule in plan.rules if rule.blocking}
    for rule in plan.rules:
        offer = offered.get(rule.whole_metric)
        if offer is None or not offer.pairable or not offer.metric.is_rate:
            items = Basis.of(frozen, rule, None).items if rule.endpoint in frozen.tasks else len(plan.arms)
            powers.append(RulePower(rule.id, items, {}))
            continue
        basis = Basis.of(frozen, rule, offer.metric)
        seen = pilot.observed(rule, plan.baseline, corrected=bool(basis.examples)) if pilot else Assumptions()
        if is_by_people(frozen.tasks[rule.endpoint]):
            seen = Assumptions()  # Nobody grades a pilot.
        assumed = given.over(seen).over(_at_floors(frozen, rule.endpoint))
        if frozen.analysis_version == 1:
            assumed = replace(assumed, unusable=None)
        if rule.is_bound and frozen.is_spot_checked(rule.endpoint, offer.metric):
            grades = plan.endpoints[rule.endpoint].spot_check or 0
            found = spot_check_power(rule, assumed, basis, grades, frozen.gate_confidence, target)
            powers.append(replace(found, from_pilot=seen != Assumptions()))
            continue
        found = rule_power(
            rule, assumed, basis, frozen.gate_confidence, plan.repeats, target, better=offer.metric.better
        )
        powers.append(replace(found, from_pilot=seen != Assumptions()))
        if rule.blocking and offer.suits_early_looks(rule):
            early[rule.id] = early_chances(
                rule, assumed, basis, frozen.budget, plan.schedule, plan.repeats, offer.metric.better
            )
    drawn = {name: len(frozen.tasks[name].items.ids) for name in frozen.endpoints if plan.looks > 1}
    return [
        with_items_used(found, drawn[rule.endpoint], plan.schedule, list(early.values()))
        if rule.endpoint in drawn
        else found
        for rule, found in zip(plan.rules, powers, strict=True)
    ]


def _at_floors(frozen: Frozen, endpoint: str) -> Assumptions:
    """The worst scorer that the plan accepts. A pairwise judge's two labels differ only by side."""
    floors = floors_of(frozen, endpoint)
    either = floors.get("accuracy") if frozen.tasks[endpoint].compares else None
    return Assumptions(
        sensitivity=floors.get("sensitivity", either), specificity=floors.get("specificity", either)
    )


def _planned(workspace: Workspace, evidence: Evidence) -> Frozen:
    ledger, draft = evidence.ledger, Draft.read(workspace, evidence.study)
    if ledger.frozen and (ledger.runs or ledger.gate):
        return ledger.frozen
    draft.check(offline=True, skip=["unreachable-rule"])
    pools = draft.pools(draft.plan, offline=True, piloted=ledger.piloted_prompts, signed=ledger.frozen)
    plan = pools.plan.model_copy(update={"seed": pools.plan.known_seed})
    return draft.draw(pools.model_copy(update={"plan": plan}), every_slice=False)


def _piloted(evidence: Evidence) -> Piloted | None:
    if not evidence.ledger.pilots:
        return None
    record = evidence.ledger.pilots[-1]
    return Piloted(record.body.frozen, evidence.rows(record))
