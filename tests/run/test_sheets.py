"""A sheet on its way through a spreadsheet, below the command line."""

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.run.rating.cells import as_text
from govern.run.rating.reading import read_returned
from govern.run.rating.sheet import Line
from govern.run.rating.writing import encoded
from govern.support.errors import InputError
from tests.support.raters import read_sheet, write_sheet

RESPONSES = [
    "=1+1",
    "1/2",
    'She said "no";\r\nthen, left.',
    "Café – Łódź 🙂",
    "北京是首都",
    "上海不是首都，南京也不是",
    "A\0B\ud83d",
    "long " * 9000 + "END",
]
LINES = {
    f"token{letter}": Line(f"token{letter}", "Why?", text, "", "Is it good?", n, n > 0)
    for n, (letter, text) in enumerate(zip("bcdfghjk", RESPONSES, strict=True))
}
GRADES = {token: n % 2 for n, token in enumerate(LINES)}


@pytest.fixture
def rows(tmp_path):
    (path := tmp_path / "sheet.csv").write_bytes(encoded(LINES.values(), path))
    return [row | {"grade": str(GRADES[row["token"]])} for row in read_sheet(path)]


@pytest.mark.parametrize(
    "text", ["=A1", " +1", "-2 apples", "@x", "\tx", "#N/A", "007", "1/2", "3.10", "1e5", "Mar 3", "TRUE"]
)
def test_what_a_spreadsheet_would_change_is_marked_as_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["42", "Oslo", "It is 1/2.", "a = b", "May", ""])
def test_other_text_is_left_alone(text):
    assert as_text(text) == text


def test_a_long_response_goes_on_in_further_columns(rows):
    assert max(len(cell) for row in rows for cell in row.values()) < 32_767 / 2
    assert "".join(rows[-1][name] for name in ("response", "response 2", "response 3")) == RESPONSES[-1]


def retyped(no, yes):
    return lambda rows: [row | {"grade": (no, yes)[int(row["grade"])]} for row in rows]


def misread(rows):
    return [{key: cell.encode().decode("cp1252", "replace") for key, cell in row.items()} for row in rows]


@pytest.mark.parametrize(
    ("change", "saving"),
    [
        (list, {"encoding": "utf-8-sig", "lineterminator": "\r\n"}),
        (list, {"encoding": "cp1252", "delimiter": ";"}),
        (list, {"encoding": "mac-roman", "lineterminator": "\r\n"}),
        (list, {"encoding": "utf-16", "delimiter": "\t"}),
        (misread, {}),
        (retyped("FALSE", "TRUE"), {}),
        (retyped("０,0", "1.00E+00"), {}),
        (retyped(" No", "Yes "), {}),
        (lambda rows: rows[::-1], {}),
        (
            lambda rows: [{"Note": "hm", **{key.title(): cell for key, cell in row.items()}} for row in rows],
            {},
        ),
        (lambda rows: [*rows[:2], dict.fromkeys(rows[0], ""), *rows[2:]], {}),
    ],
)
def test_a_sheet_survives(rows, tmp_path, change, saving):
    assert read_returned(write_sheet(tmp_path / "back.csv", change(rows), **saving), LINES).grades == GRADES


def test_a_workbook_holds_no_formula_and_comes_back(tmp_path):
    (path := tmp_path / "sheet.xlsx").write_bytes(encoded(LINES.values(), path))
    book = openpyxl.load_workbook(path)
    assert (book.active["C2"].value, book.active["C2"].data_type) == ("=1+1", "s")
    for row, spell in zip(list(book.active)[1:], [bool, float, int, str] * 2, strict=True):
        row[-1].value = spell(GRADES[row[0].value])
    book.save(path)
    assert read_returned(path, LINES).grades == GRADES


def with_cell(line, **cells):
    return lambda rows: [row | cells if n == line else row for n, row in enumerate(rows, 2)]


def swapped(first, second):
    def swap(rows):
        rows[first]["token"], rows[second]["token"] = rows[second]["token"], rows[first]["token"]
        return rows

    return swap


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_cell(3, grade=""), "line 3, token tokenc: it has no grade"),
        (with_cell(3, grade="0.5"), "'0.5' is not a grade"),
        (with_cell(2, grade="pass"), "'pass' could mean either here"),
        (with_cell(3, token="other"), "line 3: 'other' is not a token of this attempt"),
        (with_cell(3, token=""), "line 3: it has no token"),
        (with_cell(3, response="1/3"), "its response is not that token's"),
        (with_cell(3, criterion="Is it bad?"), "its criterion is not that token's"),
        (lambda rows: [rows[0], *rows], "line 3, token tokenb: line 2 has that token too"),
        (lambda rows: rows[1:], "lacks the rows of 1 token: tokenb"),
        (swapped(0, 1), "one column sorted alone"),
        (swapped(4, 5), "one column sorted alone"),
        (lambda rows: [row | {"token": "x" + row["token"]} for row in rows], "another study or attempt"),
        (lambda rows: [{"token": row["token"], "grade": "1"} for row in rows], "no column 'response'"),
    ],
)
def test_a_faulty_sheet_is_refused_by_row(rows, tmp_path, change, message, encoding):
    with pytest.raises(InputError, match=message):
        read_returned(write_sheet(tmp_path / "back.csv", change(rows), encoding), LINES)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.text(min_size=1), min_size=1, max_size=3), st.sampled_from(["utf-8", "cp1252"]))
def test_any_response_comes_back(tmp_path_factory, texts, encoding):
    lines = {f"k{n}": Line(f"k{n}", f"Why {n}?", text, "", "Good?", n, True) for n, text in enumerate(texts)}
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(encoded(lines.values(), path))
    write_sheet(path, [row | {"grade": "yes"} for row in read_sheet(path)], encoding)
    assert read_returned(path, lines).grades == dict.fromkeys(lines, 1)
