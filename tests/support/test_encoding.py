import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.support.encoding import decode
from govern.support.errors import InputError


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
)
def test_a_marked_file_is_read_back(text, encoding):
    assert decode(f"\ufeffkey: {text}".encode(encoding), "a.yaml") == f"key: {text}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_without_a_mark_keeps_its_line_ends(encoding):
    assert decode("title: Zoë\r\n".encode(encoding), "a.yaml") == "title: Zoë\r\n"


@pytest.mark.parametrize(
    ("data", "line", "problem"),
    [
        ("a: 1\nb: café\n".encode("cp1252"), 2, "Windows-1252"),
        ("a: 1\nb: 2".encode("utf-16")[:-1], 2, "not valid UTF-16"),
        (b"{\\rtf1", 1, "RTF"),
        (b"\0" * 100, 1, "zero byte"),
    ],
)
def test_an_encoding_is_never_guessed(data, line, problem):
    with pytest.raises(InputError, match=problem) as caught:
        decode(data, "a.yaml")
    assert caught.value.line == line
