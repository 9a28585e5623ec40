"""Whatever a key holder signs is bad evidence or sound. None of it is taken for a bug of govern's."""

import copy
import json
import random
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from pydantic import ValidationError

from govern.core.chain import read_chain
from govern.core.errors import BreachError
from govern.core.evidence import Evidence
from govern.core.format.records import Predicate
from govern.core.state import Ledger
from govern.core.verify import admit
from govern.ledger.files import read_files
from govern.ledger.signers import read_signers
from govern.report.build import build_report

STORED = Path(__file__).parents[1] / "format-1/workspace"


def places(value, path=()):
    """Every key of a JSON value, and the first two entries of each list."""
    entries = (
        value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    )
    for key, inner in entries:
        if key not in ("figures", "environment", "changes"):
            yield (*path, key), inner
            yield from places(inner, (*path, key))


def spoilt(body, chance):
    """The body with one value emptied, removed, made extreme, or replaced by one of the same name."""
    body, found = copy.deepcopy(body), list(places(body))
    (*path, key), old = chance.choice(found)
    parent = body
    for step in path:
        parent = parent[step]
    if chance.random() < 0.15:
        del parent[key]
        return body
    by_type = {
        bool: [not old],
        int: [0, 1, 2, 1000, 2**53],
        float: [0.0, 1.0, -1e300, 1e300],
        str: ["", "other", "all", "witness"],
        list: [[], [[]] * len(old or ()) if isinstance(old, list) else []],
        dict: [{}],
    }
    namesakes = [value for place, value in found if place[-1] == key and value != old]
    parent[key] = chance.choice(
        chance.choice([namesakes or [None], [None, *by_type.get(type(old), ["other", 1])]])
    )
    return body


def try_nonsense(study, seed, count):
    files = read_files(STORED, study)
    records, chance = read_chain(study, files, read_signers(STORED)).records, random.Random(seed)
    headers = [json.loads(record.data)["predicate"] for record in records]
    refused = 0
    for _ in range(count):
        at = chance.randrange(len(records))
        try:
            text = json.dumps(headers[at] | {"body": spoilt(headers[at]["body"], chance)})
            header = Predicate.model_validate_json(text)
        except ValidationError:
            continue
        ledger = Ledger(study, datetime.now(UTC))
        try:
            for record in [
                *records[:at],
                replace(records[at], header=header, body=header.body),
                *records[at + 1 :],
            ]:
                admit(ledger, record, files)
        except BreachError:
            refused += 1
        build_report(Evidence(study, files, ledger), [])
    return refused


@pytest.mark.parametrize(("study", "count"), [("judged", 150), ("weighed", 150), ("witnessed", 25)])
def test_signed_nonsense_is_refused_without_a_crash(study, count):
    assert try_nonsense(study, study, count) > 0
