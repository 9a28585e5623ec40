"""A format is what its release's schemas say, and today's files may still say all of it."""

import json

import pytest
from jsonschema import Draft202012Validator

from tests.support.schemas import documents, todays

FILES = {
    "record": "preregistrations/*/*.json",
    "row": "preregistrations/*/*-items*.jsonl",
    "lock": "registry/lock/observed.json",
    "plan": "preregistrations/*.yaml",
    "registry": "registry/*.yaml",
}
EXAMPLES = {
    "record": ".predicate.body.kind = freeze",
    "row": ".finish = too_long",
    "lock": ".sources.*.remote_code is false by default",
    "plan": ".arms.*.trivial = echo",
    "registry": ".endpoints.*.scorer.shots",
}
WIDENED = {".predicate.body.outcome.figures.analysis = 1"}  # It may now be any number.


def named(schema, node, path=""):
    """Each key, each fixed value and each default, by its path in a file."""
    if "$ref" in node:
        yield from named(schema, schema["$defs"][node["$ref"].rpartition("/")[2]], path)
    for key, inner in node.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from named(schema, inner, f"{path}.{key}")
    if "default" in node:
        yield f"{path} is {json.dumps(node['default'])} by default"
    for value in [node["const"]] if "const" in node else node.get("enum", ()):
        yield f"{path} = {value}"
    for inner in [*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())]:
        yield from named(schema, inner, path)
    entries = [node.get(key) for key in ("items", "additionalProperties", "propertyNames")]
    for inner in [*entries, *node.get("patternProperties", {}).values()]:
        if isinstance(inner, dict):
            yield from named(schema, inner, f"{path}.*")


@pytest.mark.parametrize("name", FILES)
def test_the_stored_files_fit_their_schema_and_todays(stored, name):
    found = [one for path in stored.folder.glob(f"**/workspace/{FILES[name]}") for one in documents(path)]
    assert len(found) > 1
    theirs = Draft202012Validator(stored.read(f"schemas/{name}.schema.json"))
    for validator in [theirs] if theirs.schema == todays(name).schema else [theirs, todays(name)]:
        for document in found:
            validator.validate(document)
        assert not validator.is_valid(found[0] | {"typo": 1})


@pytest.mark.parametrize("name", FILES)
def test_todays_schema_names_all_that_the_stored_one_does(stored, name):
    then, now = stored.read(f"schemas/{name}.schema.json"), todays(name).schema
    assert EXAMPLES[name] in named(then, then)
    assert set(named(then, then)) - set(named(now, now)) <= WIDENED
