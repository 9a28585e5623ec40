"""What the providers' words for the end of a reply mean, for served, recorded and Python arms alike."""

import re
from typing import Any

from govern.core.format.base import Finish

_WORDS: dict[Finish, str] = {
    "stop": "stop end_turn stop_sequence eos eos_token tool_calls tool_call tool_use function_call complete"
    " completed",
    "length": "length max_tokens max_output_tokens max_new_tokens max_length token_limit model_length"
    " model_context_window_exceeded incomplete truncated repetition",
    "filtered": "filtered content_filter content_filtered refusal safety recitation blocklist spii"
    " prohibited_content guardrail_intervened",
    "too_long": "too_long",
}
_FINISHES = {word: finish for finish, words in _WORDS.items() for word in words.split()}
_BROKEN_OFF = {"abort", "aborted", "cancelled", "error", "failed", "timeout", "insufficient_system_resource"}
# Python writes an enum as FinishReason.STOP, and Gemini adds its reason after a colon.
_AROUND_WORD = re.compile(r"\A\w+\.|:.*", re.DOTALL)


def finish_of(reason: Any) -> Finish:
    return _FINISHES.get(_word(reason), "unknown")


def is_broken_off(reason: Any) -> bool:
    """Whether the call failed. Any text that came with it is a fragment, or the error's message."""
    return _word(reason) in _BROKEN_OFF


def _word(reason: Any) -> str:
    return re.sub("[ -]", "_", _AROUND_WORD.sub("", str(reason).strip()).lower())
