"""What every model of a govern file shares."""

from functools import partial
from operator import eq
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from govern.core.format.original import ORIGINAL_KEYS

FORMAT = 2
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"

Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Text = Annotated[str, Field(pattern=r"\S")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Format = Literal[1, 2]
Finish = Literal["stop", "length", "too_long", "filtered", "unknown"]
"""Why a response ended. too_long: the prompt did not fit the context, so there is no response."""


class Model(BaseModel):
    """Strict, closed and immutable: a typo is an error, never a default."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        """The model as JSON values, with its defaults and without unset optional keys."""
        return self.model_dump(mode="json", exclude_none=True)


class Stored(Model):
    """A model whose JSON is signed or hashed.

    A key that format 1 did not have is left out while it has its default. So adding a key moves no digest,
    and only the records that use it need a newer govern.
    """

    later_keys: ClassVar[dict[str, Any]] = {}  # Each with its default.

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        # A report extends these models, and prints every key.
        is_stored = cls.__module__.startswith(str(__package__))
        original = ORIGINAL_KEYS.get(cls.__name__, "").split()
        cls.later_keys = {}
        for name, field in cls.model_fields.items():
            field.exclude_if = None
            if is_stored and name not in original:
                default = cls.later_keys[name] = field.get_default(call_default_factory=True)
                field.exclude_if = partial(eq, default)
