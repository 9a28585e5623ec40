import pytest

from govern.sources.selectors import cell_matches, matches


@pytest.mark.parametrize(
    ("wanted", "cell"),
    [
        *[(1, cell) for cell in (1, 1.0, "1", "1.0", " 1 ", True, "TRUE")],
        (False, "0"),
        ("contrast_*", "contrast_homonyms"),
        ("a[1]", "a[1]"),
        (["a", "b"], "b"),
        ("maths", ["easy", "maths"]),
        ("", None),
    ],
)
def test_matches(wanted, cell):
    assert cell_matches(wanted, cell)


@pytest.mark.parametrize(
    ("wanted", "cell"),
    [("safe", "unsafe"), (1, "10"), (1, "01"), (0, None), ("*", None), ("*", " "), ([], "a"), ("a", "A")],
)
def test_does_not_match(wanted, cell):
    assert not cell_matches(wanted, cell)


def test_every_column_must_match():
    assert matches({"a": 1, "b": 2}, {"a": 1, "b": 2})
    assert not matches({"a": 1, "b": 2}, {"a": 1, "b": 3})
