"""One spelling for each id."""

import re

_WHOLE_WITH_POINT = re.compile(r"-?[0-9]+\.0")
_KINDS = {type(None): "null", bool: "true or false", list: "a list", dict: "an object"}


def as_id(value: object) -> str:
    """The id that a cell names: 7, 7.0, "7" and "7.0" are all "7". Raises ValueError if it names none."""
    if isinstance(value, str):
        text = value.strip()
        if not text:
            raise ValueError("an id cannot be blank")
        # A data frame writes a column of whole numbers this way once one cell of it is empty.
        return text[:-2] if _WHOLE_WITH_POINT.fullmatch(text) else text
    if isinstance(value, float):
        if not abs(value) < 2**53:
            raise ValueError(f"an id cannot be {value}, which is not exact: write it as text")
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    raise ValueError(f"an id cannot be {_KINDS.get(type(value), type(value).__name__)}")
