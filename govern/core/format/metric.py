"""What a scorer measures, in terms that the analysis can use without the scorer."""

from typing import Literal

from pydantic import Field

from govern.core.format.base import Stored

MetricKind = Literal["binary", "mean", "ratio", "per_unit", "perplexity", "rank", "real"]


class Metric(Stored):
    """One figure that an endpoint yields.

    binary: each score is 0 or 1. mean: each is from 0 to 1. ratio: passes out of the item's size, pooled.
    per_unit: an amount over a total, pooled. perplexity: 2 to the power of that. rank: uniform from 0 to 1
    when nothing is amiss. real: any number, averaged.
    """

    name: str = Field(pattern=r"^[^.@]+$", description="The metric's name within its endpoint.")
    kind: MetricKind = Field(description="How scores become a value and an interval.")
    better: Literal["higher", "lower", "neither"] = Field(description="Which direction is good.")
    group: str | None = Field(default=None, description="The only group of items that it applies to.")

    @property
    def is_rate(self) -> bool:
        """Whether its value lies between 0 and 1."""
        return self.kind in ("binary", "mean", "ratio", "rank")

    @property
    def is_pooled(self) -> bool:
        """Whether each score comes with a total."""
        return self.kind in ("ratio", "per_unit", "perplexity")

    @property
    def has_verdicts(self) -> bool:
        """Whether each response is right or wrong, which flips and the noise floor need."""
        return self.kind == "binary" and self.better != "neither"
