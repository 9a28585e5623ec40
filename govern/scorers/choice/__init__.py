"""Multiple choice."""

from govern.scorers.choice.scorer import Choice
from govern.scorers.v1.choice.scorer import Choice as ChoiceV1

SCORER = Choice
EARLIER = (ChoiceV1,)
