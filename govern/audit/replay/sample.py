"""The part of a study that an auditor runs again, and what that leaves out."""

from collections.abc import Sequence
from pathlib import Path

from govern.audit.replay.comparison import Remark
from govern.core.digests import derive_seed
from govern.core.draw import draw_items
from govern.core.format.frozen import Frozen, ItemList
from govern.core.format.records import Attempt
from govern.harnesses.read import recorded_digests


def left_out(root: Path, attempt: Attempt) -> dict[str, Remark]:
    """The arms that cannot be run here, each with the reason."""
    reasons = {}
    for name, artifact in attempt.artifacts.items():
        file, skipped = artifact.arm.recorded, f"arm '{name}' was not replayed"
        # An auditor's machine never calls a server, or sends a key, on the word of the team's plan.
        if artifact.arm.url:
            reasons[name] = Remark("not-replayed", f"{skipped}: it is a server")
        elif file and not (root / file).exists():
            reasons[name] = Remark("not-replayed", f"{skipped}: {file} is not in this clone")
        elif file and recorded_digests(root / file, file) != artifact.files:
            reasons[name] = Remark("replay-mismatch", f"{file} has changed since the attempt signed it")
    return reasons


def sample_of(frozen: Frozen, arms: Sequence[str], count: int, seed: str) -> tuple[Frozen, list[Remark]]:
    """The study on these arms with `count` items of each endpoint, and the figures that it cannot check."""

    def sampled(items: ItemList, name: str) -> ItemList:
        alike = items.model_copy(update={"strata": []})
        return draw_items(alike, min(count, len(items.ids)), derive_seed("replay", seed), name)

    tasks, unchecked = {}, []
    for name, planned in frozen.plan.endpoints.items():
        task = frozen.tasks[name]
        if task.compares and frozen.plan.baseline not in arms:
            unchecked.append(f"{name}, which needs the baseline,")
            continue
        calibration = task.calibration and sampled(task.calibration, name)
        tasks[name] = task.model_copy(update={"items": sampled(task.items, name), "calibration": calibration})
        tests = (test for test in ("substitution", "contamination") if getattr(planned, test))
        unchecked += [f"the {test} test of {name}" for test in tests]
    # The whole calibration set decided who qualified. A sample of it only checks the predictions.
    plain = {"calibration": None, "substitution": None, "contamination": None}
    plan = frozen.plan.model_copy(
        update={
            "endpoints": {name: frozen.plan.endpoints[name].model_copy(update=plain) for name in tasks},
            "arms": {name: frozen.plan.arms[name] for name in arms},
        }
    )
    runners = {name: code for name, code in frozen.runners.items() if name in arms}
    sample = frozen.model_copy(update={"plan": plan, "tasks": tasks, "runners": runners})
    return sample, [Remark("not-replayed", f"{what} was not replayed") for what in unchecked]
