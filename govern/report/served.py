"""Where a served arm or judge may not be what was signed, and the tokens that an arm used."""

from collections.abc import Iterator, Mapping

from govern.core.format.figures import TokenFigure
from govern.core.format.frozen import Frozen
from govern.core.format.plan import Arm
from govern.core.format.records import Environment
from govern.core.format.request import DECODING_KEYS
from govern.core.served_names import is_same_model
from govern.report.model import TokenReport
from govern.support.wording import counted, listed


def served_warnings(
    frozen: Frozen, arms: Mapping[str, Arm], environment: Environment | None
) -> Iterator[str]:
    """`arms` are as the attempt bound them."""
    for name, arm in {**frozen.plan.arms, **arms}.items():
        # The verifier itself warns of another name for an arm that a gate's run has bound.
        is_bound = frozen.run and name in frozen.run.bound
        yield from _warnings(
            name, arm, environment.arms.get(name, {}) if environment and not is_bound else {}
        )
    for name, judge in frozen.served_judges.items():
        described = environment.judges.get(name, {}) if environment else {}
        yield from _warnings(f"The judge {name}", Arm.serving(judge), described)


def _warnings(who: str, arm: Arm, described: Mapping[str, str]) -> Iterator[str]:
    # govern cuts a reply at its stop texts itself.
    if unsent := [key for key in arm.request or () if DECODING_KEYS.get(key, "stop") != "stop"]:
        yield f"{who} is not sent {listed(unsent)}, so its server's defaults apply."
    said = described.get("served_model") if arm.url else None
    if said and not is_same_model(str(arm.name), said):
        yield f"{who} asked for the model '{arm.name}', and its server answered as '{said}'."


def token_report(tokens: TokenFigure) -> TokenReport:
    uncounted = f", and {counted(tokens.uncounted, 'response')} with no count" * bool(tokens.uncounted)
    return TokenReport(**dict(tokens), shown=f"{tokens.input:,} in, {tokens.output:,} out{uncounted}")
