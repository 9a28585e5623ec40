"""Format 1 is what the first release's schemas say, and users' files may still say all of it."""

import json

import jsonschema
import pytest
import yaml

from tests.support.format_1 import STORED, stored

FILES = {
    "record": "preregistrations/*/*.json",
    "row": "preregistrations/*/*-items.jsonl",
    "lock": "registry/lock/observed.json",
    "plan": "preregistrations/*.yaml",
    "registry": "registry/*.yaml",
}


def documents(path):
    if path.suffix == ".jsonl":
        return map(json.loads, path.read_text().splitlines())
    return [(json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_text())]


def named(schema, node, path=""):
    """Each key and each fixed value, by its path in a user's file."""
    if "$ref" in node:
        yield from named(schema, schema["$defs"][node["$ref"].rpartition("/")[2]], path)
    for key, inner in node.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from named(schema, inner, f"{path}.{key}")
    for value in [node["const"]] if "const" in node else node.get("enum", ()):
        yield f"{path} = {value}"
    for inner in [*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())]:
        yield from named(schema, inner, path)
    entries = [node.get(key) for key in ("items", "additionalProperties", "propertyNames")]
    for inner in [*entries, *node.get("patternProperties", {}).values()]:
        if isinstance(inner, dict):
            yield from named(schema, inner, f"{path}.*")


@pytest.mark.parametrize("name", FILES)
def test_the_stored_files_fit(name):
    validator = jsonschema.Draft202012Validator(stored(f"schemas/{name}.schema.json"))
    found = [one for path in STORED.glob(f"**/workspace/{FILES[name]}") for one in documents(path)]
    assert len(found) > 1
    for document in found:
        validator.validate(document)
    assert not validator.is_valid(found[0] | {"typo": 1})


@pytest.mark.parametrize(
    ("name", "example"), [("plan", ".arms.*.trivial = echo"), ("registry", ".endpoints.*.scorer.shots")]
)
def test_todays_schema_names_all_that_the_first_one_did(name, example):
    then = stored(f"schemas/{name}.schema.json")
    now = json.loads((STORED.parents[1] / f"schemas/{name}.schema.json").read_text())
    assert example in named(then, then)
    assert set(named(then, then)) - set(named(now, now)) == set()
