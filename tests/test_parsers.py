"""Damaged input gives a value or a clear error. Anything else that a parser raises fails its test."""

import json
import struct
from contextlib import suppress

import pytest

from govern.backends.base import Key, ToolCall
from govern.backends.served import protocol
from govern.backends.tool_calls import written_calls
from govern.harnesses import read_recorded
from govern.harnesses.chat_text import read_chat
from govern.harnesses.identity import Wanted
from govern.harnesses.scored import Imported
from govern.ledger.signers import read_signers
from govern.run.rating.reading import read_returned
from govern.run.rating.sheet import Line
from govern.run.rating.writing import encoded
from govern.scorers.choice.options import read_options
from govern.scorers.json.schema import Schema
from govern.scorers.judges.fences import as_text
from govern.scorers.judges.final_verdict import final_verdict
from govern.sources.models import count_parameters
from govern.sources.roles import whole_messages
from govern.sources.tools import read_tools
from govern.support import reasoning
from govern.support.errors import InputError
from govern.support.retry_after import retry_after
from tests.support.damage import changed, jumbled, spliced
from tests.support.raters import read_sheet, write_sheet
from tests.support.scoring import item

TIMES = 300
ASKED = [{"role": "user", "content": "Name the capital of Peru"}]
CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": '{"a": 1}'}}
REPLY = {"role": "assistant", "content": [{"type": "text", "text": "Lima"}], "tool_calls": [CALL]}
GIVEN = {"input": ASKED, "choices": ["Lima", "Oslo"], "target": "A", "metadata": {"land": "Peru"}}
SAMPLE = GIVEN | {
    "id": "q",
    "epoch": 1,
    "messages": [*ASKED, REPLY | {"source": "generate"}],
    "output": {"choices": [{"message": REPLY, "stop_reason": "stop"}], "completion": "attachment://0"},
    "scores": {"grade": {"value": "C", "answer": "A", "reason": None, "history": []}},
    "events": [
        {"event": "sample_init", "sample": GIVEN},
        {"event": "span_begin", "id": "s", "type": "scorer", "name": "grade"},
        {"event": "model", "span_id": "s", "model": "m"},
        {"event": "score", "scorer": "grade", "score": {"value": "C"}},
    ],
    "attachments": {"0": "Lima"},
}
LOGS = {
    "inspect.json": {
        "eval": {"task": "t", "task_args": {"n": 1}, "scorers": [{"name": "grade", "options": {}}]},
        "plan": {"steps": [{"solver": "generate", "params": {}}]},
        "samples": [SAMPLE],
    },
    "lm-eval.jsonl": {
        "doc_id": 0,
        "doc": {"id": "q", "question": ASKED[0]["content"]},
        "target": "Lima",
        "arguments": {"gen_args_0": {"arg_0": [json.dumps(ASKED)], "arg_1": {"until": []}}},
        "resps": [["Lima"]],
        "filtered_resps": ["Lima"],
        "filter": "none",
        "metrics": ["grade"],
        "grade": 1.0,
    },
    "table.jsonl": {
        "id": "q",
        "prompt": ASKED,
        "response": {"content": "Lima", "tool_calls": [CALL]},
        "finish": "stop",
        "repeat": 1,
        "target": ["Lima"],
        "grade": 1,
    },
}


def readings(read, inputs, error):
    """What was read. Some of the inputs must be read and some refused, or the damage tests nothing."""
    inputs, found = list(inputs), []
    for one in inputs:
        with suppress(error):
            found.append(read(one))
    assert 0 < len(found) < len(inputs)
    return found


