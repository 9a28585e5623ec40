import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.support.errors import InputError
from govern.workspace.yaml_edit import set_value
from govern.workspace.yaml_file import MAX_BYTES, parse

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
texts = st.text(st.characters(exclude_categories=("Cs", "Cc", "Cn")), max_size=12)
scalars = st.none() | st.booleans() | st.integers(-(2**52), 2**52) | st.floats(-1e9, 1e9) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=10)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("no", "no"),
        ("on", "on"),
        ("2026-01-02", "2026-01-02"),
        ("1e3", 1000.0),
        ("'1'", "1"),
        ("~", None),
        ("1_000", "1_000"),
        ("12:30", "12:30"),
        ("-.5", -0.5),
        ("a\u2028b", "a\u2028b"),
        ("!!str 1", "1"),
    ],
)
def test_scalars_follow_yaml_1_2(text, value):
    assert parse(f"key: {text}".encode(), "f").data == {"key": value}


@pytest.mark.parametrize("text", ["1234e567", "0123456", "1" * 40])
def test_revision_that_looks_like_a_number_asks_for_quotes(text):
    (flaw,) = parse(f"revision: {text}".encode(), "f").flaws
    assert f'"{text}"' in flaw.fix


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_keep_positions_and_survive_an_edit(encoding, newline):
    text = f"# é{newline}a:{newline}  b: main  # kept{newline}"
    assert parse(text.encode(encoding), "f").position(("a", "b")) == (2, 5)
    assert set_value(text.encode(encoding), ("a", "b"), "x", "f") == text.replace("main", "x").encode(
        encoding
    )


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: &x [1]\nb: *x", 2, "aliases"),
        ("a: !!python/name:os.getcwd ''", 1, "tags"),
        ("a: 1\n---\nb: 2", 2, "second YAML document"),
        ("%YAML 1.1\n---\na: no", 1, "1.2"),
        ("```yaml\na: 1\n```", 1, "code fence"),
        ("a:\n\tb: 1", 2, "tab"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\nb: 3\n>>>>>>> x\n", 2, "merge conflict"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "not valid YAML"),
        ("a: {{prompt}}", 1, "a key must be text"),
        ("a: \x01", 1, "control character"),
        pytest.param("a: " + "[" * 100_000, 1, "nesting", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), 1, "limit", id="large"),
    ],
)
def test_refusals_name_the_line(text, line, words):
    with pytest.raises(InputError, match=words) as refused:
        parse(text.encode(), "f")
    assert refused.value.line == line


@quick
@given(values)
def test_json_reads_as_itself(value):
    assert parse(json.dumps({"key": value}, ensure_ascii=False).encode(), "f").data == {"key": value}


@quick
@given(st.binary(max_size=30) | st.text("a1: \n\t-[]{},#&*!|>'\"%?\\", max_size=30).map(str.encode))
def test_any_bytes_are_read_or_refused_with_a_line(data):
    try:
        document = parse(data, "f")
    except InputError as error:
        assert error.line >= 1
    else:
        assert all(span.start <= span.end for span in document.spans.values())
