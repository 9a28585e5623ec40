"""Copies of a ledger in git's object store, which no checkout, reset, stash or hook reaches.

Each is a commit without parents that holds one ledger. Its ref is named after the last record's signature.
Git neither pushes nor clones these refs.
"""

import os
from collections.abc import Mapping, Sequence

from govern.core.digests import digest_bytes
from govern.ledger.clone import Clone

PENDING = "refs/govern/pending/"  # Until the record is committed as it was signed.
RUNS = "refs/govern/runs/"  # For good: a pilot, an attempt or a result.


def ref_name(signature: bytes) -> str:
    """The same after a formatter has changed the signature's spaces and line ends."""
    return digest_bytes(b"".join(signature.split()))[:32]


def keep(clone: Clone, refs: Sequence[str], files: Mapping[str, bytes], message: str) -> None:
    """Point `refs` at a new copy of these files, which are given by their paths in the workspace."""
    stream = [f"commit {refs[0]}\nmark :1\ncommitter govern <> now\n".encode(), *_data(message.encode())]
    for path, data in files.items():
        quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(clone.prefix + path))
        stream += [f'M 100644 inline "{quoted}"\n'.encode(), *_data(data)]
    stream += [f"reset {ref}\nfrom :1\n".encode() for ref in refs[1:]]
    clone.run("fast-import", "--quiet", "--force", "--date-format=now", stdin=b"".join(stream))


def _data(data: bytes) -> list[bytes]:
    return [b"data %d\n" % len(data), data, b"\n"]
