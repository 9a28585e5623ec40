"""Asks an RFC 3161 authority for a timestamp."""

import base64

from govern.core.errors import GovernError

_TIMEOUT_SECONDS = 30
_LARGEST_REPLY = 1 << 20


def request_token(url: str, data: bytes) -> str:
    """The authority's reply over `data`, in base64. Only a digest leaves the machine."""
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    from rfc3161_client import TimestampRequestBuilder

    if not url.startswith(("http://", "https://")):
        raise GovernError(f"{url} is not an http or https address", fix="Correct `policy.timestamp.url`.")
    query = TimestampRequestBuilder().data(data).build().as_bytes()
    try:
        request = Request(url, query, {"Content-Type": "application/timestamp-query"})
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
            return base64.b64encode(reply.read(_LARGEST_REPLY)).decode()
    except (OSError, HTTPException, ValueError) as error:
        raise GovernError(
            f"the timestamp authority at {url} did not answer: {error}",
            fix="Check `policy.timestamp.url`, then run the same command again.",
        ) from error
