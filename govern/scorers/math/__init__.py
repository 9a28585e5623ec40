"""Mathematical answers."""

from govern.scorers.math.scorer import Math

SCORER = Math
