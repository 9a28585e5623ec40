"""Checks a signature made by `ssh-keygen -Y sign`, as OpenSSH's PROTOCOL.sshsig defines it."""

import base64
import hashlib
from typing import Any

NAMESPACE = "govern"

_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_MAGIC, _VERSION = b"SSHSIG", b"\0\0\0\1"
_LINE = 70
_SHORTEST_RSA = 1024
_HASHES = {
    "rsa-sha2-256": "SHA256",
    "rsa-sha2-512": "SHA512",
    "ecdsa-sha2-nistp256": "SHA256",
    "ecdsa-sha2-nistp384": "SHA384",
    "ecdsa-sha2-nistp521": "SHA512",
    "sk-ecdsa-sha2-nistp256@openssh.com": "SHA256",
    "ssh-dss": "SHA1",
}


def fingerprint_of(key: bytes) -> str:
    """The fingerprint of a public key in wire format, as `ssh-keygen -l` prints it."""
    return "SHA256:" + base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")


def signing_key(data: bytes, signature: bytes) -> str | None:
    """The fingerprint of the key that signed `data` in govern's namespace, or None if no key did."""
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

    try:
        blob = _unarmoured(signature)
        (key, namespace, reserved, algorithm, signed), rest = _strings(blob[len(_MAGIC + _VERSION) :], 5)
        if rest or reserved or namespace != NAMESPACE.encode() or algorithm not in (b"sha256", b"sha512"):
            return None
        fields = (namespace, reserved, algorithm, hashlib.new(algorithm.decode(), data).digest())
        _verify(key, signed, _MAGIC + b"".join(len(field).to_bytes(4) + field for field in fields))
    except (ValueError, InvalidSignature, UnsupportedAlgorithm, NotImplementedError):
        return None
    return fingerprint_of(key)


def _unarmoured(signature: bytes) -> bytes:
    """Only the very bytes that ssh-keygen writes are accepted, so that no changed byte passes."""
    text = signature.decode("ascii")
    blob = base64.b64decode("".join(text.split("\n")[1:-2]), validate=True)
    encoded = base64.b64encode(blob).decode()
    lines = [_BEGIN, *(encoded[at : at + _LINE] for at in range(0, len(encoded), _LINE)), _END, ""]
    if text != "\n".join(lines) or not blob.startswith(_MAGIC + _VERSION):
        raise ValueError("not an SSH signature")
    return blob


def _strings(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """The first `count` strings of the SSH wire format, and the bytes after them."""
    strings = []
    for _ in range(count):
        end = 4 + int.from_bytes(data[:4])
        if end > len(data):
            raise ValueError("a string is cut short")
        strings.append(data[4:end])
        data = data[end:]
    return strings, data


def _verify(key: bytes, signed: bytes, message: bytes) -> None:
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, padding, utils
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    kind = _strings(key, 1)[0][0].decode()
    (named, raw), extra = _strings(signed, 2)
    algorithm, is_hardware = named.decode(), kind.startswith("sk-")
    allowed = ("rsa-sha2-256", "rsa-sha2-512") if kind == "ssh-rsa" else (kind,)
    if algorithm not in allowed or "-cert-" in kind or len(extra) != (5 if is_hardware else 0):
        raise ValueError("the signature is not of this kind of key")
    public: Any = load_ssh_public_key(kind.encode() + b" " + base64.b64encode(key))
    if is_hardware:  # The device signs its application's name, its flags and its counter too.
        application = _strings(key, 4 if "ecdsa" in kind else 3)[0][-1]
        message = hashlib.sha256(application).digest() + extra + hashlib.sha256(message).digest()
    if "ed25519" in kind:
        public.verify(raw, message)
        return
    digest = getattr(hashes, _HASHES[algorithm])()
    if kind == "ssh-rsa":
        if public.key_size < _SHORTEST_RSA:
            raise ValueError("the key is too short")
        public.verify(raw.rjust((public.key_size + 7) // 8, b"\0"), message, padding.PKCS1v15(), digest)
        return
    numbers, rest = ([raw[:20], raw[20:40]], raw[40:]) if kind == "ssh-dss" else _strings(raw, 2)
    if rest:
        raise ValueError("the signature is too long")
    pair = utils.encode_dss_signature(*map(int.from_bytes, numbers))
    public.verify(pair, message, digest if kind == "ssh-dss" else ec.ECDSA(digest))
