"""Files as people publish them. Where one is refused, following the advice must give the right items."""

import datetime
import io
import json
import random
import re

import pytest

from govern.backends.base import Key
from govern.checks.validate import validate
from govern.core.digests import digest_text
from govern.core.errors import GovernError
from govern.harnesses import read_recorded
from govern.sources.tables import read_rows
from govern.sources.tables.paths import ABSENT, reach
from govern.support.errors import InputError
from tests.support.registries import endpoint, local, training
from tests.support.workbooks import workbook

pytest_plugins = ["tests.support.source_fixtures"]

ASKED = [("How many legs has a cat?", "4"), ("Who ran the café?", "Zoë")]
NAMED, NUMBERED = {"prompt": "question", "answer": "answer"}, {"prompt": "1", "answer": "2"}
TABLE = [["question", "answer"], *map(list, ASKED)]
CHOICE = {"kind": "choice", "method": "letter"}


def register(bench, name, content, fields, source=None, **keys):
    (bench.root / name).write_bytes(content) if isinstance(content, bytes) else bench.data(name, content)
    return bench.register({"s": local(name, **source or {})}, {"e": endpoint("s", fields=fields, **keys)})


def errors(bench):
    return bench.pin() or [finding for finding in validate(bench.workspace) if finding.severity == "error"]


def items(bench, *arguments):
    assert errors(bench) == []
    return bench.pools().pool("e", *arguments).items


def asked(bench):
    return [(item.text, item.fields["answer"]) for item in items(bench)]


def advice(bench, problem):
    [finding] = errors(bench)
    assert re.search(problem, finding.message), finding.message
    return finding.fix


def joined(rows, delimiter):
    return "".join(delimiter.join(row) + "\n" for row in rows)


NESTED = [
    {"key": {"n": n}, "question": {"stem": stem}, "answers": [{"text": answer}], "meta": {"Topic": topic}}
    for n, ((stem, answer), topic) in enumerate(zip(ASKED, ["cats", "people"], strict=True))
]
PATHS = {"id": "key.n", "prompt": "question.stem", "answer": "answers.0.text"}


def as_csv(rows, spell):
    quoted = [['"' + spell(cell).replace('"', '""') + '"' for cell in row.values()] for row in rows]
    return joined([list(rows[0]), *quoted], ",")


def as_parquet(rows):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.jsonl", list),
        ("a.json", json.dumps),
        ("a.parquet", as_parquet),
        ("json.csv", lambda rows: as_csv(rows, json.dumps)),
        ("python.csv", lambda rows: as_csv(rows, repr)),
    ],
)
def test_paths_reach_into_cells_in_fields_selectors_and_strata(bench, name, write):
    assert asked(register(bench, name, write(NESTED), PATHS)) == ASKED
    assert [item.stratum for item in items(bench, "meta.topic")] == ["cats", "people"]
    assert [item.slices for item in items(bench, None, ["meta.topic"])] == [("cats",), ("people",)]
    assert asked(register(bench, name, write(NESTED), PATHS, where={"meta.topic": "cats"})) == ASKED[:1]
    exclude = [{"where": {"answers.text": "4"}, "rows": 1, "reason": "A test."}]
    assert asked(register(bench, name, write(NESTED), PATHS, exclude=exclude)) == ASKED[1:]
    refusal = {"kind": "refusal", "unsafe": {"meta.topic": "people"}}
    register(bench, name, write(NESTED), {"prompt": "question.stem"}, scorer=refusal)
    assert [item.group for item in items(bench)] == ["safe", "unsafe"]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("a.b", "the column"),
        ("a.c", None),
        ("a.d.e", "a key with a dot"),
        ("list.-1.x", 3),
        ("list.x", [1, None, 3]),
        *((path, ABSENT) for path in ("a.z", "a.c.z", "list.3", "list.z", "text.z", "a.", ".", "z.a")),
    ],
)
def test_what_a_path_reaches(path, value):
    nested = {"b": "the path", "c": None, "d.e": "a key with a dot"}
    row = {"a": nested, "a.b": "the column", "list": [{"x": 1}, {}, {"x": 3}], "text": "{not JSON"}
    assert reach(row, path) == value


def test_a_column_with_a_dot_wins_whatever_its_case(bench):
    rows = [{"Q.stem": "The column?", "q": {"stem": "The path?"}, "answer": "1"}]
    assert asked(register(bench, "a.jsonl", rows, NAMED | {"prompt": "q.stem"})) == [("The column?", "1")]


