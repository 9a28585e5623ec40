"""What every model of a govern file shares."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"

Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Text = Annotated[str, Field(pattern=r"\S")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Finish = Literal["stop", "length", "too_long", "filtered", "unknown"]
"""Why a response ended. too_long: the prompt did not fit the context, so there is no response."""


class Model(BaseModel):
    """Strict, closed and immutable: a typo is an error, never a default."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        """The model as JSON values, with its defaults and without unset optional keys."""
        return self.model_dump(mode="json", exclude_none=True)
