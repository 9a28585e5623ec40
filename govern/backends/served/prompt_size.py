"""Finds the prompts that a server cut short in silence, from the tokens that it says it read."""

import re
from collections.abc import Sequence

from govern.sources.item import Message

_WORD = re.compile(r"[^\W\u3040-\u9fff]+|[\u3040-\u9fff]{1,3}")  # Chinese and Japanese have no spaces.
_SHORTEST = 128  # No server's context is this short. A lower count is a placeholder, or leaves out a cache.
_LEAST_TOKENS_PER_WORD = 0.9
_MOST_CHARACTERS_PER_TOKEN = 4.5  # English prose has about 4.2.
_NEAR = 8


def was_cut(messages: Sequence[Message], tokens: int) -> bool:
    """Whether no common tokenizer could write these words in so few tokens."""
    words = sum(len(_WORD.findall(message["content"])) for message in messages)
    return _SHORTEST <= tokens < _LEAST_TOKENS_PER_WORD * words


def may_be_cut(messages: Sequence[Message], tokens: int) -> bool:
    """Whether the count is low for this text, and is also a usual size of context."""
    is_low = sum(len(message["content"]) for message in messages) > _MOST_CHARACTERS_PER_TOKEN * tokens
    return is_low and any(abs(tokens - 2**power) <= _NEAR for power in range(9, 21))
