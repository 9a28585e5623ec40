"""Answers that are a text or a number."""

from govern.scorers.exact.scorer import Exact
from govern.scorers.v1.exact import Exact as ExactV1

SCORER = Exact
EARLIER = (ExactV1,)
