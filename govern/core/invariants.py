"""What a later record must keep of an earlier one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from govern.core.changes import changes_between
from govern.core.errors import BreachError
from govern.core.format.frozen import Frozen
from govern.core.format.lock import SourceFacts
from govern.core.format.plan import Arm
from govern.core.format.records import Artifact, Attempt, Change
from govern.core.gates.binding import bound_arm

REACH = ("url", "name", "key_env", "request")  # The keys that say how a served arm is reached.


def floors_of(frozen: Frozen, endpoint: str) -> dict[str, float]:
    calibration = frozen.plan.endpoints[endpoint].calibration
    return {str(name): floor for name, floor in calibration.floors.items()} if calibration else {}


def lowered_floors(before: Mapping[str, float], now: Mapping[str, float]) -> Iterator[str]:
    """The measures whose floor is gone, or easier to meet."""
    for measure, floor in before.items():
        sign = -1 if measure == "unclear" else 1
        if measure not in now or sign * now[measure] < sign * floor:
            yield measure


def check_floors(new: Frozen, measured: Iterable[Frozen]) -> None:
    """Moved goalposts: a floor set after its judge's agreement is known would always be met."""
    for old in measured:
        for name in new.endpoints:
            for earlier in _same_judge(new, name, old):
                floors = floors_of(old, earlier)
                if measure := next(lowered_floors(floors, floors_of(new, name)), None):
                    raise BreachError(
                        "floor-lowered",
                        f"the {measure} floor of '{name}' was {floors[measure]} when its judge was measured",
                        fix="Put that floor back, or use another judge.",
                    )
                _check_examples(new, name, old, earlier)


def check_unpiloted(frozen: Frozen, piloted: set[str]) -> None:
    for name in frozen.endpoints:
        if not piloted.isdisjoint(frozen.tasks[name].items.prompts):
            raise BreachError("unsound-plan", f"'{name}' holds items that a pilot has already run")


def check_same_draw(old: Frozen, new: Frozen) -> None:
    """Seed shopping: once the nonce is known, any change to a pool or count would choose the items."""

    def inputs(frozen: Frozen) -> object:
        planned = frozen.plan.endpoints.items()
        counts = {name: (p.items, p.calibration and p.calibration.items) for name, p in planned}
        pools = {name: (t.items, t.calibration) for name, t in frozen.tasks.items()}
        return frozen.plan.seed, frozen.plan.looks, counts, pools

    if inputs(old) != inputs(new):
        raise BreachError(
            "bad-witness",
            "the seed has been witnessed, so the seed, the looks, the endpoints, their pools and counts "
            "cannot change",
            fix="Put them back, or withdraw the study and start another.",
        )


def differs_only_in_reach(old: Frozen, new: Frozen) -> bool:
    """Whether the two ask the same of the same arms, and at most reach a server in another way."""

    def is_reach(change: Change) -> bool:
        if change.path[:2] != ["plan", "arms"] or len(change.path) < 4:
            return False
        arm, key = map(str, change.path[2:4])
        return key in REACH and bool(old.plan.arms[arm].url and new.plan.arms[arm].url)

    return old.tasks == new.tasks and all(map(is_reach, changes_between(old, new)))


def pinned_artifact(
    frozen: Frozen, name: str, arm: Arm, bound: Mapping[str, SourceFacts] | None = None
) -> Artifact:
    """What an arm that is not recorded must be. `bound` has the facts of the models that an attempt binds."""
    if arm.python:
        return Artifact.of(arm, frozen.runners[name].files, {})
    facts = {**(bound or {}), **frozen.facts}
    files, adapter_files = (facts[source].files if source else {} for source in (arm.model, arm.adapter))
    return Artifact.of(arm, files, adapter_files)


def check_artifacts(frozen: Frozen, attempt: Attempt) -> None:
    """Swapped model: an attempt runs the frozen arms, with the frozen files."""
    if attempt.artifacts.keys() != frozen.plan.arms.keys():
        raise BreachError("artifact-changed", "the attempt's arms are not the plan's")
    if attempt.sources.keys() != attempt.facts.keys() or not all(f.files for f in attempt.facts.values()):
        raise BreachError("artifact-changed", "a source that the attempt binds is not pinned")
    for name, artifact in attempt.artifacts.items():
        arm = frozen.plan.arms[name]
        if arm.pending and artifact.arm.model in attempt.facts:
            arm = bound_arm(name, arm, artifact.arm.model)
        if arm.recorded:
            expected = Artifact.of(arm, artifact.files, {})
        else:
            expected = pinned_artifact(frozen, name, arm, attempt.facts)
        if arm.pending or artifact != expected:
            raise BreachError("artifact-changed", f"arm '{name}' is not the artifact that was frozen")


def _check_examples(new: Frozen, name: str, old: Frozen, earlier: str) -> None:
    """A handful of examples, under a seed of one's choice, would meet any floor."""
    planned, measured = new.plan.endpoints[name].calibration, old.tasks[earlier].calibration
    if not (planned and measured and floors_of(old, earlier) and _labels(new, name) == _labels(old, earlier)):
        return
    if planned.items != "all" and planned.items < len(measured.ids):
        raise BreachError(
            "floor-lowered",
            f"the judge of '{name}' was measured on {len(measured.ids)} examples, and fewer would be easier",
            fix="Put `calibration.items` back, or use another judge.",
        )


def _same_judge(new: Frozen, name: str, old: Frozen) -> Sequence[str]:
    """The endpoints of `old` on which this endpoint's judge was measured, under whatever name."""
    same = [earlier for earlier in old.endpoints if _judge(old, earlier) == _judge(new, name)]
    if name in same:
        return [name]
    return [earlier for earlier in same if _labels(old, earlier) == _labels(new, name)]


def _judge(frozen: Frozen, name: str) -> object:
    scorer = frozen.endpoints[name].scorer
    if served := frozen.served_judges.get(scorer.judge or ""):
        return scorer.kind, served.name  # At another address it is still the same judge.
    return scorer.kind, frozen.facts[scorer.judge].files if scorer.judge else None


def _labels(frozen: Frozen, name: str) -> object:
    calibration = frozen.endpoints[name].calibration
    return sorted(frozen.facts[calibration.source].files.values()) if calibration else None