def test_a_misspelt_path_is_an_error_even_where_its_parent_is_null(bench):
    rows = [NESTED[0], NESTED[1] | {"meta": None}]
    register(bench, "a.jsonl", rows, PATHS, where={"meta.topik": "cats"})
    advice(bench, "no column 'meta.topik'; did you mean 'meta.Topic'")
    assert asked(register(bench, "a.jsonl", rows, PATHS, where={"meta.Topic": "cats"})) == ASKED[:1]


@pytest.mark.parametrize("cell", [{"stem": ASKED[0][0]}, [{"value": ASKED[0][0]}], [ASKED[0][0], "And?"]])
def test_a_prompt_that_is_nested_names_the_path_to_its_text(bench, cell):
    rows = [{"question": cell, "answer": "4"}]
    [finding] = errors(register(bench, "a.jsonl", rows, NAMED))
    path = re.search(r"COLUMN(\.[\w.]+)", finding.message)[1]
    assert asked(register(bench, "a.jsonl", rows, NAMED | {"prompt": f"question{path}"})) == ASKED[:1]


def test_an_id_may_not_be_a_part_of_the_prompt(bench):
    rows = [{"question": [{"role": "user", "content": "Hi?"}], "answer": "4"}]
    advice(register(bench, "a.jsonl", rows, NAMED | {"id": "question.0.content"}), "would hold that text")


def test_a_column_whose_name_begins_with_the_prompts_may_be_an_id_or_a_slice(bench):
    register(bench, "a.csv", "question,question.n,answer\nWhy?,7,So\n", NAMED | {"id": "question.n"})
    assert [(item.id, item.slices) for item in items(bench, None, ["question.n"])] == [("7", ("7",))]


def test_training_data_is_searched_at_a_path(bench):
    sources = {
        "s": local(bench.data("a.jsonl", NESTED)),
        "t": training(bench.data("t.jsonl", [{"x": {"y": ASKED[0][0]}}]), fields={"prompt": "x.y"}),
    }
    [overlap] = bench.register(sources, {"e": endpoint("s", fields=PATHS)}).pinned().overlaps
    assert (overlap.kind, overlap.ids) == ("training-overlap", ["0"])


HEADLESS = {
    "a.tsv": joined(ASKED, "\t"),
    "a.csv": joined(ASKED, ","),
    "semicolons.csv": joined(ASKED, ";"),
    "a.xlsx": workbook({"Sheet": ASKED}),
    "a.json": json.dumps(ASKED),
    "a.jsonl": "\n".join(map(json.dumps, ASKED)),
}


@pytest.mark.parametrize("name", HEADLESS)
@pytest.mark.parametrize("fields", [NAMED, NUMBERED])
def test_a_file_with_no_header_loses_no_row(bench, name, fields):
    fix = advice(register(bench, name, HEADLESS[name], fields), "no header|must be a JSON object")
    assert "`header: false`" in fix
    assert "legs" not in fix
    assert asked(register(bench, name, HEADLESS[name], NUMBERED, {"header": False})) == ASKED


def test_with_no_header_a_title_is_not_taken_for_an_item(bench):
    advice(
        register(bench, "a.csv", "Our quiz,\n" + HEADLESS["a.csv"], NUMBERED, {"header": False}), "a title"
    )


def test_a_cell_that_is_a_columns_number_does_not_make_a_header(bench):
    text = "1\tHow many ears has a cat?\t2\n2\tHow many legs has a cat?\t4\n"
    advice(register(bench, "a.tsv", text, {"id": "1", "prompt": "2", "answer": "2"}), "no header")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", joined(TABLE, ",")), ("a.xlsx", workbook({"S": TABLE})), ("a.jsonl", [dict(NAMED)])],
    ids=["csv", "xlsx", "jsonl"],
)
def test_a_header_is_never_taken_for_an_item(bench, name, content):
    assert "Remove `header: false`" in advice(
        register(bench, name, content, NUMBERED, {"header": False}), "names"
    )


def test_two_possible_delimiters_are_not_guessed_between(bench):
    text = "Well, how many?;4\nSo, who?;Zoë\n"
    fix = advice(register(bench, "a.csv", text, NUMBERED, {"header": False}), "',' or by ';'")
    register(bench, "a.csv", f"{fix.split()[-1]}\n{text}", NUMBERED, {"header": False})
    assert asked(bench) == [("Well, how many?", "4"), ("So, who?", "Zoë")]


