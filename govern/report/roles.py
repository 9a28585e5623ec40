"""Which arm a verdict is about, and which arms are only compared with. Pages and model cards share this."""

from govern.core.format.frozen import Frozen
from govern.core.format.plan import Rule
from govern.core.gates.candidates import under_test
from govern.core.soundness import arms_behind


def baselines_of(frozen: Frozen) -> set[str]:
    """The plan's `baseline`, and in a standing gate each arm that is not a candidate."""
    if frozen.plan.standing:
        return frozen.plan.arms.keys() - under_test(frozen)
    return {frozen.plan.baseline} if frozen.plan.baseline else set()


def arm_judged(frozen: Frozen, rule: Rule) -> str | None:
    """A comparison with a baseline is about the other arm, whichever of the two the rule names."""
    baselines = baselines_of(frozen)
    if rule.arm not in baselines:
        return rule.arm
    if rule.versus and rule.versus not in baselines:
        return rule.versus
    # A gate's rule may also reach its candidate as the arm that a judge or a probe compares with.
    comparing = [name for name, task in frozen.tasks.items() if task.compares]
    behind = arms_behind(frozen.plan, rule, comparing) if frozen.plan.standing else set()
    return min(behind - baselines, default=rule.arm)
