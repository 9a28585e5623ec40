"""Who may sign, and whether a signature is theirs."""

import base64
import binascii
import re
import tempfile
import textwrap
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from govern.core.errors import BreachError
from govern.ledger.keys import NAMESPACE, SigningKey, fingerprint_of, public_key_in, ssh_keygen
from govern.support.encoding import decode
from govern.support.errors import InputError
from govern.support.files import write_atomically
from govern.workspace.git import Repository
from govern.workspace.layout import ALLOWED_SIGNERS, REVOKED_SIGNERS

_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_MAGIC_AND_VERSION = b"SSHSIG\0\0\0\1"


@dataclass(frozen=True)
class Signers:
    """The lines of an allowed_signers file, and the fingerprints of revoked keys."""

    allowed: tuple[str, ...]
    revoked: frozenset[str] = frozenset()
    revoked_lines: tuple[str, ...] = ()  # For the site to publish.

    @classmethod
    def of(cls, root: Path, own_file: Path | None = None) -> "Signers":
        """A workspace's signers, or an auditor's in their place. Revocations hold either way."""
        if own_file is not None and not own_file.is_file():
            raise InputError(str(own_file), None, "there is no such signers file")
        allowed = _key_lines(own_file or root / ALLOWED_SIGNERS)
        revoked = _key_lines(root / REVOKED_SIGNERS)
        return cls(tuple(allowed), frozenset(revoked.values()), tuple(revoked))

    @property
    def fingerprints(self) -> list[str]:
        return sorted({fingerprint_of(key) for line in self.allowed if (key := public_key_in(line))})

    def check(self, data: bytes, signature: bytes, key: str, time: datetime) -> str:
        """The name under which `key` was allowed to sign `data` at `time`."""
        if not _is_canonical(signature):
            raise BreachError("bad-signature", "its signature file is damaged")
        if key in self.revoked:
            raise BreachError("revoked-signer", f"it is signed by {key}, which is revoked")
        with tempfile.TemporaryDirectory() as scratch:
            signature_file, allowed_file = Path(scratch, "signature"), Path(scratch, "allowed")
            signature_file.write_bytes(signature)
            allowed_file.write_text("\n".join(self.allowed) + "\n", encoding="utf-8")
            signed = ("-n", NAMESPACE, "-s", str(signature_file))
            trusted = ("-f", str(allowed_file), f"-Overify-time={time:%Y%m%d%H%M%S}Z")
            names = ssh_keygen("-Y", "find-principals", "-s", str(signature_file), *trusted).stdout
            for name in names.decode(errors="replace").splitlines():
                done = ssh_keygen("-Y", "verify", "-I", name, *signed, *trusted, stdin=data)
                if done.returncode == 0 and key.encode() in done.stdout.split():
                    return name
            anyone = ssh_keygen("-Y", "check-novalidate", *signed, stdin=data)
        if anyone.returncode or key.encode() not in anyone.stdout.split():
            raise BreachError("bad-signature", "its signature does not match its content")
        if key in self.fingerprints:
            raise BreachError("expired-signer", f"{key} was not allowed to sign on {time:%Y-%m-%d}")
        raise BreachError("unknown-signer", f"it is signed by {key}, which is not an allowed signer")


def enrol(root: Path, key_file: str | Path | None) -> bool:
    """Add a key to the workspace's signers. False if it was there already."""
    key = SigningKey.find(root, key_file)
    if key.fingerprint in Signers.of(root).fingerprints:
        return False
    file = root / ALLOWED_SIGNERS
    # A comment such as root@laptop is ssh-keygen's default, and names a person less well than git does.
    email = Repository(root).setting("user.email")
    chosen_comment = key.comment if "@" not in key.comment or "." in key.comment else ""
    name = re.sub(r"[^\w@.+-]+", "-", chosen_comment or email or key.comment).strip("-") or "signer"
    before = decode(file.read_bytes(), ALLOWED_SIGNERS).rstrip() + "\n" if file.exists() else ""
    write_atomically(file, f'{before}{name} namespaces="{NAMESPACE}" {key.public}\n'.lstrip())
    return True


def _key_lines(file: Path) -> dict[str, str]:
    """Each line that holds a key, with that key's fingerprint."""
    if not file.is_file():
        return {}
    lines = {}
    for number, line in enumerate(decode(file.read_bytes(), file.name).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        key = public_key_in(line)
        if key is None:
            raise InputError(file.name, number, "this line holds no SSH public key", fix="Mend or remove it.")
        lines[line.strip()] = fingerprint_of(key)
    return lines


def _is_canonical(signature: bytes) -> bool:
    # ssh-keygen overlooks some changes to the armour and the version, and no changed byte may pass.
    text = signature.decode("ascii", errors="replace")
    try:
        blob = base64.b64decode("".join(text.splitlines()[1:-1]), validate=True)
    except (binascii.Error, ValueError):
        return False
    armoured = [_BEGIN, *textwrap.wrap(base64.b64encode(blob).decode(), 70), _END, ""]
    return blob.startswith(_MAGIC_AND_VERSION) and text == "\n".join(armoured)
