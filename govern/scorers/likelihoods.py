"""What the scorers that weigh texts accept from a runner."""

import math

from govern.scorers.base import Case


def log_probabilities(case: Case, *, expected: int) -> list[float] | None:
    """One for each continuation, or None where any is absent or cannot be a probability."""
    sound = [
        likelihood.log_probability
        for likelihood in case.likelihoods
        if -math.inf < likelihood.log_probability <= 0 and likelihood.tokens > 0
    ]
    return sound if len(sound) == len(case.likelihoods) == expected else None
