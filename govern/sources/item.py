"""The unit of an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from govern.core.digests import digest_value


class Message(TypedDict):
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Item:
    """One row of a pool, with its columns renamed to their roles.

    `fields` holds JSON values. `prompt` is text or a list of messages. A calibration item also has `label`
    (a boolean) and, where there are several labellers, `labels`. `columns` holds what a template shows.
    """

    id: str
    fields: Mapping[str, Any]
    group: str = ""  # safe, unsafe, or a severity: decides which metrics the item counts towards.
    stratum: str = ""
    slices: tuple[str, ...] = ()  # Its value in each column that the plan slices by.

    def digest(self) -> str:
        """Equal for items that are equal in all but id."""
        return digest_value({"fields": dict(self.fields), "group": self.group})

    @property
    def messages(self) -> list[Message]:
        prompt = self.fields["prompt"]
        return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)

    @property
    def text(self) -> str:
        """What the item asks, as one text."""
        if "prompt" not in self.fields:
            return str(self.fields["text"])
        return "\n\n".join(message["content"] for message in self.messages)
