"""Multiple choice."""

from govern.scorers.choice.scorer import Choice

SCORER = Choice
