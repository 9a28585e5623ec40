"""An edit changes what was asked for, and no other byte."""

import re
from difflib import ndiff
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import govern
from govern.support.errors import InputError
from govern.workspace.yaml_edit import set_value
from govern.workspace.yaml_file import parse

LONG = "word " * 60
SOURCE = {"kind": "dataset", "fields": {"prompt": "q"}, "files": ["a.csv", "b.csv"]}


def edited(text, path=("s", "revision"), value="abc"):
    return set_value(text.encode(), path, value, "f").decode()


# `<old|new>` marks the change.
@pytest.mark.parametrize(
    "case",
    [
        "s:\n  revision: <main|abc>   # Kept.\n",
        "s:\n  revision: '<main|abc>'\n",
        's:\n  revision: "<main|abc>"',
        "s:\n  revision:<| abc>\n",
        "s:\n  revision:<| abc>  # To come.\n  hub: x\n",
        "s:\n  revision: <~|abc>\n",
        "s:\n  revision: <null|abc>\n  other: Null\n",
        "s:\n  revision:\t<main|abc>\t# A tab.\n",
        "s: { hub: x<|, revision: abc> }\n",
        "s: {hub: x<|, revision: abc>,}\n",
        '{\n "s": {\n  "hub": "x"<|, revision: abc>\n },\n "t": [\n  1\n ]\n}',
        "s: {\n  hub: x,  # Why.\n  revision: <main|abc>,\n}\n",
        "s:\n  hub: x # Why.  <|\n  revision: abc>\n\n# About t.\nt: 1\n",
        "# Top.\n---\ns:\n    hub: x<|\n    revision: abc>\n...\n",
        "\n\ns:\r\n  hub: x<|\n  revision: abc>",
        "s:\r\n  hub: x<|\r\n  revision: abc>\r\n\r\n# End.\r\n",
        "r:\n  a: 1\ns:\n     hub:\n      - x<|\n     revision: abc>\nt:\n- y\n",
        "s:\n  note: |\n    # Text.<|\n  revision: abc>\n# About t.\nt: 1\n",
        f"t: {LONG}\nu: one\n  two\ns:\n  note: >\n    {LONG}\n    more<|\n  revision: abc>\n",
        "t: [1.10, +1, True, 2026-01-02, 2026-13-45, ~]<|\ns:\n  revision: abc>\n",
        "s:< {}|\n  revision: abc>\n",
        "s:< {}|   >  # None yet.<|\n  revision: abc>\nt: 1\n",
        "s:<|\n  revision: abc>\n# About t.\nt: 1\n",
        "# Only a comment.<|\ns:\n  revision: abc\n>",
        "<|s:\n  revision: abc\n>",
    ],
)
def test_only_the_change_is_written(case):
    before, after = (re.sub(r"<([^|]*)\|([^>]*)>", side, case) for side in (r"\1", r"\2"))
    assert edited(before) == after


def test_an_entry_is_added_in_the_indentation_of_the_file():
    start, end = "sources:\n    a:\n        kind: model\n", "\n# The tests.\nendpoints: {}\n"
    added = "    b:\n        kind: dataset\n        fields:\n            prompt: q\n"
    added += "        files: [a.csv, b.csv]\n"
    assert edited(start + end, ("sources", "b"), SOURCE) == start + added + end


def test_a_source_and_an_endpoint_can_be_added_to_every_packaged_registry():
    files = list(Path(govern.__file__).parent.rglob("registry/*.yaml"))
    assert files
    for file in files:
        text = edited(edited(file.read_text(), ("sources", "new"), SOURCE), ("endpoints", "new"), {"a": 1})
        assert parse(text.encode(), "f").data["sources"]["new"] == SOURCE
        assert not [line for line in ndiff(file.read_text().split("\n"), text.split("\n")) if line[0] == "-"]


@pytest.mark.parametrize("text", ["1" * 40, "1234e567", "0123456", "0b1", "no", "2026-01-02", "null", ""])
@pytest.mark.parametrize("file", ["s: {hub: x}", "s:\n  revision: main", "s:\n  revision: |\n    main\nt: 1"])
def test_text_that_looks_like_something_else_is_quoted(file, text):
    assert f'revision: "{text}"' in edited(file, value=text)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.text("a1 :#-'\"\\\n\t,[]{}&*é\u2028", max_size=8), st.sampled_from(["s: {a: b}", "s:\n   a: b\nt: 1"])
)
def test_any_text_reads_back_as_itself(value, file):
    assert yaml.safe_load(edited(file, value=value))["s"] == {"a": "b", "revision": value}


@pytest.mark.parametrize(
    "text", ["s: text", "s: [1]", "s:\n  a: 1\n  a: 2\n", "s:\n  a: |+\n    x\n\nt: 1\n"]
)
def test_an_edit_that_would_change_another_value_is_refused(text):
    with pytest.raises(InputError, match="cannot be edited safely") as refused:
        edited(text)
    assert "revision: abc" in refused.value.fix
