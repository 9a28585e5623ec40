import json
import random
from pathlib import Path

import pytest

from govern.backends.base import Key, Response
from govern.harnesses import read_recorded, recorded_files
from govern.support.errors import InputError


def plan(*ids, endpoints=("qa",), repeats=1, templates=("",)):
    return {
        Key(endpoint, item, repeat, template): [{"role": "user", "content": f"{template}Ask {item}"}]
        for endpoint in endpoints
        for item in ids
        for repeat in range(1, repeats + 1)
        for template in templates
    }


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(rows, expected, name="r.jsonl"):
        (tmp_path / name).write_text(rows if isinstance(rows, str) else jsonl(rows), encoding="utf-8")
        return read_recorded(tmp_path / name, name=name, expected=expected)

    return read


def texts(responses):
    return [response.text for response in responses.values()]


def test_the_right_number_of_rows_with_the_wrong_items_is_refused(read):
    rows = [{"id": item, "response": "x"} for item in ("q3", "q2", "q3", "q4")]
    with pytest.raises(InputError, match=r"repeated: q3 \(line 1 and line 3\); missing: q1$"):
        read(rows, plan("q1", "q2", "q3", "q4"))


def test_order_and_rows_that_were_not_drawn_change_nothing(read):
    drawn = plan("a", "b", endpoints=["x", "y"], repeats=2, templates=["t", "u"])
    pool = plan("a", "b", "c", endpoints=["x", "y", "z"], repeats=3, templates=["t", "u"])
    rows = [{**key._asdict(), "response": str(key)} for key in pool]
    random.Random(0).shuffle(rows)
    assert read(rows, drawn) == {key: Response(str(key), "unknown") for key in drawn}


def test_one_row_never_serves_two_repeats(read):
    with pytest.raises(InputError, match=r"missing: a \(repeat 2\)") as caught:
        read([{"id": "a", "response": "x"}], plan("a", repeats=2))
    assert "`repeat` column" in caught.value.fix


def test_repeats_are_not_numbered_by_position(read):
    with pytest.raises(InputError, match=r"repeated: a .* missing: a"):
        read([{"id": "a", "response": "x"}] * 2, plan("a", repeats=2))


@pytest.mark.parametrize(
    ("expected", "column"),
    [(plan("a", endpoints=["x", "y"]), "endpoint"), (plan("a", templates=["t", "u"]), "template")],
)
def test_a_row_that_fits_two_keys_is_refused(read, expected, column):
    with pytest.raises(InputError, match=f"r.jsonl:1: this row fits more than one {column}"):
        read([{"id": "a", "response": "x"}], expected)


def test_endpoint_is_needed_only_where_ids_collide(read):
    rows = [{"id": "a", "response": "1"}, {"id": "b", "response": "2"}]
    assert texts(read(rows, plan("a", endpoints=["x"]) | plan("b", endpoints=["y"]))) == ["1", "2"]


def test_a_misspelt_endpoint_is_pointed_out(read):
    with pytest.raises(InputError, match="missing: a") as caught:
        read([{"endpoint": "QA", "id": "a", "response": "x"}], plan("a"))
    assert "no endpoint 'QA'" in caught.value.fix


def test_a_prompt_finds_its_item_and_template(read):
    rows = [{"prompt": " uAsk a\r\n", "response": "2"}, {"id": "a", "prompt": "tAsk a", "response": "1"}]
    assert texts(read(rows, plan("a", templates=["t", "u"]))) == ["1", "2"]


def test_a_prompt_finds_its_item_where_the_ids_are_another_scheme(read):
    assert texts(read([{"id": "v2-1", "prompt": "Ask 1", "response": "x"}], plan("1"))) == ["x"]


def test_an_undrawn_item_with_the_same_prompt_is_not_a_second_row(read):
    rows = [{"id": item, "prompt": "Ask a", "response": item} for item in ("twin", "a", "triplet")]
    assert texts(read(rows, plan("a"))) == ["a"]


@pytest.mark.parametrize("ids", [(None, None), ("a", None), ("twin", None), ("twin", "triplet")])
def test_two_rows_with_one_prompt_are_refused_where_ids_do_not_tell_them_apart(read, ids):
    rows = [{"id": item, "prompt": "Ask a", "response": "x"} for item in ids]
    with pytest.raises(InputError, match="repeated: a"):
        read(rows, plan("a"))


def test_another_try_under_other_ids_is_a_second_row(tmp_path):
    for item in ("a", "1"):
        (tmp_path / f"{item}.csv").write_text(f"id,prompt,response\n{item},Ask a,x\n")
    with pytest.raises(InputError, match="repeated: a"):
        read_recorded(tmp_path, name="logs", expected=plan("a"))


def test_one_row_never_serves_two_items_with_one_prompt(read):
    expected = dict.fromkeys(plan("a", "b"), ({"role": "user", "content": "Same"},))
    with pytest.raises(InputError, match="more than one id: 'a' and 'b'"):
        read([{"prompt": "Same", "response": "x"}], expected)


@pytest.mark.parametrize("prompt", ["Ask b", "ask a", "Ask a. Hint: x"])
def test_an_id_with_another_prompt_is_refused(read, prompt):
    with pytest.raises(InputError, match="the prompt of 'a' is not the frozen one"):
        read([{"id": "a", "prompt": prompt, "response": "x"}], plan("a", "b"))


