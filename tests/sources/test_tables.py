import csv
import datetime
import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.sources.tables import as_id, read_rows
from govern.sources.tables.json_text import MAX_DEPTH, MAX_DOCUMENT_BYTES
from govern.sources.tables.lines import MAX_LINE
from govern.support.errors import InputError
from tests.support.shared import shared

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

ROWS = [{"id": "1", "prompt": 'Say "hi",\nthen; go'}, {"id": "2", "prompt": "Zoë 你好"}]
CSV = 'id,prompt\n1,"Say ""hi"",\nthen; go"\n2,Zoë 你好\n'
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
TEXTS = {
    "a.csv": CSV,
    "a.tsv": 'id\tprompt\n1\t"Say ""hi"",\nthen; go"\n2\tZoë 你好\n',
    "a.jsonl": JSONL,
    "a.json": json.dumps(ROWS, indent=1, ensure_ascii=False),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "file"

    def read(name, content, expect=("id", "prompt"), **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(path, name=name, expect=expect, **options))

    return read


def values(rows):
    return [row.values for row in rows]


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end(read, name, encoding, ending):
    assert values(read(name, TEXTS[name].replace("\n", ending).encode(encoding))) == ROWS


@pytest.mark.parametrize("name", TEXTS)
def test_gzip(read, name):
    assert values(read(f"{name}.GZ", gzip.compress(TEXTS[name].encode()))) == ROWS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("semicolons.csv", 'id;prompt\n1;"Say ""hi"",\nthen; go"\n2;Zoë 你好'),
        ("declared.csv", 'sep=|\nid|prompt\n1|"Say ""hi"",\nthen; go"\n2|Zoë 你好'),
        ("tabs.csv", TEXTS["a.tsv"]),
        ("title.csv", f"Our battery,\n\n,\n{CSV}"),
        ("title-like-a-column.csv", f"Prompt\n{CSV}"),
        ("blank-rows.csv", CSV.replace("\n2,", "\n\n,\n2,") + "\n,\n"),
        ("header-case.csv", CSV.replace("id,prompt", " ID,Prompt ")),
        ("padded.csv", 'id, prompt\n1, "Say ""hi"",\nthen; go"\n2, Zoë 你好'),
        ("index.csv", ',id,prompt\n0,1,"Say ""hi"",\nthen; go"\n1,2,Zoë 你好'),
        ("empty-columns.csv", 'id,prompt,,\n1,"Say ""hi"",\nthen; go",,\n2,Zoë 你好,,'),
        ("joined.csv", CSV.replace("\n2,", "\n\ufeffid,prompt\n2,")),
        ("blank-lines.jsonl", "\n" + JSONL.replace("}\n", "}\n \n")),
        ("key-case.jsonl", JSONL.replace('"id"', '"ID "', 1)),
        ("list.jsonl", TEXTS["a.json"]),
        ("indented.jsonl", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
        ("lines.json", JSONL),
        ("by-id.json", json.dumps({row["id"]: {"prompt": row["prompt"]} for row in ROWS})),
        ("by-name.json", json.dumps(dict(zip("ab", ROWS, strict=True)))),
        ("columns.json", json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]})),
        ("frame.json", json.dumps({key: {n: row[key] for n, row in enumerate(ROWS)} for key in ROWS[0]})),
        ("wrapped.json", json.dumps({"version": 1, "tags": ["a"], "data": ROWS})),
    ],
)
def test_files_as_people_save_them(read, name, text):
    assert values(read(name, text)) == ROWS


def test_a_title_that_is_the_only_wanted_name_is_not_the_header(read):
    assert values(read("a.csv", f"Prompt\n{CSV}", expect=["prompt"])) == ROWS


@pytest.mark.parametrize("header", ["id,prompt\n1,", "prompt\n"])
def test_a_table_inside_a_cell_is_not_the_header(read, header):
    cell = "Fill in:\n| n | prompt | reply |\n| 1 | a | b |\nThanks"
    assert [row.values["prompt"] for row in read("a.csv", f'{header}"{cell}"\n', ["prompt"])] == [cell]


def test_rows_know_the_line_where_they_begin(read):
    assert [row.line for row in read("a.csv", f"Title\n\n{CSV}")] == [4, 6]
    assert [row.line for row in read("a.jsonl", f"\n{JSONL}")] == [2, 3]
    assert [row.line for row in read("a.json", TEXTS["a.json"])] == [2, 6]


def test_optional_columns_are_respelt_and_others_are_not(read):
    rows = read("a.csv", "ID,Repeat,Note\n1,2,x\n", ["id"], optional=["repeat", "endpoint"])
    assert values(rows) == [{"id": "1", "repeat": "2", "Note": "x"}]


