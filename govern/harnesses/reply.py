"""One recorded response, in the form that every format is read into."""

import unicodedata
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from govern.backends.base import Response
from govern.backends.finish import finish_of, is_broken_off
from govern.core.format.base import Finish
from govern.sources.tools import listed_calls, read_call
from govern.support.errors import InputError
from govern.support.strict_json import comparable, loads

# The notes that a recorded response can carry.
REQUEUED, MORE_REPEATS, GRADED, SELF_GRADED = "requeued", "more_repeats", "graded", "self_graded"
LEAKED, UNREAD = "leaked", "unread"
UNREAD_BY = "unread by "  # The name of a score follows.

_FIRST_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(["stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls"], "stop"),
    **dict.fromkeys(["length", "max_tokens", "max_output_tokens", "model_length"], "length"),
    **dict.fromkeys(["filtered", "content_filter", "safety"], "filtered"),
    "too_long": "too_long",
}


class Prompt(NamedTuple):
    """A conversation, without the differences that saving it makes."""

    turns: tuple[tuple[str, str], ...]  # The role and text of all but the system messages.
    system: tuple[str, ...]
    calls: tuple[Hashable, ...] = ()  # Each tool call, with the number of its turn.

    def fits(self, frozen: "Prompt") -> bool:
        """Whether this is the frozen prompt. Only a system message may be added, as a part of the arm."""
        is_same = self.turns == frozen.turns and self.calls == frozen.calls
        return is_same and all(text in self.system for text in frozen.system)


class Logged(NamedTuple):
    """What a row says of its item, and how the harness scored it."""

    scores: Mapping[str, Any] = {}  # As they are written.
    held: str | None = None  # The text that ends with the item, perhaps in a wording of the harness's.
    cells: Mapping[str, str] = {}  # The texts in the dataset's row, by dotted path.
    sent: str = ""  # All that the model was shown. Empty if the row does not say.
    opening: str = ""  # What it was shown before its first reply, where that is more than `held`.
    targets: Sequence[str] | None = None  # None if the row does not say.
    options: Sequence[str] = ()
    counts_options: bool = False  # Whether a target names an option by its number, and not by its letter.
    unread: Collection[str] = ()  # The scores for which the harness found no answer in the response.
    edited: Collection[str] = ()  # The scores that were changed after the run.
    converted: Collection[str] = ()  # The scores whose values the harness reads in a way of its own.
    graders: Mapping[str, str] = {}  # GRADED or SELF_GRADED, for each scorer that asked a model.
    is_textless: bool = False  # It has no response to score again, which alone is no failure.
    is_failed: bool = False  # Whether its finish reason says that the model gave no reply.
    is_limited: bool = False  # Whether the harness stopped the sample at a limit.
    is_scored: bool = True  # False for a further response that the row before it has the score of.
    number: str | None = None  # Its id as a task's sample, where that is not the dataset's.
    digests: Collection[str] = ()  # Those that it could have as a task's sample.


class Reply(NamedTuple):
    file: str
    line: int | None
    response: Response
    id: str | None
    prompt: Prompt | None
    repeat: int = 1
    endpoint: str | None = None
    template: str | None = None
    id_binds: bool = False  # A table's id names an item. A harness's may be a mere position.
    tool_calls: Any = None  # As the file has them.
    logged: Logged = Logged()


def as_prompt(value: Any) -> Prompt:
    """The prompt that a text or a list of messages is. Raises ValueError if it is neither."""
    if isinstance(value, str):
        return Prompt((("user", tidy(value)),), ())
    if not isinstance(value, list | tuple) or not all(map(_is_message, value)):
        raise ValueError("a prompt must be text, or a list of messages with `role` and `content`")
    turns = [(message["role"], tidy(content_text(message.get("content") or ""))) for message in value]
    return Prompt(
        tuple(turn for turn in turns if turn[0] != "system"),
        tuple(text for role, text in turns if role == "system"),
        tuple(_calls(message for message in value if message["role"] != "system")),
    )


def _calls(messages: Iterable[Mapping[str, Any]]) -> Iterable[Hashable]:
    """The tool calls in a form that can be compared: without ids, and with parsed arguments."""
    for turn, message in enumerate(messages):
        for name, arguments in map(read_call, listed_calls(message)):
            try:
                yield turn, name, comparable(loads(arguments or "{}"))
            except ValueError:
                yield turn, name, arguments


def flat_text(prompt: Prompt) -> str:
    return "\n\n".join(text for _, text in prompt.turns)


def _is_message(value: Any) -> bool:
    is_turn = isinstance(value, dict) and isinstance(value.get("role"), str)
    return is_turn and (value.get("content") is not None or bool(listed_calls(value)))


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n")).strip()


def content_text(content: Any) -> str:
    """The text of a message, without its reasoning. Raises ValueError if it holds anything else."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list) or not all(isinstance(part, dict) for part in content):
        raise ValueError("a message's content must be text")
    return "\n".join(_part_texts(content))


def _part_texts(parts: list[dict[str, Any]]) -> Iterable[str]:
    for part in parts:
        if isinstance(part.get("text"), str):
            yield part["text"]
        elif part.get("type") != "reasoning":
            # No frozen prompt has such a part, so this can only ever fail to match.
            yield f"\0{part.get('type')}"


def as_response(text: str | None, reason: Any, is_format_1: bool) -> Response:
    """A recorded text with its finish reason. The text of a call that failed is not the model's reply."""
    if is_format_1:
        return Response(text, _FIRST_FINISHES.get(str(reason).strip().lower(), "unknown"))
    return Response(None if is_failure(reason) else text, finish_of(reason))


def is_failure(reason: Any) -> bool:
    return is_broken_off(reason) or finish_of(reason) == "too_long"


def likelihoods_refused(name: str, line: int | None) -> InputError:
    return InputError(
        name,
        line,
        "this row holds log-probabilities, and govern scores only those that it computed itself",
        fix="Record generated text alone (in lm-eval, a generate_until task), or use a `model` arm. "
        "To take the scores that it holds, use `scorer: {kind: imported, score: NAME}`.",
    )