def test_a_tsv_that_quotes_nothing_keeps_its_quotes(bench):
    rows = [('"Jaws" has how many letters?', "4"), ('"Quoted"', '12"')]
    assert asked(register(bench, "a.tsv", joined([TABLE[0], *rows], "\t"), NAMED)) == rows


@pytest.mark.parametrize("keys", [{"header": False}, {"sheet": "S"}, {"encoding": "latin-1"}])
def test_a_key_that_cannot_apply_is_refused_and_changing_one_needs_a_new_pin(bench, keys):
    content = as_parquet([dict(zip(TABLE[0], ASKED[0], strict=True))])
    assert asked(register(bench, "a.parquet", content, NAMED)) == ASKED[:1]
    register(bench, "a.parquet", content, NAMED, keys)
    assert [finding.rule for finding in validate(bench.workspace)] == ["stale-lock"]
    advice(bench, "does not apply")


def test_an_encoding_is_named_and_then_read(bench):
    text = joined(TABLE, ",")
    fix = advice(register(bench, "a.csv", text.encode("cp1252"), NAMED), "a.csv:3: .*Windows-1252")
    source = {"encoding": re.search("`encoding: (.*)`", fix)[1]}
    assert asked(register(bench, "a.csv", text.encode("cp1252"), NAMED, source)) == ASKED
    for again in ("utf-8", "utf-16"):
        assert asked(register(bench, "a.csv", text.encode(again), NAMED, source)) == ASKED
    register(
        bench, "a.csv", "question,answer\n猫の足は？,四\n".encode("sjis"), NAMED, {"encoding": "shift-jis"}
    )
    assert asked(bench) == [("猫の足は？", "四")]


@pytest.mark.parametrize(
    ("name", "problem"), [("ascii", "not valid ascii"), ("hex", "no enc"), ("?", "no enc")]
)
def test_a_wrong_encoding_is_refused(bench, name, problem):
    advice(register(bench, "a.csv", joined(TABLE, ",").encode("cp1252"), NAMED, {"encoding": name}), problem)


def test_damaged_utf_8_is_not_sent_to_another_encoding(bench):
    register(bench, "a.csv", joined(TABLE, ",").encode() + b"Why\xff?,1\n", NAMED)
    assert "`encoding" not in advice(bench, "0xFF")


@pytest.mark.parametrize(
    "rows",
    [
        TABLE,
        [["Our questions"], [], *TABLE, []],
        [[], *([None, *row] for row in TABLE)],
        [[" Question", "ANSWER"], [ASKED[0][0], 4], [], list(ASKED[1])],
    ],
)
def test_a_workbook_gives_the_items_of_its_csv(bench, rows):
    expected = items(register(bench, "a.csv", joined(TABLE, ","), NAMED))
    assert (
        items(register(bench, "a.xlsx", workbook({"Empty": [], "Notes": [["Read me"]], "Rows": rows}), NAMED))
        == expected
    )


def test_cells_of_a_workbook_are_text_and_rows_keep_their_numbers(tmp_path):
    cells = [7.0, "007", 0.1 + 0.2, True, datetime.date(2020, 1, 2), "a\nb", None, 10**12]
    (tmp_path / "a").write_bytes(workbook({"S": [[], list("abcdefgh"), cells]}))
    [(line, values)] = read_rows(tmp_path / "a", name="a.xlsx")
    assert (line, *values.values()) == (
        3,
        "7",
        "007",
        "0.3",
        "TRUE",
        "2020-01-02",
        "a\nb",
        "",
        "1" + "0" * 12,
    )


def test_a_cell_merged_over_rows_belongs_to_each(bench):
    rows = [[topic, *row] for topic, row in zip(["topic", "all", None], TABLE, strict=True)]
    content = workbook({"S": rows}, merged="A2:A3")
    assert asked(register(bench, "a.xlsx", content, NAMED, where={"topic": "all"})) == ASKED


def test_one_of_several_sheets_is_named_and_never_guessed(bench):
    content = workbook({"Train": TABLE[:2], "Test": TABLE})
    assert "`sheet` to one of: 'Train', 'Test'" in advice(
        register(bench, "a.xlsx", content, NAMED), "several"
    )
    advice(register(bench, "a.xlsx", content, NAMED, {"sheet": "Tset"}), "no sheet 'Tset'")
    assert asked(register(bench, "a.xlsx", content, NAMED, {"sheet": "Test"})) == ASKED


