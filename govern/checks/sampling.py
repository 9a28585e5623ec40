"""Whether an arm's replies on an endpoint may be drawn at random."""

from govern.core.format.lock import SourceFacts
from govern.core.format.plan import Arm, Decoding
from govern.core.format.registry import Endpoint


def may_be_sampled(planned: Decoding, endpoint: Endpoint, facts: SourceFacts | None) -> bool:
    """Whether the temperature may be above 0. `facts` are those of the endpoint's source."""
    if facts and (task := facts.task) and not task.needs_likelihoods:
        # A task that does not state its temperature may choose one for each call.
        stated = task.decoding.temperature if task.decoding else None
        planned = planned.model_copy(update={"temperature": 1.0 if stated is None else stated})
    return planned.of(endpoint).temperature > 0


def leaves_out_temperature(arm: Arm) -> bool:
    """Whether its `request` removes the temperature, so that the server samples as it likes."""
    return "temperature" in (arm.request or {})
