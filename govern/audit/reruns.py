"""What shows that an attempt was run only once, and what does not. The report and `verify` both say it."""

from collections.abc import Iterator

from pydantic import Field

from govern.checks.sampling import may_be_sampled
from govern.core.format.base import Model
from govern.core.format.frozen import Frozen
from govern.core.state import Ledger
from govern.support.wording import listed


class IndependentRunner(Model):
    """The second signer who did an attempt's job, and signed its rows."""

    name: str = Field(description="The name that their key is enrolled under.")
    key: str = Field(description="That key's fingerprint.")


def independent_runner(ledger: Ledger) -> IndependentRunner | None:
    """Who ran the latest attempt, if a second signer did."""
    result = ledger.runs[-1].result if ledger.runs else None
    return (
        IndependentRunner(name=result.runner.name, key=result.runner.key)
        if result and result.runner
        else None
    )


def rerun_assurance(ledger: Ledger) -> str:
    """The sentence that follows what the witnesses show."""
    if runner := independent_runner(ledger):
        return f" Run independently by {runner.name} ({runner.key}), who signed the rows."
    if (
        ledger.runs
        and (ledger.witnesses or (ledger.gate and ledger.gate.witnesses))
        and _varying_arms(ledger.check_drawn())
    ):
        return " No witness shows that the attempt was run only once."
    return ""


def rerun_limits(ledger: Ledger) -> Iterator[str]:
    if not (ledger.runs and ledger.runs[-1].result):
        return
    frozen = ledger.check_drawn()
    arms = frozen.plan.arms
    if independent_runner(ledger) is None:
        if varying := _varying_arms(frozen):
            yield (
                f"The responses of {listed(varying)} can vary between calls, and there was no independent "
                "run. So it is not ruled out that the team repeated the run until it passed."
            )
        return
    if recorded := [name for name, arm in arms.items() if arm.recorded]:
        yield f"The independent run adds nothing for {listed(recorded)}: the team recorded those responses."
    if reused := sorted({row["arm"] for row in ledger.reused}):
        yield f"The independent run adds nothing for the rows of {listed(reused)} that earlier runs made."
    if frozen.code_files or any(facts.task and facts.task.files for facts in frozen.facts.values()):
        yield "The independent runner ran the team's own code, which can decide the result or read their key."
    if served := [*(name for name, arm in arms.items() if arm.url), *_served_judges(frozen)]:
        yield f"The independent runner asked a server for {listed(served)}, and cannot know what answered."


def _varying_arms(frozen: Frozen) -> list[str]:
    is_sampled = any(
        may_be_sampled(frozen.plan.decoding, one, frozen.facts[one.source])
        for one in frozen.endpoints.values()
    )
    varies = {"url": True, "runner": True, "python": True, "model": is_sampled, "pending": is_sampled}
    return [name for name, arm in frozen.plan.arms.items() if varies.get(arm.kind)] + _served_judges(frozen)


def _served_judges(frozen: Frozen) -> list[str]:
    return [f"the judge {name}" for name in frozen.served_judges]
