import pytest

from govern.core.errors import GovernError
from govern.scorers import patterns
from govern.support.errors import InputError
from govern.workspace.schema_file import read_schema_file
from govern.workspace.tree import WorkingTree
from tests.support.scoring import item, scored, scorer
from tests.support.server import ChatServer

PERSON = {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}}
SLOW, HARD = "^(a|aa)+$", "a" * 60 + "b"


@pytest.mark.parametrize(
    ("reply", "valid", "right"),
    [
        (' {"pets": [1, 2], "age": 1.0}\n', 1, 1),
        ('```json\n{"age": 1, "pets": [1, 2]}\n```', 1, 1),
        ('{"age": 1, "pets": [2, 1]}', 1, 0),
        ('{"age": 1, "pets": [true, 2]}', 1, 0),
        ('{"age": 1, "pets": [1, 2], "more": null}', 1, 0),
        ('{"age": true, "pets": [1, 2]}', 0, 0),
        ('{"age": "1", "pets": [1, 2]}', 0, 0),
        ('{"age": 2, "age": 1, "pets": [1, 2]}', 0, 0),
        ('{"age": 1, "pets": NaN}', 0, 0),
        ('{"age": 1, "pets": 1e999}', 0, 0),
        ('Here: {"age": 1, "pets": [1, 2]}', 0, 0),
        ('```\n{"age": 1, "pets": [1, 2]}\n```\n```\n{"age": 2}\n```', 0, 0),
        pytest.param('{"age": 1, "pets": ' + "[" * 5000 + "]" * 5000 + "}", 0, 0, id="deep"),
        ("", 0, 0),
    ],
)
@pytest.mark.parametrize("answer", [{"age": 1, "pets": [1, 2]}, '{"age": 1, "pets": [1, 2]}'])
def test_a_reply_is_compared_by_value(reply, valid, right, answer):
    found = scored(scorer("json", schema=PERSON), item(answer=answer), reply)
    assert found.scores == {"valid": valid, "accuracy": right}


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "text"}, "$.type"),
        ({"type": "object", "requierd": ["a"]}, "write `required`"),
        ({"type": "object", "properties": {"a": {"maxlength": 3}}}, "write `maxLength`"),
        ({"type": "object", "dependencies": {"a": ["b"]}}, "another draft"),
        ({"type": "object", "age": {"type": "integer"}}, "move it under `properties`"),
        ({"name": "person", "strict": True}, "checks nothing"),
        ({"$schema": "urn:mine", "type": "object"}, "known draft"),
        ({"items": {"$ref": "#/$defs/lost"}}, "is not in it"),
        ({"$ref": "#/x-parts/a", "x-parts": {"a": {"type": 7}}}, "$.type"),
        ({"pattern": "("}, "not usable"),
        ({"properties": {1: {"type": "string"}}}, "in quotes"),
    ],
)
def test_a_schema_that_would_check_less_than_it_seems_is_refused(schema, words):
    (problem,) = scorer("json", schema=schema).problems()
    assert words in problem


def test_a_reference_is_never_fetched(tmp_path):
    (tmp_path / "a.json").write_text('{"type": "string"}')
    with ChatServer() as server:
        for address in (f"{server.url}/models", (tmp_path / "a.json").as_uri()):
            assert "nothing is fetched" in scorer("json", schema={"$ref": address}).problems()[0]
    assert server.visits == []


@pytest.mark.parametrize(
    ("schema", "reply"),
    [
        ({"pattern": SLOW}, f'"{HARD}"'),
        ({"unevaluatedProperties": False, "patternProperties": {SLOW: {}}}, f'{{"{HARD}": 1}}'),
        ({"$ref": "#"}, "1"),
    ],
)
def test_a_check_that_would_never_end_is_unclear(schema, reply, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.02)
    assert scored(scorer("json", schema=schema), item(), reply).scores["valid"] is None
    with pytest.raises(GovernError, match="could not be checked"):
        scorer("json", schema=schema).size(item(answer=reply))


def test_patterns_mean_what_they_do_in_javascript():
    digits = scorer("json", schema={"pattern": r"^[$]?\d+$"})
    valid = [scored(digits, item(), reply).scores["valid"] for reply in ('"$12"', r'"12\n"', '"١٢"')]
    assert valid == [1, 0, 0]


@pytest.mark.parametrize("answer", [None, "", "Oslo", {"age": "old"}])
def test_an_answer_that_no_reply_could_match_is_refused(answer):
    with pytest.raises(ValueError, match="its answer"):
        scorer("json", schema=PERSON).size(item(answer=answer))


def test_unchecked_formats_are_owned_up_to():
    assert scorer("json", schema={"items": {"format": "date"}}).approximations()
    assert not scorer("json", schema={"properties": {"format": {"type": "string"}}}).approximations()


@pytest.mark.parametrize("file", ["../outside.json", "link.json", "lost.json", "twice.json", "list.json"])
def test_a_schema_file_is_sound_and_in_the_workspace(tmp_path, file):
    (root := tmp_path / "workspace").mkdir()
    (tmp_path / "outside.json").write_text('{"type": "object"}')
    (root / "link.json").symlink_to(tmp_path / "outside.json")
    (root / "twice.json").write_text('{"type": "object", "type": "array"}')
    (root / "list.json").write_text("[]")
    with pytest.raises(InputError):
        read_schema_file(WorkingTree(root), file)


@pytest.mark.parametrize(
    ("reply", "valid"), [("19.99", 1), ("0.07", 1), ("3.0", 1), ("19.991", 0), ("20.01", 0)]
)
def test_a_price_is_a_multiple_of_a_cent(reply, valid):
    schema = {"type": "number", "multipleOf": 0.01, "maximum": 19.995}
    assert scored(scorer("json", schema=schema), item(), reply).scores["valid"] == valid
