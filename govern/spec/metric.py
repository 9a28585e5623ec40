"""What a scorer measures, in terms that the analysis can use without the scorer."""

from typing import Literal

from pydantic import Field

from govern.spec.base import Model

MetricKind = Literal["binary", "mean", "ratio", "per_unit", "perplexity", "real"]


class Metric(Model):
    """One figure that an endpoint yields.

    binary: each score is 0 or 1. mean: each is from 0 to 1. ratio: passes out of the item's size, pooled.
    per_unit: an amount over a total, pooled. perplexity: 2 to the power of that. real: any number, averaged.
    """

    name: str = Field(description="The metric's name within its endpoint.")
    kind: MetricKind = Field(description="How scores become a value and an interval.")
    better: Literal["higher", "lower", "neither"] = Field(description="Which direction is good.")
    group: str | None = Field(None, description="The only group of items that it applies to.")
