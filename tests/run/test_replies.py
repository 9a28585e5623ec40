"""A reply is taken in the same way from a server and from a file."""

import pytest

from tests.support.server import ChatServer, Reply, error
from tests.support.studies import endpoint, metric, questions, quiz, rule

STOP = {"stop": ["\n\nQuestion:"]}
RAMBLING = "Oslo\n\nQuestion: And Italy?\nAnswer: Rome"


def said(content, finish="stop", usage=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return Reply({"model": "mock", "choices": [choice], "usage": usage})


def report_on(home, arm, rows=None, entry=None, **plan):
    lab = quiz(home, {"new": arm}, [rule(at_least=0.1)], rows=rows or questions(6), entry=entry, **plan)
    lab.ok("freeze", "study")
    lab.ok("run", "study")
    assert lab.findings("--replay", 2) == []
    return lab.report("study")


def served(home, script, **keys):
    with ChatServer(script) as server:
        return report_on(home, {"url": server.url, "name": "mock"}, **keys)


def recorded(home, *texts, finish="stop", **keys):
    rows = [{"id": f"q{n}", "response": texts[n % len(texts)], "finish_reason": finish} for n in range(6)]
    return report_on(home, rows, **keys)


@pytest.fixture(params=["served", "recorded"])
def figure(request, tmp_path):
    def of(text, finish="stop", **keys):
        if request.param == "served":
            return metric(served(tmp_path, lambda _: said(text, finish), **keys))
        return metric(recorded(tmp_path, text, finish=finish, **keys))

    return of


def warned(report, words):
    return any(words in warning for warning in report["warnings"])


def test_a_stop_text_cuts_the_answer_but_not_the_reasoning(figure):
    found = figure(
        f"[THINK]Hm.\n\nQuestion: Rome?[/THINK]{RAMBLING}", "length", entry=endpoint(decoding=STOP)
    )
    assert (found["value"], found["truncated"]) == (1, 0)


def test_reasoning_that_the_prompt_opened_is_no_answer(figure):
    found = figure("Oslo", "length", entry=endpoint(template="{prompt}\n<think>\n"))
    assert (found["value"], found["empty"]) == (0, 6)


@pytest.mark.parametrize(("finish", "value"), [("length", 0), ("stop", 1)])
def test_a_reply_that_is_cut_off_in_reasoning_that_began_within_a_line(figure, finish, value):
    entry = endpoint({"kind": "exact", "extract": r"Perhaps (\w+)"})
    assert figure("Okay. <think>Perhaps Oslo", finish, entry=entry)["value"] == value


def test_a_stop_text_matches_windows_line_breaks(figure):
    assert figure(RAMBLING.replace("\n", "\r\n"), decoding=STOP)["value"] == 1


def test_a_reply_that_was_all_reasoning_is_wrong_and_cut_off(figure):
    found = figure(None, "length")
    assert (found["value"], found["missing"], found["truncated"]) == (0, 0, 6)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        (said(None, reasoning_content="Oslo"), 0),
        (said([{"type": "reasoning", "text": "Rome?"}, {"type": "text", "text": "Oslo"}]), 1),
    ],
)
def test_reasoning_that_a_server_holds_apart_is_not_scored(tmp_path, reply, value):
    found = metric(served(tmp_path, lambda _: reply))
    assert (found["value"], found["missing"]) == (value, 0)


@pytest.mark.parametrize(
    "with_stop",
    [
        error(400, "Unsupported parameter: 'stop' is not supported.", code="unsupported_parameter"),
        said(None, reasoning="Hm."),
        said("<think>Hm."),
        said("Okay. <think>Hm."),
    ],
)
def test_a_server_that_refuses_stop_or_obeys_it_while_reasoning_is_asked_without(tmp_path, with_stop):
    report = served(tmp_path, lambda call: with_stop if "stop" in call.body else RAMBLING, decoding=STOP)
    assert metric(report)["value"] == 1


@pytest.mark.parametrize(
    ("text", "usage", "too_long", "warns"),
    [
        ("word " * 8000, {"prompt_tokens": 2050}, 6, False),
        ("日本語の文章" * 2000, {"prompt_tokens": 2050}, 6, False),
        ("longer " * 1900, {"prompt_tokens": 2048}, 0, True),
        ("word " * 8000, {"prompt_tokens": 8040}, 0, False),
        ("word " * 8000, {"prompt_tokens": 200, "cache_read_input_tokens": 7900}, 0, False),
        ("word " * 8000, {"prompt_tokens": 0}, 0, False),
        ("word " * 8000, {"prompt_tokens": 50}, 0, True),
    ],
    ids=range(7),
)
def test_a_prompt_that_the_server_cut_short(tmp_path, text, usage, too_long, warns):
    rows = [{**row, "prompt": text + row["prompt"]} for row in questions(6)]
    report = served(tmp_path, lambda _: said("Oslo", usage=usage), rows=rows)
    assert (metric(report)["too_long"], warned(report, "may have cut long prompts")) == (too_long, warns)


def test_unknown_marks_draw_a_warning(tmp_path):
    report = recorded(tmp_path, "<scratchpad>Hm.</scratchpad>Oslo", "<thinking>Hm.</thinking>Oslo", "Oslo")
    assert warned(report, "Unknown reasoning marks seem to be in 2 of the responses of new to quiz")
    assert not warned(report, "no mark closes")


def test_a_block_that_an_unseen_template_opened_draws_a_warning(tmp_path):
    report = recorded(tmp_path, "Hm.</think>Oslo", "Hm.</think>Oslo", "Oslo")
    assert warned(report, "no mark closes it in 2 of the responses")
    assert not warned(report, "Unknown reasoning marks")


def test_an_lm_eval_log_shows_that_its_template_opened_the_block(tmp_path):
    def sample(row):
        sent = f"<|im_start|>user\n{row['prompt']}<|im_end|>\n<|im_start|>assistant\n<think>\n"
        return {
            "doc_id": 0,
            "doc": row,
            "arguments": {"0": {"arg_0": sent, "arg_1": {}}},
            "resps": [["Oslo"]],
        }

    report = report_on(
        tmp_path, {"recorded": "log.jsonl"}, files={"log.jsonl": list(map(sample, questions(6)))}
    )
    assert metric(report)["empty"] == 6
    assert warned(report, "none of the responses of new to quiz closes it")


def test_reasoning_can_be_kept(tmp_path):
    report = recorded(tmp_path, "[THINK]Hm.[/THINK]Oslo", "<scratchpad>a</scratchpad>b", reasoning="keep")
    assert metric(report)["value"] == 0
    assert not warned(report, "reasoning")