@pytest.mark.parametrize("takes_scores", [False, True])
@pytest.mark.parametrize("name", LOGS)
def test_a_damaged_log(tmp_path, name, takes_scores):
    imported = {"qa": Imported({"score": "grade"}, {"q": Wanted(ASKED, ["Lima"])}, 1)} if takes_scores else {}
    expected = {} if takes_scores else {Key("qa", "q", 1): ASKED}

    def read(log):
        (tmp_path / name).write_text(json.dumps(log))
        return read_recorded(tmp_path / name, name=name, expected=expected, imported=imported)[
            "qa", "q", 1, ""
        ]

    assert (read(LOGS[name]).text, list(read(LOGS[name]).scores.values())) in [("Lima", [1]), ("Lima", [])]
    for response in readings(read, changed(LOGS[name], TIMES), InputError):
        assert isinstance(response.text, str | None)
        assert all(score in (None, 0, 1) for score in response.scores.values())


def test_a_damaged_reply_of_a_provider():
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11}
    choice = {"message": REPLY | {"reasoning": "Hm.", "refusal": None}, "finish_reason": "tool_calls"}
    bodies = changed({"model": "m", "choices": [choice], "usage": usage}, TIMES)
    for made in readings(protocol.read_completion, (json.dumps(one).encode() for one in bodies), ValueError):
        assert isinstance(made.response.text, str | None)
        assert all(isinstance(part, str) for call in made.response.tool_calls for part in call)
        assert all(0 <= count < 2**31 for count in made.response.tokens or ())


def test_a_damaged_error_of_a_provider():
    errors = [
        {"error": {"code": "content_filter", "message": "No."}},
        {"detail": [{"loc": ["a"], "msg": "b"}]},
    ]
    for error in errors:
        for body in (json.dumps(one).encode() for one in changed(error | {"data": [{"id": "m"}]}, TIMES)):
            assert protocol.turned_down(400, body) is None or b"content_filter" in body
            assert all(isinstance(name, str) for name in protocol.listed_models(body))
    for date in spliced(b"Wed, 21 Oct 2026 07:28:00 +0100", TIMES):
        assert (retry_after({"retry-after": date.decode("latin-1")}, 0) or 0) >= 0


