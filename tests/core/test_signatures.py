"""The core's reading of signatures and of allowed_signers, against OpenSSH's own."""

import base64
import hashlib
import random
import subprocess
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from govern.core.errors import BreachError
from govern.core.sshsig import signing_key
from govern.ledger.signers import read_signers

DATA, TIME = b"A record.\n", datetime(2026, 6, 15, 12, tzinfo=UTC)


def keygen(*arguments, data=DATA):
    return subprocess.run(["ssh-keygen", *map(str, arguments)], input=data, capture_output=True)


def new_key(folder, kind="ed25519", *bits):
    if keygen("-q", "-t", kind, *bits, "-N", "", "-f", folder / "key").returncode:
        pytest.skip(f"this OpenSSH makes no {kind} key")
    return folder / "key", keygen("-l", "-f", folder / "key").stdout.split()[1].decode()


def signed(key, *options, namespace="govern"):
    return keygen("-Y", "sign", "-f", key, "-n", namespace, *options).stdout


def armoured(blob):
    text = base64.b64encode(blob).decode()
    lines = [text[at : at + 70] for at in range(0, len(text), 70)]
    return "\n".join(["-----BEGIN SSH SIGNATURE-----", *lines, "-----END SSH SIGNATURE-----", ""]).encode()


def openssh_accepts(folder, signature):
    (folder / "sig").write_bytes(signature)
    return keygen("-Y", "check-novalidate", "-n", "govern", "-s", folder / "sig").returncode == 0


@pytest.mark.parametrize(
    "kind", ["ed25519", "rsa -b 2048", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "dsa"]
)
def test_each_kind_of_key_and_no_changed_byte(tmp_path, kind):
    key, fingerprint = new_key(tmp_path, *kind.split())
    signature, chance = signed(key), random.Random(kind)
    assert signing_key(DATA, signature) == signing_key(DATA, signed(key, "-Ohashalg=sha256")) == fingerprint
    assert signing_key(DATA + b" ", signature) is None
    assert signing_key(DATA, signed(key, namespace="git")) is None
    blob = base64.b64decode(b"".join(signature.splitlines()[1:-1]))
    for at in range(len(blob)):
        flipped = blob[:at] + bytes([blob[at] ^ 1 << chance.randrange(8)]) + blob[at + 1 :]
        for damaged in (flipped, blob[:at], blob + blob[at:]):
            assert signing_key(DATA, armoured(damaged)) != fingerprint, at


def strings(*values):
    return b"".join(len(value).to_bytes(4) + value for value in values)


@pytest.mark.parametrize("kind", [b"sk-ssh-ed25519@openssh.com", b"sk-ecdsa-sha2-nistp256@openssh.com"])
def test_a_hardware_keys_signature_as_a_device_would_make_it(tmp_path, kind):
    header, flags = (b"govern", b"", b"sha512"), b"\1\0\0\0\7"
    message = b"SSHSIG" + strings(*header, hashlib.sha512(DATA).digest())
    message = hashlib.sha256(b"ssh:").digest() + flags + hashlib.sha256(message).digest()
    if b"ed25519" in kind:
        private = ed25519.Ed25519PrivateKey.generate()
        public, raw = [private.public_key().public_bytes_raw()], private.sign(message)
    else:
        private = ec.generate_private_key(ec.SECP256R1())
        point = private.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        numbers = utils.decode_dss_signature(private.sign(message, ec.ECDSA(SHA256())))
        public, raw = [b"nistp256", point], strings(*(n.to_bytes(n.bit_length() // 8 + 1) for n in numbers))
    for given, holds in ((flags, True), (b"\1\0\0\0\10", False)):
        fields = strings(strings(kind, *public, b"ssh:"), *header, strings(kind, raw) + given)
        signature = armoured(b"SSHSIG\0\0\0\1" + fields)
        assert openssh_accepts(tmp_path, signature) == bool(signing_key(DATA, signature)) == holds


NAMES = ["ann", "ann,bo", '"ann smith"', "*@example.org", "!ann,ann"]
OPTIONS = [
    *(
        f'namespaces="{names}"'
        for names in ("govern", "git", "git,govern", "gov*", "*,!govern", "g?vern", "")
    ),
    *(
        f'valid-after="{time}"'
        for time in ("20260615", "20260616Z", "20260615120000Z", "202606151201Z", "soon")
    ),
    *(f'valid-before="{time}"' for time in ("20260615Z", "20260615120000Z", "202606151400", "20270101UTC")),
    *("cert-authority", 'NAMESPACES="govern"', "namespaces=govern", "no-such-option"),
]


def test_a_line_of_allowed_signers_allows_what_it_does_in_openssh(tmp_path):
    key, fingerprint = new_key(tmp_path)
    (tmp_path / "sig").write_bytes(signature := signed(key))
    file, chance, outcomes = tmp_path / "signers", random.Random(0), set()
    given = ("-f", file, "-s", tmp_path / "sig", f"-Overify-time={TIME:%Y%m%d%H%M%S}Z")
    for _ in range(150):
        options = ",".join(chance.sample(OPTIONS, chance.choice([0, 1, 1, 2])))
        file.write_text(f"{chance.choice(NAMES)} {options} {key.with_suffix('.pub').read_text()}")
        found = keygen("-Y", "find-principals", *given).stdout.decode().splitlines()
        verified = (
            n for n in found if not keygen("-Y", "verify", "-n", "govern", "-I", n, *given).returncode
        )
        try:
            ours = read_signers(tmp_path, file).check(DATA, signature, fingerprint, TIME)
        except BreachError:
            ours = None
        assert ours == next(verified, None), file.read_text()
        outcomes.add(ours is None)
    assert outcomes == {True, False}
