"""SHA-256 digests, as lower-case hex."""

import hashlib
from typing import Any

import rfc8785


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_text(text: str) -> str:
    # Model output can hold half a surrogate pair.
    return digest_bytes(text.encode("utf-8", "surrogatepass"))


def digest_value(value: Any) -> str:
    """The digest of a JSON value in its RFC 8785 form."""
    return digest_bytes(rfc8785.dumps(value))


def derive_seed(*parts: str | int) -> int:
    """A 48-bit seed that depends on these parts alone."""
    return int(digest_text("\0".join(map(str, parts)))[:12], 16)
