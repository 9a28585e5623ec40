"""From a ledger's bytes to records whose signatures and links hold."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from pydantic import ValidationError

from govern.core.digests import digest_bytes, digest_value
from govern.core.errors import BreachError, GovernError, ledger_finding
from govern.core.findings import Finding
from govern.core.format.base import FORMAT
from govern.core.format.names import RECORD_NAME, record_name, rows_name, signature_name
from govern.core.format.records import Body, Predicate, Statement, parse_time, statement_for
from govern.ledger.signers import Signers

B = TypeVar("B", bound=Body, covariant=True)


@dataclass(frozen=True)
class Record(Generic[B]):
    """A record whose signature holds."""

    name: str
    data: bytes
    digest: str
    header: Predicate
    body: B
    signer: str  # The name that allowed_signers gives its key.

    @property
    def time(self) -> datetime:
        return parse_time(self.header.time)


def read_chain(
    study: str, files: Mapping[str, bytes], signers: Signers
) -> tuple[list[Record[Body]], list[Finding]]:
    """The records up to the first that does not hold, and what is wrong."""
    names = [name for name in files if RECORD_NAME.fullmatch(name)]
    forks = {number for number, count in Counter(name[:4] for name in names).items() if count > 1}
    records: list[Record[Body]] = []
    for name in names:
        if name[:4] in forks or b"\n<<<<<<< " in files[name]:
            return records, [_forked(study, name)]
        try:
            record = read_record(study, name, files, signers)
            _check_link(record, records)
        except BreachError as breach:
            return records, [breach.finding(study, name)]
        records.append(record)
    message = "this file belongs to no record: a command was interrupted, or its record was removed"
    fix = "Run the interrupted command again. Otherwise restore the record from git, or remove this file."
    return records, [
        ledger_finding("stray-file", study, name, message, fix=fix) for name in strays(files)[:1]
    ]


def read_record(study: str, name: str, files: Mapping[str, bytes], signers: Signers) -> Record[Body]:
    """One record, checked without regard to the others."""
    data, signature = files[name], files.get(signature_name(name))
    if signature is None:
        raise BreachError("missing-signature", "this record has no signature")
    try:
        statement = Statement.model_validate_json(data)
    except ValidationError as error:
        raise _unreadable(name, data, signature, signers, error) from None
    header = statement.predicate
    signer = signers.check(data, signature, header.key, parse_time(header.time))
    # Transplant: a valid record of another study, or from another place in this one.
    if header.study != study or name != record_name(header.sequence, header.body.kind):
        written_as = record_name(header.sequence, header.body.kind)
        raise BreachError("broken-chain", f"this record was signed as {written_as} of study '{header.study}'")
    expected = statement_for(header)
    if (statement.subject, statement.predicate_type) != (expected.subject, expected.predicate_type):
        raise BreachError("record-schema", "its subject or predicateType does not describe its content")
    return Record(name, data, digest_bytes(data), header, header.body, signer)


def strays(files: Mapping[str, bytes]) -> list[str]:
    """The files that are neither a record nor its signature or rows."""
    known = set()
    for name in files:
        if match := RECORD_NAME.fullmatch(name):
            known |= {name, signature_name(name)}
            known |= {rows_name(name)} if match[2] in ("pilot", "result") else set()
    return [name for name in files if name not in known]


def digest_of_others(files: Mapping[str, bytes], withdrawal: str) -> str:
    """What a withdrawal signs of the broken ledger that it acknowledges."""
    own = (withdrawal, signature_name(withdrawal))
    return digest_value({ascii(name): digest_bytes(data) for name, data in files.items() if name not in own})


def _check_link(record: Record[Body], before: list[Record[Body]]) -> None:
    # Dropped run: a gap in the numbering could hide a bad result.
    if record.header.sequence != len(before) + 1:
        raise BreachError(
            "broken-chain", f"record {len(before) + 1}, which comes before this one, is missing"
        )
    if record.header.previous != (before[-1].digest if before else None):
        raise BreachError(
            "broken-chain", "the record before this one is not the one that it was signed after"
        )


def _forked(study: str, name: str) -> Finding:
    return ledger_finding(
        "forked-ledger",
        study,
        name,
        f"two branches each appended record {int(name[:4])}",
        fix=f"Neither may be dropped, since either could hold a result. Keep what the merge left, run "
        f"`govern withdraw {study} --reason ...`, and go on with a copy of the plan under a new name.",
    )


def _unreadable(
    name: str, data: bytes, signature: bytes, signers: Signers, error: ValidationError
) -> GovernError:
    try:
        header = json.loads(data)["predicate"]
        # A damaged format number must read as damage, so the signature is checked first.
        signers.check(data, signature, header["key"], parse_time(header["time"]))
        if header["format"] > FORMAT:
            return GovernError(
                f"{name} is in format {header['format']}, and this govern reads format {FORMAT}",
                fix="Upgrade govern.",
            )
    except BreachError as breach:
        return breach
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    first = error.errors()[0]
    return BreachError("record-schema", f"{'.'.join(map(str, first['loc'])) or 'the record'}: {first['msg']}")
