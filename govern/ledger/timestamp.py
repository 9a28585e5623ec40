"""RFC 3161 timestamps: an outside authority's word that a record existed by a certain time."""

import base64
from datetime import UTC, datetime
from typing import NamedTuple

from govern.ledger.breach import BreachError
from govern.support.digests import digest_bytes
from govern.support.errors import GovernError

_TIMEOUT_SECONDS = 30
_LARGEST_REPLY = 1 << 20


class Stamp(NamedTuple):
    time: datetime
    authority: str  # The root certificate's subject and SHA-256.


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


def check_token(token: str, root: str, data: bytes) -> Stamp:
    """What the token attests, if it covers `data` and chains to the PEM certificate `root`."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding
    from rfc3161_client import VerifierBuilder, decode_timestamp_response

    try:
        certificate = x509.load_pem_x509_certificate(root.encode())
        reply = decode_timestamp_response(base64.b64decode(token, validate=True))
        VerifierBuilder().add_root_certificate(certificate).build().verify_message(reply, data)
        time = reply.tst_info.gen_time
    except Exception as error:  # Whatever the libraries make of a damaged token, it does not hold.
        raise BreachError(
            "bad-witness",
            f"the timestamp does not hold for the record before it under the trusted root: {error}",
            fix="Check that `policy.timestamp.root` is the authority's root certificate, in PEM.",
        ) from error
    fingerprint = digest_bytes(certificate.public_bytes(Encoding.DER))
    authority = f"{certificate.subject.rfc4514_string()} (root SHA-256 {fingerprint[:16]})"
    return Stamp(time if time.tzinfo else time.replace(tzinfo=UTC), authority)
