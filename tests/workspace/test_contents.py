import copy

import pytest
import yaml

from tests.support.drafts import PLAN, REGISTRY

pytest_plugins = ["tests.support.drafts"]


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        (PLAN, "at_least: 0.70", "at_lest: 0.70", "did you mean `at_least`"),
        (PLAN, "at_least: 0.70", "at_least: 70%", "must be a number"),
        (PLAN, "seed: 20261225", "sede: 20261225", "did you mean `seed`"),
        (PLAN, "items: 100", "items: All", "did you mean `all`"),
        (PLAN, "flips: none", "flips: no", "`none` or `noise`"),
        (PLAN, "format: 1", "format: 3", "upgrade govern"),
        (REGISTRY, "kind: dataset", "kind: datset", "did you mean `dataset`"),
        (REGISTRY, "licence: CC0-1.0", "lisence: CC0-1.0", "did you mean `licence`"),
        (REGISTRY, "endpoints:", "endpoint:", "did you mean `endpoints`"),
        (REGISTRY, "sources:", "source:", "did you mean `sources`"),
        (REGISTRY, "title: Two-digit addition", "title: Sums: two digits", "not valid YAML"),
        (REGISTRY, "format: 1", "format: 3", "upgrade govern"),
    ],
)
def test_one_mistake_gives_one_finding_on_its_line(valid, file, old, new, words):
    finding = valid.edit(file, old, new).only("schema")
    assert words in finding.message
    assert finding.file == file
    assert new in finding.source_line
    assert valid.study() == ["schema"]


def test_every_problem_is_reported_at_once(valid):
    valid.edit(REGISTRY, "kind: dataset", "kind: x").edit(REGISTRY, "    limits: Single", "    # Single")
    valid.edit(PLAN, "items: 40", "items: 41").write("preregistrations/other.yaml", "a: [")
    assert valid.broken() == ["schema", "too-few-items", "schema", "missing-limits"]


def test_repeated_key(valid):
    valid.edit(PLAN, "at_least: 0.70", "at_least: 0.70\n    at_least: 0.1")
    assert valid.only("duplicate-key").source_line.strip() == "at_least: 0.1"


def test_registry_files_are_merged_and_a_name_is_given_once(valid):
    registry = yaml.safe_load(valid.read(REGISTRY))
    valid.registry(sources=None).write(
        "registry/sources.yml", yaml.safe_dump({"sources": registry["sources"]})
    )
    assert valid.findings() == []
    valid.registry(sources={"sums": registry["sources"]["sums"]}).only("duplicate-key")


def test_american_spelling(valid):
    assert valid.edit(REGISTRY, "licence:", "license:").findings() == []
    valid.registry(policy={"licenses": ["MIT"]})
    assert valid.findings()[0].source_line.strip() == "license: CC0-1.0"
    assert "duplicate-key" in valid.registry(sources={"sums": {"licence": "MIT"}}).broken()


@pytest.mark.parametrize(
    "name",
    ["preregistrations/a.yml", "preregistrations/a b.yaml", "registry/more/a.yaml", "registry/a.yaml.txt"],
)
def test_file_that_would_be_overlooked(valid, name):
    assert valid.write(name, "format: 1").only("schema").file == name


@pytest.mark.parametrize("text", ["", "# Nothing yet.", "- a", "words"])
def test_plan_with_no_keys(valid, text):
    valid.write(PLAN, text).only("schema")


def paths_in(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths_in(value[key], (*path, key))


@pytest.mark.parametrize("file", [PLAN, REGISTRY])
@pytest.mark.parametrize("junk", [[[None]], {"": {"?": []}}])
def test_junk_in_any_place_is_an_error_and_never_a_crash(valid, file, junk):
    sound = yaml.safe_load(valid.read(file))
    for *parents, last in paths_in(sound):
        entry = values = copy.deepcopy(sound)
        for key in parents:
            entry = entry[key]
        entry[last] = junk
        assert "schema" in valid.write(file, yaml.safe_dump(values)).broken(), (parents, last)