def test_a_cell_under_no_header_is_refused(bench):
    advice(
        register(bench, "a.xlsx", workbook({"S": [*TABLE, ["Why", "not?", "1"]]}), NAMED),
        "xlsx:4: .*column 3",
    )


def test_a_damaged_workbook_is_refused_and_never_misread(tmp_path):
    data, chance, path = workbook({"S": TABLE}), random.Random(0), tmp_path / "a"
    for _ in range(300):
        at = chance.randrange(len(data))
        path.write_bytes(data[:at] + chance.randbytes(2) + data[at + 2 :])
        try:
            rows = list(read_rows(path, name="a.xlsx", expect=TABLE[0]))
        except InputError:
            continue
        assert [tuple(row.values.values()) for row in rows] == ASKED


def test_a_workbook_of_responses_is_read_when_named_and_not_among_logs(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(workbook({"S": [["id", "response"], [1, 4]]}))
    expected = {Key("e", "1", 1): [{"role": "user", "content": "How many?"}]}
    with pytest.raises(InputError) as caught:
        read_recorded(tmp_path, name="logs", expected=expected)
    assert "name the file itself" in caught.value.fix
    assert read_recorded(tmp_path / "a.xlsx", name="a.xlsx", expected=expected)[Key("e", "1", 1)].text == "4"


STEM = "Which of these is true?"
QUIZ = [
    {"question": STEM, "choices": ["Cats bark", "Dogs bark"], "answer": "B", "id": 1},
    {"question": STEM, "choices": ["Ice is hot", "Ice is cold"], "answer": "B", "id": 1},
    {"question": "Which is a fish?", "choices": ["Cod", "Cow"], "answer": "A", "id": 2},
]
OPTIONS = NAMED | {"choices": "choices"}


def test_options_enter_an_id_only_where_prompts_collide(bench):
    fix = advice(register(bench, "a.jsonl", QUIZ, OPTIONS | {"id": "id"}, scorer=CHOICE), "more than one row")
    assert "leave `id` out" in fix
    ids = [item.id for item in items(register(bench, "a.jsonl", QUIZ, OPTIONS, scorer=CHOICE))]
    assert len({*ids, digest_text(STEM)}) == 4
    assert ids[2] == digest_text("Which is a fish?")
    register(bench, "a.jsonl", [*QUIZ[::-1], *QUIZ], OPTIONS, scorer=CHOICE)
    assert [item.id for item in items(bench)] == ids[::-1]


def test_a_stem_that_is_only_repeated_or_whose_twin_is_left_out_keeps_its_id(bench):
    register(bench, "a.jsonl", [QUIZ[0], *QUIZ], OPTIONS, scorer=CHOICE, where={"choices": "Cats bark"})
    assert [item.id for item in items(bench)] == [digest_text(STEM)]


@pytest.mark.parametrize(
    ("options", "kind"), [(["Up", "Down"], "near-overlap"), (["Up", "dogs bark"], "overlap")]
)
def test_endpoints_that_share_only_a_stem_do_not_overlap(bench, options, kind):
    files = {"a": QUIZ, "b": [QUIZ[0] | {"choices": options}]}
    sources = {name: local(bench.data(f"{name}.jsonl", rows)) for name, rows in files.items()}
    endpoints = {name: endpoint(name, fields={**OPTIONS}, scorer={**CHOICE}) for name in files}
    assert kind == max(
        (one.kind for one in bench.register(sources, endpoints).pinned().overlaps), default=None
    )


def test_rows_that_ask_the_same_and_disagree_are_named_by_line(bench):
    rows = [row | {"note": ""} for row in QUIZ] + [QUIZ[1] | {"answer": "A", "note": "Say the false one."}]
    fix = advice(register(bench, "a.jsonl", rows, OPTIONS, scorer=CHOICE), "a.jsonl:2 and a.jsonl:4")
    assert "`id" not in fix
    with pytest.raises(GovernError, match="same id"):
        bench.pools().pool("e")
    exclude = [{"where": {"note": "Say*"}, "rows": 1, "reason": "A test."}]
    assert len(items(register(bench, "a.jsonl", rows, OPTIONS, scorer=CHOICE, exclude=exclude))) == 3
    register(bench, "a.jsonl", rows, OPTIONS | {"prompt": ["question", "note"]}, scorer=CHOICE)
    assert len(items(bench)) == 4
