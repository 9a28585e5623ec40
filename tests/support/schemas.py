"""Checks govern's files against JSON Schemas, as another tool would."""

import json
from functools import cache

import yaml
from jsonschema import Draft202012Validator

from govern.workspace.schemas import schema_text


def documents(path):
    if path.suffix == ".jsonl":
        return list(map(json.loads, path.read_bytes().splitlines()))
    return [(json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes())]


@cache
def todays(name):
    return Draft202012Validator(json.loads(schema_text(name)))


def assert_ledger_fits_today(folder):
    for name, pattern in (("record", "*.json"), ("row", "*.jsonl")):
        found = [one for path in folder.glob(pattern) for one in documents(path)]
        assert found
        for document in found:
            todays(name).validate(document)
