import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from govern.workspace.layout import LOCK
from govern.workspace.schemas import SCHEMAS, schema_text
from tests.support.drafts import PLAN, REGISTRY

pytest_plugins = ["tests.support.drafts"]

FOLDER = Path(__file__).parents[2] / "schemas"


@pytest.mark.parametrize("name", SCHEMAS)
def test_published_schema_is_current(name):
    published = (FOLDER / f"{name}.schema.json").read_text()
    assert published == schema_text(name), "run `make generated`"


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_field_is_described(name):
    schema = json.loads(schema_text(name))
    models = [schema, *schema["$defs"].values()]
    fields = [
        (model["title"], key, field) for model in models for key, field in model.get("properties", {}).items()
    ]
    assert fields
    assert [(model, key) for model, key, field in fields if not field.get("description")] == []


@pytest.mark.parametrize(("name", "file"), [("registry", REGISTRY), ("plan", PLAN), ("lock", LOCK)])
def test_another_validator_accepts_the_example_and_refuses_a_typo(valid, name, file):
    validator = jsonschema.Draft202012Validator(json.loads(schema_text(name)))
    values = yaml.safe_load(valid.edit(REGISTRY, "licence", "license").read(file))
    validator.validate(values)
    assert not validator.is_valid(values | {"typo": 1})