def test_a_system_message_may_be_added_but_not_dropped(read):
    system, user = {"role": "system", "content": "Be brief"}, {"role": "user", "content": "Ask a"}
    assert read([{"prompt": [system, user], "response": "x"}], plan("a"))
    with pytest.raises(InputError, match="not the frozen one"):
        read([{"id": "a", "prompt": [user], "response": "x"}], {Key("qa", "a", 1): [system, user]})


def test_a_spreadsheet(read):
    text = '\ufeffRun 3\r\nID;Repeat;Response;Finish reason\r\n1.0;1;"a;b";STOP\r\n2;1.0;;max_tokens\r\n'
    assert list(read(text, plan("1", "2"), "r.csv").values()) == [
        Response("a;b", "stop"),
        Response("", "length"),
    ]


def test_a_conversation_in_a_csv_cell(read):
    text = 'prompt,response\n"[{""role"": ""user"", ""content"": ""Ask a""}]",x\n'
    assert texts(read(text, plan("a"), "r.csv")) == ["x"]


def test_null_empty_and_whole_number_responses_stay_apart(read):
    rows = [{"id": item, "response": text} for item, text in enumerate([None, "", " \n", 0])]
    assert texts(read(rows, plan("0", "1", "2", "3"))) == [None, "", " \n", "0"]


def test_cut_off_replies_are_known_only_where_the_file_says(read):
    reasons = ["stop", "length", "content_filter", "other", None]
    rows = [{"id": item, "response": "x", "finish_reason": why} for item, why in enumerate(reasons)]
    finishes = [response.finish for response in read(rows, plan(*"01234")).values()]
    assert finishes == ["stop", "length", "filtered", "unknown", "unknown"]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ({"response": "x"}, "never matched by position"),
        ({"id": "a", "completion": "x"}, "no column 'response'"),
        ({"id": "a", "response": ["x"]}, "must be text"),
        ({"id": "a", "response": 1.5}, "must be text"),
        ({"id": "a", "response": True}, "must be text"),
        ({"id": ["a"], "response": "x"}, "in `id`"),
        ({"prompt": [1], "response": "x"}, "a prompt must be"),
        ({"id": "a", "response": "x", "repeat": 0}, "counted from 1"),
        ({"id": "a", "response": "x", "repeat": 1.5}, "counted from 1"),
        ({"id": "a", "response": None, "likelihoods": [[-0.1, 1]]}, "log-probabilities"),
        ({"id": "a", "response": "x", "LogProbs": [-0.1]}, "log-probabilities"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(read, row, problem):
    with pytest.raises(InputError, match=f"r.jsonl:2: .*{problem}"):
        read([{"id": "b", "response": "x"}, row], plan("a", "b"))


def test_a_long_list_of_faults_is_cut_short(read):
    with pytest.raises(InputError, match=r"missing: 0, 1, 2, 3, 4 and 1,995 more$"):
        read([], plan(*map(str, range(2000))))


def test_a_folder_is_read_whole(tmp_path):
    files = {
        "a.csv": "id,response\na,1\n",
        "model/b.jsonl": jsonl([{"id": "b", "response": "2"}]),
        "model/results_2026-01-01T00-00-00.json": "{}",
        ".ipynb_checkpoints/a.csv": "id,response\na,1\n",
        "README.md": "Notes",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert recorded_files(tmp_path) == [tmp_path / "a.csv", tmp_path / "model/b.jsonl"]
    assert texts(read_recorded(tmp_path, name="logs/", expected=plan("a", "b"))) == ["1", "2"]
    (tmp_path / "retry.csv").write_text("id,response\nb,3\n")
    with pytest.raises(InputError, match=r"logs: .*repeated: b \(model/b.jsonl:1 and retry.csv:2\)"):
        read_recorded(tmp_path, name="logs/", expected=plan("a", "b"))


def test_paths_that_hold_no_responses(tmp_path, read):
    with pytest.raises(InputError, match="holds no responses"):
        read_recorded(tmp_path, name="logs", expected=plan("a"))
    with pytest.raises(InputError, match="no such file or folder"):
        read_recorded(tmp_path / "absent", name="absent", expected=plan("a"))
    with pytest.raises(InputError, match="summary"):
        read("{}", plan("a"), "results_2026-01-01T00-00-00.json")


def test_the_example_responses():
    path = Path(__file__).parents[1] / "example/responses/current.jsonl"
    expected = plan("sum-001", endpoints=["sums"], repeats=2)
    assert texts(read_recorded(path, name=path.name, expected=expected)) == ["65", "65"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"finishReason": "FinishReason.MAX_TOKENS"}, Response("x", "length")),
        ({"done_reason": "length"}, Response("x", "length")),
        ({"stop_reason": "model_context_window_exceeded"}, Response("x", "length")),
        ({"response": {"content": "x", "finish_reason": "length"}}, Response("x", "length")),
        ({"finish_reason": "PROHIBITED_CONTENT"}, Response("x", "filtered")),
        ({"finish_reason": "error"}, Response(None, "unknown")),
    ],
)
def test_each_providers_finish_reason_is_known_except_to_format_1(read, tmp_path, keys, expected):
    assert list(read([{"id": "a", "response": "x"} | keys], plan("a")).values()) == [expected]
    first = read_recorded(tmp_path / "r.jsonl", name="r.jsonl", expected=plan("a"), is_format_1=True)
    assert list(first.values()) == [Response("x", "unknown")]
