"""Whether two names at a server stand for one model. A served model has no files to be known by."""

import re

_VERSION = re.compile(r"(?:[-@]\d{4}-?\d\d-?\d\d|-[01]\d{2,3}|@\w+|[:-]latest)\Z")


def is_same_model(asked: str, said: str) -> bool:
    """An alias may be answered by one of its versions. A version may not be answered by another."""
    if asked == said:
        return True
    if " | " in said:  # The sittings of one attempt got several names.
        return all(is_same_model(asked, one) for one in said.split(" | "))
    asked, said = asked.casefold().removesuffix("-latest"), said.casefold()
    forms = (said, _VERSION.sub("", said))
    return any(f"/{one}".endswith(f"/{asked}") or asked.endswith(f"/{one}") for one in forms)
