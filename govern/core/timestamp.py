"""RFC 3161 timestamps: an outside authority's word that a record existed by a certain time."""

import base64
from datetime import UTC, datetime
from typing import NamedTuple

from govern.core.digests import digest_bytes
from govern.core.errors import BreachError


class Stamp(NamedTuple):
    time: datetime
    authority: str  # The root certificate's subject and SHA-256.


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
