"""From conversations and texts to tokens, the way the arm is served."""

import inspect
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from govern.backends.local.loading import first_line
from govern.core.digests import digest_text
from govern.core.errors import GovernError
from govern.core.format.plan import Arm
from govern.sources.item import Message

# An encoder-decoder model is usually given bare text.
_BARE_TEMPLATE = "{{ messages | map(attribute='content') | join('\n\n') }}{{ eos_token }}"
_QUESTION: Message = {"role": "user", "content": "QuestionProbe"}
_GIVE_TEMPLATE = "Give the arm a `chat_template`"


class PromptError(GovernError):
    """The model cannot be asked this."""


class Prompter:
    """A model's tokenizer, with the arm's template, options and system prompt."""

    def __init__(self, tokenizer: Any, arm: Arm, *, encoder_decoder: bool) -> None:
        self.tokenizer = tokenizer
        self._arm = arm
        own = tokenizer.chat_template
        if isinstance(own, dict):
            own = own.get("default")
        self._template: str | None = arm.chat_template or own or (_BARE_TEMPLATE if encoder_decoder else None)

    def check(self, conversations: Iterable[Sequence[str]]) -> None:
        """Refuse a template that would silently ignore part of the arm, or the item."""
        if _QUESTION["content"] not in self.render([_QUESTION]):
            raise PromptError(
                "the chat template leaves out the user's message", fix=f"{_GIVE_TEMPLATE} that writes it."
            )
        for roles in conversations:
            self.render([{"role": role, "content": _QUESTION["content"]} for role in roles])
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

    def render(self, messages: Sequence[Message]) -> str:
        messages = self._with_system(messages)
        text: str = self._apply(messages)
        if systems := [index for index, message in enumerate(messages) if message["role"] == "system"]:
            self._require_systems(messages, systems)
        return text

    def encode_chat(self, messages: Sequence[Message]) -> list[int]:
        # The template writes its own special tokens.
        tokens = self.encode(self.render(messages), special=False)
        if getattr(self.tokenizer, "sanitize_control_tokens", False):
            # This model reads a special token in a message as text, which the rendered whole cannot show.
            tokens = self._apply(self._with_system(messages), tokenize=True)
        if tokens:
            return tokens
        raise PromptError("the prompt has no tokens")

    def encode(self, text: str, *, special: bool) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise PromptError("the text holds half of a surrogate pair, which has no tokens") from error
        tokens: list[int] = self.tokenizer.encode(text, add_special_tokens=special, verbose=False)
        return tokens

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text

    @cached_property
    def facts(self) -> dict[str, str]:
        if self._template is None:
            return {}
        facts = {"template_digest": digest_text(self._template)}
        if "strftime_now" in self._template:
            facts["template_reads_clock"] = "true"
        return facts

    def _with_system(self, messages: Sequence[Message]) -> Sequence[Message]:
        system = self._arm.system
        return messages if system is None else [{"role": "system", "content": system}, *messages]

    def _require_systems(self, messages: Sequence[Message], places: Sequence[int]) -> None:
        # Marked stand-ins, because a template may trim or escape the real text.
        marks = {place: f"SystemProbe{place}x" for place in places}
        marked = self._apply(
            [
                {"role": "system", "content": marks[place]} if place in marks else message
                for place, message in enumerate(messages)
            ]
        )
        if not all(mark in marked for mark in marks.values()):
            raise PromptError(
                "the chat template drops the system prompt", fix=f"{_GIVE_TEMPLATE} that writes it."
            )

    def _apply(self, messages: Sequence[Message], *, tokenize: bool = False) -> Any:
        if self._template is None:
            raise PromptError(
                "the model has no chat template",
                fix=f'{_GIVE_TEMPLATE}. For a base model: "{{{{ messages[-1].content }}}}".',
            )
        try:
            return self.tokenizer.apply_chat_template(
                list(messages),
                chat_template=self._template,
                add_generation_prompt=True,
                tokenize=tokenize,
                return_dict=False,
                **(self._arm.template_options or {}),
            )
        except Exception as error:  # A template can raise anything.
            raise PromptError(
                f"the chat template fails: {first_line(error)}",
                fix=f"{_GIVE_TEMPLATE} that works, or remove the `system` or option that it rejects.",
            ) from error
