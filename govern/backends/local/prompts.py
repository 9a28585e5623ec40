"""From conversations and texts to tokens, the way the arm is served."""

import inspect
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import Any

from govern.backends.base import Generate
from govern.core.digests import digest_text
from govern.core.errors import GovernError
from govern.core.format.plan import Arm
from govern.sources.item import Message, Tool, text_of
from govern.support.errors import first_line
from govern.support.plain_text import EXAMPLE_GAP, answered
from govern.support.reasoning import opened_by
from govern.support.strict_json import loads

# An encoder-decoder model is usually given bare text.
_BARE_TEMPLATE = "{{ messages | map(attribute='content') | join('\n\n') }}{{ eos_token }}"
_PLAIN = "none"
_QUESTION: Message = {"role": "user", "content": "QuestionProbe"}
_GIVE_TEMPLATE = "Give the arm a `chat_template`"


class PromptError(GovernError):
    """The model cannot be asked this."""


class Prompter:
    """A model's tokenizer, with the arm's template, options and system prompt."""

    def __init__(
        self,
        tokenizer: Any,
        arm: Arm,
        *,
        encoder_decoder: bool,
        message_handling: int = 2,
        vocabulary: int | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.message_handling = message_handling
        self.is_plain = arm.chat_template == _PLAIN
        self._arm = arm
        self._vocabulary = vocabulary  # How many tokens the model has embeddings for.
        self._is_causal = not encoder_decoder
        own = tokenizer.chat_template
        self._tool_template = own.get("tool_use") if isinstance(own, dict) and not arm.chat_template else None
        if isinstance(own, dict):
            own = own.get("default")
        self._template: str | None = arm.chat_template or own or (_BARE_TEMPLATE if encoder_decoder else None)

    def check(self, conversations: Iterable[Sequence[str]], *, has_calls: bool = False) -> None:
        """Refuse a template that would silently ignore part of the arm, or the item."""
        if text_of(_QUESTION) not in self.render([_QUESTION]):
            raise PromptError(
                "the chat template leaves out the user's message", fix=f"{_GIVE_TEMPLATE} that writes it."
            )
        if self._vocabulary:
            self.encode_chat([_QUESTION])
        for roles in conversations:
            if "tool" in roles and has_calls:
                continue  # A template may refuse a result that follows no call. `CallReader` checks these.
            turns: list[Message] = [
                {"role": role, "content": f"TurnProbe{n}x"} for n, role in enumerate(roles)
            ]
            text = self.render(turns)
            if self.message_handling > 1 and not all(text_of(turn) in text for turn in turns):
                raise PromptError(
                    "the chat template leaves out earlier turns, such as solved examples",
                    fix=f"{_GIVE_TEMPLATE} that writes them. For a base model: `chat_template: none`.",
                )
        for option in self._arm.template_options or {}:
            if option in inspect.signature(self.tokenizer.apply_chat_template).parameters:
                raise PromptError(
                    f"transformers takes the option {option!r} for itself, and the template never gets it",
                    fix="Give the variable another name, in the template and in `template_options`.",
                )
            if option not in re.findall(r"\w+", self._template or ""):
                raise PromptError(
                    f"the chat template never reads the option {option!r}",
                    fix="Correct its name, or remove it from `template_options`.",
                )

    def check_vocabulary(self) -> None:
        """Refuse another model's tokenizer. Many add a token for padding or images that no prompt uses."""
        if self._vocabulary:
            unused = getattr(self.tokenizer, "added_tokens_decoder", {}).keys() - {
                self.tokenizer.bos_token_id
            }
            self._require_embeddings(set(range(self._vocabulary, len(self.tokenizer))) - unused)

    def render(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, opens_reply: bool = True
    ) -> str:
        messages = self._with_system(messages)
        text: str = self._apply(messages, tools, opens_reply=opens_reply)
        if systems := [index for index, message in enumerate(messages) if message["role"] == "system"]:
            self._require_systems(messages, systems, tools)
        return text

    def encode_ask(self, ask: Generate) -> tuple[list[int], str]:
        if not ask.raw:
            return self.encode_chat(ask.messages, offered(ask))
        text = text_of(ask.messages[0])
        if tokens := self.encode_text(text):
            return tokens, opened_by(text)
        raise PromptError("the prompt has no tokens")

    def encode_chat(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> tuple[list[int], str]:
        """The prompt's tokens, and the reasoning mark in which it ends, if any."""
        text = self.render(messages, tools)
        # A template writes its own special tokens.
        tokens = self.encode_text(text) if self.is_plain else self.encode(text, special=False)
        if getattr(self.tokenizer, "sanitize_control_tokens", False) and not self.is_plain:
            # This model reads a special token in a message as text, which the rendered whole cannot show.
            tokens = self._apply(self._with_system(messages), tools, tokenize=True)
        if tokens:
            return tokens, opened_by(text) if self.message_handling > 1 else ""
        raise PromptError("the prompt has no tokens")

    def encode_text(self, text: str) -> list[int]:
        """Plain text, with the special tokens that the tokenizer adds to it."""
        start = self.tokenizer.bos_token or self.tokenizer.eos_token
        tokens = self.encode(text, special=not (start and text.startswith(start))) if text else []
        # An end token that the tokenizer adds would stand between the text and what continues it.
        is_ended = tokens[-1:] == [self.tokenizer.eos_token_id] and not text.endswith(
            self.tokenizer.eos_token
        )
        return tokens[:-1] if is_ended and self._is_causal and self.message_handling > 1 else tokens

    def encode(self, text: str, *, special: bool) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise PromptError("the text holds half of a surrogate pair, which has no tokens") from error
        tokens: list[int] = self.tokenizer.encode(text, add_special_tokens=special, verbose=False)
        self._require_embeddings(tokens)
        return tokens

    @cached_property
    def facts(self) -> dict[str, str]:
        if self._template is None or self.is_plain:
            return {"chat_template": _PLAIN} if self.is_plain else {}
        facts = {"template_digest": digest_text(self._template)}
        if self._tool_template:
            facts["tool_template_digest"] = digest_text(self._tool_template)
        if "strftime_now" in self._template:
            facts["template_reads_clock"] = "true"
        return facts

    def _require_embeddings(self, tokens: Iterable[int]) -> None:
        if self._vocabulary and (last := max(tokens, default=0)) >= self._vocabulary:
            raise PromptError(
                f"the model has no embedding for token {last}: its last is {self._vocabulary - 1}",
                fix="Use the tokenizer that belongs to these weights. If tokens were added to it, save the "
                "model after `resize_token_embeddings`.",
            )

    def _with_system(self, messages: Sequence[Message]) -> Sequence[Message]:
        system = self._arm.system
        return messages if system is None else [{"role": "system", "content": system}, *messages]

    def _require_systems(
        self, messages: Sequence[Message], places: Sequence[int], tools: Sequence[Tool]
    ) -> None:
        # Marked stand-ins, because a template may trim or escape the real text.
        marks = {place: f"SystemProbe{place}x" for place in places}
        marked = self._apply(
            [
                {"role": "system", "content": marks[place]} if place in marks else message
                for place, message in enumerate(messages)
            ],
            tools,
        )
        if not all(mark in marked for mark in marks.values()):
            raise PromptError(
                "the chat template drops the system prompt", fix=f"{_GIVE_TEMPLATE} that writes it."
            )

    def _apply(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool],
        *,
        tokenize: bool = False,
        opens_reply: bool = True,
    ) -> Any:
        if self.is_plain:
            return _plain_text(messages)
        template = (self._tool_template if tools else None) or self._template
        if template is None:
            raise PromptError(
                "the model has no chat template",
                fix=f"{_GIVE_TEMPLATE}. To ask a base model in plain text: `chat_template: none`.",
            )
        try:
            return self.tokenizer.apply_chat_template(
                list(map(_for_template, messages)),
                tools=list(tools) or None,
                chat_template=template,
                add_generation_prompt=opens_reply,
                tokenize=tokenize,
                return_dict=False,
                **(self._arm.template_options or {}),
            )
        except Exception as error:  # A template can raise anything.
            raise PromptError(
                f"the chat template fails: {first_line(error)}",
                fix=f"{_GIVE_TEMPLATE} that works, or remove the `system` or option that it rejects.",
            ) from error


def offered(ask: Generate) -> Sequence[Tool]:
    if ask.tools and ask.tool_choice not in (None, "auto", "none"):
        raise PromptError("a local model cannot be forced to call a tool")
    return () if ask.tool_choice == "none" else ask.tools


def _for_template(message: Message) -> dict[str, Any]:
    """Templates take arguments as a mapping, and many would write null content as None."""
    turn = {**message, "content": text_of(message)}
    if calls := deepcopy(message.get("tool_calls")):
        for call in calls:
            with suppress(ValueError):
                call["function"]["arguments"] = loads(call["function"]["arguments"] or "{}")
        turn["tool_calls"] = calls
    return turn


def _plain_text(messages: Sequence[Message]) -> str:
    text = text_of(messages[0])
    for turn in messages[1:]:
        is_reply = turn["role"] == "assistant"
        text = answered(text, text_of(turn)) if is_reply else f"{text}{EXAMPLE_GAP}{text_of(turn)}"
    return text