def test_a_damaged_cell_of_tools_messages_or_options():
    tool = {"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}
    for tools in readings(
        read_tools, changed([tool, {"name": "g", "input_schema": "{}"}], TIMES), ValueError
    ):
        assert read_tools(tools) == tools
    turns = [*ASKED, REPLY | {"content": None}, {"role": "tool", "content": "1", "name": "f"}]
    lists = (one for one in changed(turns, TIMES) if isinstance(one, list))
    for messages in readings(whole_messages, lists, ValueError):
        assert whole_messages(messages) == messages
    for choices in (["Lima", "Oslo"], {"text": ["Lima", "Oslo"], "label": ["A", "B"]}):
        cells = (one for one in changed({"choices": choices, "answer": "A"}, TIMES) if isinstance(one, dict))
        for options in readings(lambda fields: read_options(item(**fields)), cells, ValueError):
            assert {option.is_right for option in options} == {True, False}


@pytest.mark.parametrize(
    "draft", ["https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-04/schema#"]
)
def test_a_damaged_schema(draft):
    schema = {
        "$schema": draft,
        "type": "object",
        "required": ["a"],
        "properties": {"a": {"$ref": "#/definitions/a"}, "b": {"multipleOf": 0.1}},
        "patternProperties": {"^c": {"items": {"enum": [1]}}},
        "definitions": {"a": {"pattern": r"^\d$"}},
    }
    for one in readings(Schema, changed(schema, TIMES // 3), ValueError):
        assert one.fits({"a": "1", "b": 0.3, "c": [1]}) in (True, False, None)


def test_a_damaged_header_of_safetensors(tmp_path):
    def read(header):
        data = json.dumps(header).encode()
        (tmp_path / "weights").write_bytes(struct.pack("<Q", len(data)) + data + bytes(24))
        return count_parameters([tmp_path / "weights"])

    header = {
        "__metadata__": {"format": "pt"},
        "w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]},
    }
    assert all(0 <= count <= 8 * 24 for count in readings(read, changed(header, TIMES), InputError))


def test_a_damaged_line_of_signers_never_allows_more(tmp_path):
    key = b"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + b"A" * 43

    def read(data):
        (tmp_path / "signers").write_bytes(data)
        return read_signers(tmp_path, tmp_path / "signers")

    line = b'a@example.org namespaces="govern",valid-before="20200101Z" ' + key + b"\n"
    for data in spliced(line, TIMES):
        with suppress(InputError):
            for one in read(data).allowed:
                assert not one.signs_records or one.valid_before or "valid-before" not in one.line


def test_a_damaged_rating_sheet_never_moves_a_grade(tmp_path):
    lines = {token: Line(token, "Why?", f'"{token}",\nso', "", "Good?", 0, True) for token in ("kb", "kc")}
    (path := tmp_path / "sheet.csv").write_bytes(encoded(lines.values(), path))
    grades = {"kb": "true", "kc": "false"}
    write_sheet(path, [row | {"grade": grades[row["token"]]} for row in read_sheet(path)])

    def read(data):
        path.write_bytes(data)
        return read_returned(path, lines).grades

    assert all(
        one == {"kb": 1, "kc": 0} for one in readings(read, spliced(path.read_bytes(), TIMES), InputError)
    )


def test_a_judges_verdict_is_its_last_word_whichever_label_comes_first():
    pieces = [
        "yes",
        "no",
        "Verdict c0de: ",
        "Verdict: ",
        "not ",
        "\n",
        " ",
        ". ",
        "?",
        "**",
        "<think>",
        "</think>",
    ]
    found = set()
    for reply in jumbled(pieces, 10 * TIMES):
        verdict, swapped = (final_verdict(reply, one, "c0de", []) for one in (["yes", "no"], ["no", "yes"]))
        if isinstance(verdict, bool):
            said = reasoning.answer_of(reply)
            assert (verdict, swapped) == (said.rfind("yes") > said.rfind("no"), not verdict), reply
            found.add(verdict)
        # A judge that only repeats the response that it was shown has given no verdict.
        if "c0de" not in (shown := as_text({"response": reply})["response"]):
            assert isinstance(final_verdict(shown, ["yes", "no"], "c0de", [shown]), str), reply
    assert found == {True, False}


def test_reasoning_marks_in_any_order_never_leak_a_closed_block():
    pieces = [
        "<think>",
        "</think>",
        "[THINK]",
        "[/THINK]",
        "`",
        "\n",
        " ",
        "a",
        "<",
        "<|channel|>",
        "<|end|>",
    ]
    for text in jumbled(pieces, 10 * TIMES):
        assert "secret" not in reasoning.answer_of(f"{text}\n<think>secret", is_cut=True) or "<|" in text
        assert "secret" not in reasoning.answer_of(f"<think>secret</think>{text}")
        assert text.startswith(reasoning.before_stop(text, ["a"]) or "")


def test_a_call_that_is_written_after_any_text_is_never_lost():
    call = '<tool_call>{"name": "f", "arguments": {}}</tool_call>'
    pieces = [
        *'{}[]",:; a',
        '"name"',
        '"parameters"',
        "<tool_call>",
        "[TOOL_CALLS]",
        "<function=g>",
        "[ARGS]",
    ]
    for text in jumbled(pieces, 10 * TIMES):
        last = written_calls(f"{text}\n{call}")[1][-1]
        assert last == ToolCall("f", "{}") or not last.name, text


def test_a_message_comes_back_from_a_template_whatever_other_marks_it_holds():
    pieces = [
        "[INST]",
        "[/INST]",
        "<|user|>",
        "<|start_header_id|>user<|end_header_id|>",
        "<<SYS>>",
        "\n",
        "a",
    ]
    for text in jumbled(pieces, TIMES):
        chat = read_chat(f"<|im_start|>user\n{text}.<|im_end|>\n<|im_start|>assistant\n")
        assert chat == [{"role": "user", "content": f"{text}."}]