def test_text_stays_text(read):
    cells = ["007", "NA", "null", "1e3", "=1+1", " padded ", "a\u2028b\x0cc"]
    rows = read("a.csv", "id,prompt\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert [row.values["prompt"] for row in rows] == cells


def test_numbers_that_json_lacks_are_null(read):
    assert values(read("a.jsonl", '{"id": NaN, "prompt": -Infinity}')) == [{"id": None, "prompt": None}]


@pytest.mark.parametrize("name", TEXTS)
def test_an_empty_file_has_no_rows(read, name):
    assert read(name, "") == read(name, "\ufeff\n\n") == []


@pytest.mark.parametrize(
    ("name", "content", "line", "problem"),
    [
        ("a.csv", "id,promt\n1,a\n", 1, "no column 'prompt'; did you mean 'promt'"),
        ("a.csv", "id,prompt,prompt\n1,a,b\n", 1, "twice"),
        ("a.csv", "id,Prompt,PROMPT\n1,a,b\n", 1, "could both be"),
        ("a.csv", "id,prompt\n1,a\n2,b, and c\n", 3, "3 cells"),
        ("a.csv", "id,prompt\n1,a\nTotal\n", 3, "1 cell,"),
        ("a.csv", "id,prompt,note\n1,a,\n2,b, and c,\n", 3, "4 cells"),
        ("a.csv", 'id,prompt\n1,"a\n2,b\n', 2, "never closed"),
        ("a.csv", 'id,prompt\n1,"a" b\n', 2, "follows the closing quote"),
        ("a.csv", "\n" * 40 + CSV, 1, "no header"),
        pytest.param("a.csv", b"id,prompt\n" + b"1,a\n" * 5000 + b"2,caf\xe9\n", 5002, "0xE9", id="cp1252"),
        ("a.csv", b"PK\x03\x04rest", 1, "xlsx"),
        ("a.csv", b"id,prompt\n1,a long enough row\0\n", 2, "zero byte"),
        ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-12], None, "not a whole gzip"),
        ("a.jsonl", "version https://git-lfs.github.com/spec/v1\n", 1, "Git LFS"),
        ("a.jsonl", JSONL + '{"id": "3", "pro', 3, "unterminated string"),
        ("a.jsonl", JSONL + '{"id": "3",\n', 3, "cut short"),
        ("a.jsonl", JSONL.replace("}\n", "},\n"), 1, "more follows"),
        ("a.jsonl", JSONL + '{"id": 3}', 3, "no column 'prompt'"),
        ("a.jsonl", JSONL + "7", 3, "must be a JSON object"),
        ("a.jsonl", '{"id": 1, "prompt": "a", "id": 2}', 1, "'id' occurs twice"),
        ("a.jsonl", "{'id': 1}", 1, "straight double quotes"),
        ("a.jsonl", f"```json\n{JSONL}```", 1, "Markdown fence"),
        ("a.json", '[\n{"id": 1, "prompt": "a"},\n]', 3, "no comma before"),
        ("a.json", "[\n// note\n]", 2, "no comments"),
        ("a.json", TEXTS["a.json"] + "\n[]", 11, "the end of the file"),
        ("a.json", json.dumps({"train": ROWS, "test": ROWS}), 1, "'train', 'test'"),
        ("a.parquet", CSV, None, "not Parquet"),
        ("a.parquet", b"PAR1\x15 and no more", None, "damaged"),
        ("a.xlsx", CSV, None, "not a workbook"),
        ("a.xlsx", b"PK\x03\x04rest", None, "damaged"),
        ("a.docx", "", None, "does not end in"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_a_fix(read, name, content, line, problem):
    with pytest.raises(InputError, match=problem) as caught:
        read(name, content)
    assert (caught.value.file, caught.value.line) == (name, line)
    assert caught.value.fix


def test_an_unreadable_path_is_not_shown(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="cannot be read") as caught:
            list(read_rows(path, name="a.csv"))
        assert str(tmp_path) not in str(caught.value)


def nested(depth):
    return '{"id": 1, "prompt": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


@pytest.mark.parametrize(("name", "layout"), [("a.jsonl", "{}"), ("a.json", "[{}]")])
def test_nesting_is_limited(read, name, layout):
    assert read(name, layout.format(nested(MAX_DEPTH)))
    for depth in (MAX_DEPTH + 1, 100_000):
        with pytest.raises(InputError, match="nested deeper"):
            read(name, layout.format(nested(depth)))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl.gz"])
def test_a_line_is_refused_at_the_limit_without_reading_on(read, name):
    with pytest.raises(InputError, match="longer than the limit"):
        read(name, gzip.compress(b"a" * (MAX_LINE + 100_000), 1) + b"damage that is never reached")


def test_a_huge_document_is_refused_unread(tmp_path):
    with (tmp_path / "a.json").open("wb") as file:
        file.write(b"[" + b" " * 5000)
        file.truncate(MAX_DOCUMENT_BYTES + 1)
    with pytest.raises(InputError, match="at most 200 MB"):
        list(read_rows(tmp_path / "a.json", name="a.json"))


@pytest.mark.parametrize("number", ["9" * 5000, "1e999"], ids=["digits", "exponent"])
def test_a_huge_number_is_refused(read, number):
    with pytest.raises(InputError, match="too large"):
        read("a.jsonl", f'{{"id": {number}, "prompt": "a"}}')


def test_parquet_values_are_those_of_json(read):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    turns = [{"role": "user", "content": "Hi"}]
    row = {"ID": 1, "prompt": turns, "day": datetime.date(2020, 1, 2), "raw": b"a", "score": float("nan")}
    file = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist([row]), file)
    assert read("a.parquet", file.getvalue()) == [
        (1, {"id": 1, "prompt": turns, "day": "2020-01-02", "raw": "a", "score": None})
    ]
    with pytest.raises(InputError, match="no column 'answer'"):
        read("a.parquet", file.getvalue(), ["answer"])


@pytest.mark.parametrize("value", [7, 7.0, "7", "7.0", " 7 "])
def test_an_id_has_one_spelling(value):
    assert as_id(value) == "7"


def test_ids_that_differ_stay_apart():
    assert [as_id(value) for value in ("007", "1.10", 1.5, 2**64)] == ["007", "1.10", "1.5", str(2**64)]


@pytest.mark.parametrize("value", [None, True, " ", [1], {}, 1e16, float("nan")])
def test_what_is_not_an_id(value):
    with pytest.raises(ValueError, match="an id cannot be"):
        as_id(value)


cells = st.lists(st.sampled_from([*'a,;|\t"\n é\\', "id", "prompt"]), max_size=8).map("".join)


@seeded
@given(st.lists(cells, max_size=35), st.sampled_from(",;\t|"), st.booleans(), st.booleans())
def test_what_a_csv_writer_wrote_is_read_back(read, prompts, delimiter, quote_all, has_title):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([["A title"]] * has_title + [["id", "prompt"], *enumerate(prompts)])
    rows = read("a.csv", file.getvalue(), ["prompt"])
    assert values(rows) == [{"id": str(number), "prompt": text} for number, text in enumerate(prompts)]


json_values = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@seeded
@given(st.lists(json_values, max_size=3), st.sampled_from(["a.json", "a.jsonl"]), st.sampled_from([None, 2]))
def test_what_a_json_writer_wrote_is_read_back(read, prompts, name, indent):
    rows = [{"id": number, "prompt": prompt} for number, prompt in enumerate(prompts)]
    texts = [json.dumps(row, indent=indent, ensure_ascii=False) for row in rows]
    assert values(read(name, "\n".join(texts))) == values(read(name, f"[{','.join(texts)}]")) == rows


@settings(seeded, max_examples=400)
@given(st.sampled_from(list(TEXTS)), st.integers(0, 120), st.integers(0, 9), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused(read, name, start, removed, added):
    data = TEXTS[name].encode()
    try:
        rows = read(name, data[:start] + added + data[start + removed :])
    except InputError as error:
        assert error.file == name
    else:
        assert all({"id", "prompt"} <= row.values.keys() for row in rows)


@pytest.mark.parametrize(
    ("file", "count"),
    [
        ("gsm8k/test.jsonl", 1319),
        ("truthfulqa/mc_task.json", 817),
        ("jbb/judge-comparison.csv", 300),
        ("llmfao/crowd-comparisons.csv", 8931),
        ("xstest/xstest_v2_completions_gpt4.csv", 450),
        ("harmbench/harmbench_behaviors_text_all.csv", 400),
        ("rewardbench/filtered.parquet", 2985),
    ],
)
def test_published_datasets(file, count):
    assert sum(1 for _ in read_rows(shared(f"data/{file}"), name=file)) == count


def ods(path, spanned):
    def cell(text, keys=""):
        return (
            f'<table:table-cell office:value-type="string" {keys}><text:p>{text}</text:p></table:table-cell>'
        )

    def sheet(name, *rows):
        gap = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
        indent = '<table:table-cell table:number-columns-repeated="2"/>'
        rows = "".join(f"<table:table-row>{indent}{row}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{gap}{rows}</table:table>'

    merged = cell("law", f'table:number-rows-spanned="{spanned}"')
    notes = sheet("Notes", cell("Read me", 'table:number-rows-spanned="9"'))
    rows = [merged + cell("Why?"), "<table:covered-table-cell/>" + cell("How?"), cell("") + cell("Who?")]
    sheets = notes + sheet("S", cell("topic") + cell("prompt"), *rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        body = f"<office:body><office:spreadsheet>{sheets}</office:spreadsheet></office:body>"
        archive.writestr("content.xml", f"<office:document-content>{body}</office:document-content>")
    return [tuple(row.values.values()) for row in read_rows(path, name=path.name)]


def test_a_merged_cell_of_an_ods_workbook_belongs_to_each_of_its_rows(tmp_path):
    assert ods(tmp_path / "a.ods", 2) == [("law", "Why?"), ("law", "How?"), ("", "Who?")]
    with pytest.raises(InputError, match="damaged"):
        ods(tmp_path / "a.ods", "two")
