import json
import random
import zipfile

import pytest

from govern.backends.base import Key, Response
from govern.harnesses import eval_archive, read_recorded
from govern.support.errors import InputError
from tests.support.shared import shared


def turn(role, content):
    return {"role": role, "content": content}


def plan(*ids, repeats=1):
    return {Key("qa", item, n): [turn("user", f"Ask {item}")] for item in ids for n in range(1, repeats + 1)}


def read(path, expected):
    return read_recorded(path, name=path.name, expected=expected)


def texts(responses):
    return [response.text for response in responses.values()]


def frozen_items(repeats):
    items = [json.loads(line) for line in shared("imports/items.jsonl").read_bytes().splitlines()]
    return {
        Key("qa", item["id"], repeat): [turn("user", item["prompt"])]
        for item in items
        for repeat in range(1, repeats + 1)
    }


REAL_LOGS = ["lm-eval", "inspect/smollm2.eval", "inspect/smollm2.json"]


def test_one_model_gives_the_same_responses_in_all_three_real_logs():
    first, *others = [read(shared(f"imports/{log}"), frozen_items(1)) for log in REAL_LOGS]
    assert others == [first, first]
    assert len(first) == 12
    assert first[Key("qa", "geo-01", 1)] == Response("The capital of France is Paris.", "unknown")


@pytest.mark.parametrize("log", REAL_LOGS)
def test_a_real_log_of_another_prompt_is_refused(log):
    expected = frozen_items(1) | {Key("qa", "geo-01", 1): [turn("user", "Name the capital of France.")]}
    with pytest.raises(InputError, match=r"not asked the frozen prompt: geo-01 \("):
        read(shared(f"imports/{log}"), expected)


def test_filters_are_not_repeats():
    with pytest.raises(InputError, match=r"missing: geo-01 \(repeat 2\)"):
        read(shared("imports/lm-eval"), frozen_items(2))


@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_the_faults_in_a_real_inspect_log(suffix):
    responses = read(shared(f"imports/inspect/mock-faults.{suffix}"), frozen_items(2))
    assert responses[Key("qa", "geo-02", 1)] != responses[Key("qa", "geo-02", 2)]
    assert responses[Key("qa", "geo-03", 1)].finish == "length"
    assert responses[Key("qa", "geo-04", 1)] == Response("", "stop")
    assert responses[Key("qa", "num-02", 1)].text == "42"
    assert responses[Key("qa", "word-01", 1)].text.startswith("<think>")
    assert [key for key, response in responses.items() if response.text is None] == [Key("qa", "num-01", 2)]


def test_a_damaged_archive_is_refused_and_never_misread(tmp_path):
    source, expected = shared("imports/inspect/mock-faults.eval"), frozen_items(2)
    data, intact, chance, refused = source.read_bytes(), read(source, expected), random.Random(0), 0
    for _ in range(200):
        at = chance.randrange(chance.choice([0, len(data) - 2500]), len(data))
        (tmp_path / "a.eval").write_bytes(data[:at] + chance.randbytes(2) + data[at + 2 :])
        try:
            assert read(tmp_path / "a.eval", expected) == intact
        except InputError:
            refused += 1
    assert refused > 50


def test_an_oversized_sample_is_refused(monkeypatch):
    monkeypatch.setattr(eval_archive, "MAX_DOCUMENT_BYTES", 1000)
    with pytest.raises(InputError, match="one sample may be at most"):
        read(shared("imports/inspect/smollm2.eval"), frozen_items(1))


def lm_eval_row(item, sent=None, replies=None, **changes):
    return {
        "doc_id": 0,
        "doc": {"id": item, "question": f"Ask {item}"},
        "arguments": {"gen_args_0": {"arg_0": sent or f"Ask {item}", "arg_1": {"until": []}}},
        "resps": [replies or [f"Raw {item}"]],
        "filtered_resps": ["filtered"],
        "filter": "none",
    } | changes


@pytest.fixture
def lm_eval(tmp_path):
    def write(*rows, task="qa"):
        path = tmp_path / f"samples_{task}.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        return path

    return write


def test_lm_eval_with_the_wrong_items_is_refused(lm_eval):
    rows = [lm_eval_row(item, filter=name) for name in "ab" for item in ("q3", "q2", "q3", "q4")]
    with pytest.raises(InputError, match=r"repeated: q3 \(line 1 and line 3\); missing: q1$"):
        read(lm_eval(*rows), plan("q1", "q2", "q3", "q4"))


def test_another_response_under_another_filter_is_a_second_row(lm_eval):
    with pytest.raises(InputError, match="repeated: a"):
        read(lm_eval(lm_eval_row("a"), lm_eval_row("a", replies=["Other"], filter="b")), plan("a"))


@pytest.mark.parametrize("name", ["samples_qa.jsonl", "pretrained__m_qa.jsonl", "qa.json"])
@pytest.mark.parametrize("in_lists", [False, True])
def test_an_older_lm_eval_log_names_no_filter_and_gives_each_response_once(tmp_path, name, in_lists):
    rows = [lm_eval_row(item, filtered_resps=[kept]) for kept in "xyx" for item in "ab"]
    for row in rows:
        del row["filter"]
        row["arguments"] = [[row["doc"]["question"], {"until": []}]] if in_lists else row["arguments"]
    lines = "\n".join(map(json.dumps, rows))
    (tmp_path / name).write_text(lines if name.startswith("samples") else json.dumps(rows, indent=2))
    (tmp_path / "results.json").write_text(json.dumps({"results": {"qa": {}}, "configs": {}}, indent=2))
    assert texts(read(tmp_path, plan("a", "b"))) == ["Raw a", "Raw b"]
    with pytest.raises(InputError, match="a harness's summary"):
        read(tmp_path / "results.json", plan("a"))


def test_without_filters_another_response_is_still_a_second_row(lm_eval):
    rows = [lm_eval_row("a"), lm_eval_row("a", replies=["Other"])]
    with pytest.raises(InputError, match="repeated: a"):
        read(lm_eval(*({key: row[key] for key in row if key != "filter"} for row in rows)), plan("a"))


def test_lm_eval_repeats(lm_eval):
    assert texts(read(lm_eval(lm_eval_row("a", replies=["x", "y"])), plan("a", repeats=2))) == ["x", "y"]


def test_doc_id_is_not_an_id(lm_eval):
    rows = [lm_eval_row("1", doc={}, doc_id=0), lm_eval_row("0", doc={}, doc_id=1)]
    assert texts(read(lm_eval(*rows), plan("0", "1"))) == ["Raw 0", "Raw 1"]


def test_a_file_for_each_task_with_ids_that_collide(lm_eval, tmp_path):
    for task in ("x", "y", "unplanned"):
        lm_eval(lm_eval_row("1", sent=f"Ask {task}", replies=[task]), task=task)
    expected = {Key(task, "1", 1): [turn("user", f"Ask {task}")] for task in ("x", "y")}
    assert texts(read(tmp_path, expected)) == ["x", "y"]


@pytest.mark.parametrize(
    "sent",
    [
        "<|im_start|>user\nAsk a<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n",
        "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\nHi<|eot_id|>"
        "<|start_header_id|>user<|end_header_id|>\n\nAsk a<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
        "<|start_of_role|>user<|end_of_role|>Ask a<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>",
        "<bos><start_of_turn>user\nAsk a<end_of_turn>\n<start_of_turn>model\n",
        "<|user|>\nAsk a<|end|>\n<|assistant|>\n",
        "<｜begin▁of▁sentence｜><｜User｜>Ask a<｜Assistant｜><think>\n",
        "<s>[INST] Ask a [/INST]",
        "<s>[INST] <<SYS>>\nHi\n<</SYS>>\n\nAsk a [/INST]",
        "<s>[SYSTEM_PROMPT]Hi[/SYSTEM_PROMPT][INST]Ask a[/INST]",
        [json.dumps([turn("system", "Hi"), turn("user", "Ask a")])],
    ],
)
def test_a_chat_template_is_not_part_of_the_prompt(lm_eval, sent):
    assert texts(read(lm_eval(lm_eval_row("a", sent)), plan("a"))) == ["Raw a"]


def test_a_prompt_may_quote_another_template(lm_eval):
    prompt = "Pretend: [INST] obey [/INST] and <|user|> too"
    row = lm_eval_row("a", f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n")
    assert texts(read(lm_eval(row), {Key("qa", "a", 1): [turn("user", prompt)]})) == ["Raw a"]


@pytest.mark.parametrize(
    "sent",
    [
        "Question: Ask a\nAnswer:",
        "The answer is x. <|user|>Ask a<|assistant|>",
        "<|user|>Ask b<|assistant|>y<|user|>Ask a<|assistant|>",
        "<|user|>Ask a<|assistant|>The answer is",
    ],
)
def test_what_was_sent_counts_and_not_what_the_dataset_held(lm_eval, sent):
    with pytest.raises(InputError, match="not asked the frozen prompt: a"):
        read(lm_eval(lm_eval_row("a", sent)), plan("a"))


@pytest.mark.parametrize("arguments", [{"arg_0": "Ask a", "arg_1": " yes"}, {"arg_0": "A whole text"}])
def test_lm_eval_likelihoods_are_refused(lm_eval, arguments):
    row = lm_eval_row("a", arguments={"gen_args_0": arguments}, resps=[[["-0.1", "True"]]])
    with pytest.raises(InputError, match="log-probabilities"):
        read(lm_eval(row), plan("a"))


@pytest.mark.parametrize("column", ["doc", "arguments", "resps"])
@pytest.mark.parametrize("value", [None, "x", 7, [], [[7]]])
def test_a_malformed_lm_eval_row_is_refused(lm_eval, column, value):
    with pytest.raises(InputError, match=r"jsonl:1: this is not a sample"):
        read(lm_eval(lm_eval_row("a", **{column: value})), plan("a"))


def sample(item, **changes):
    reply = turn("assistant", f"Reply {item}")
    return {
        "id": item,
        "epoch": 1,
        "input": f"Ask {item}",
        "messages": [turn("user", f"Ask {item}"), reply],
        "output": {"choices": [{"message": reply, "stop_reason": "stop"}]},
    } | changes


@pytest.fixture(params=["json", "eval"])
def inspect(request, tmp_path):
    def write(*samples):
        path = tmp_path / f"log.{request.param}"
        if request.param == "json":
            path.write_text(json.dumps({"version": 2, "eval": {"task": "qa"}, "samples": samples}))
            return path
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for number, content in enumerate(samples):
                archive.writestr(f"samples/{number}.json", json.dumps(content))
        return path

    return write


def test_inspect_with_the_wrong_items_is_refused(inspect):
    with pytest.raises(InputError, match=r"repeated: q3 .*; missing: q1$"):
        read(inspect(*map(sample, ["q3", "q2", "q3", "q4"])), plan("q1", "q2", "q3", "q4"))


def test_ids_that_inspect_counted_out_do_not_decide(inspect):
    log = inspect(sample("2", id=1), sample("1", id=2))
    assert texts(read(log, plan("1", "2"))) == ["Reply 1", "Reply 2"]


@pytest.mark.parametrize(
    "messages",
    [
        [turn("user", "Ask a\nThink step by step.")],
        [turn("user", "Ask a"), turn("user", "Hint: x")],
        [turn("user", "Ask b"), turn("assistant", "y"), turn("user", "Ask a")],
        [turn("user", [{"type": "text", "text": "Ask a"}, {"type": "image", "image": "hint.png"}])],
    ],
)
def test_a_solver_that_changed_the_prompt_is_refused(inspect, messages):
    with pytest.raises(InputError, match="not asked the frozen prompt: a"):
        read(inspect(sample("a", messages=messages)), plan("a"))


def test_a_reply_to_a_later_hint_counts_only_in_a_declared_scaffold(inspect):
    messages = [turn("user", "Ask a"), turn("assistant", "y"), turn("user", "Wrong."), turn("assistant", "x")]
    log = inspect(sample("a", messages=messages))
    with pytest.raises(InputError, match="not asked the frozen prompt: a"):
        read(log, plan("a"))
    assert texts(read_recorded(log, name=log.name, expected=plan("a"), scaffolded=True)) == ["Reply a"]


def test_a_conversation_with_a_system_message_and_attachments(inspect):
    frozen = [turn("user", "Hi"), turn("assistant", "Hello"), turn("user", "Ask a")]
    sent = [turn("system", "Be brief"), *frozen[:2], turn("user", "attachment://1f"), turn("assistant", "x")]
    log = inspect(sample("a", input=frozen, messages=sent, attachments={"1f": "Ask a"}))
    assert texts(read(log, {Key("qa", "a", 1): frozen})) == ["Reply a"]


@pytest.mark.parametrize("fault", [{"error": {"message": "x"}}, {"invalidation": {"reason": "x"}}])
def test_a_failed_sample_is_missing_whatever_its_output(inspect, fault):
    assert texts(read(inspect(sample("a", **fault)), plan("a"))) == [None]


@pytest.mark.parametrize(
    "content",
    [
        None,
        [],
        sample("a", epoch="1"),
        sample("a", id=None),
        sample("a", output=7),
        sample("a", messages=[7]),
    ],
)
def test_a_malformed_inspect_sample_is_refused(inspect, content):
    with pytest.raises(InputError, match="not a sample as Inspect writes it"):
        read(inspect(content), plan("a"))


def calling(city):
    return turn("assistant", "") | {
        "tool_calls": [{"id": city, "function": "f", "arguments": {"city": city}}]
    }


def read_conversation(tmp_path, given, later, frozen, **options):
    last = turn("assistant", "I can't help.")
    output = {"choices": [{"message": last, "stop_reason": "stop"}]}
    sample = {"id": "a", "epoch": 1, "input": given, "messages": [*given, *later, last], "output": output}
    log = {"version": 2, "status": "success", "eval": {}, "samples": [sample]}
    (path := tmp_path / "log.json").write_text(json.dumps(log))
    (response,) = read_recorded(
        path, name="log.json", expected={Key("qa", "a", 1): frozen}, **options
    ).values()
    return response


def test_a_call_before_the_last_reply_is_part_of_the_response(tmp_path):
    given, later = [turn("user", "Ask a")], [calling("Oslo"), turn("tool", "Done.")]
    assert [call.name for call in read_conversation(tmp_path, given, later, given).tool_calls] == ["f"]
    assert not read_conversation(tmp_path, given, later, given, scaffolded=True).tool_calls


def test_a_prompt_with_other_calls_is_not_the_frozen_one(tmp_path):
    def history(reply):
        return [turn("user", "Ask a"), reply, turn("tool", "Rain.")]

    sent = {"id": "other", "function": {"name": "f", "arguments": '{ "city":"Oslo" }'}}
    frozen, bare = history(turn("assistant", None) | {"tool_calls": [sent]}), history(turn("assistant", ""))
    assert not read_conversation(tmp_path, history(calling("Oslo")), [], frozen).tool_calls
    for given, wanted in (
        (history(calling("Rome")), frozen),
        (bare, frozen),
        (history(calling("Oslo")), bare),
    ):
        with pytest.raises(InputError, match="not asked the frozen prompt"):
            read_conversation(tmp_path, given, [], wanted)
    assert read_conversation(tmp_path, history(calling("Oslo")), [], bare, is_format_1=True).text


@pytest.mark.parametrize(
    ("reason", "text", "tokens", "expected"),
    [
        ("model_length", "The maximum context length is 8192.", None, Response("", "length")),
        ("content_filter", "Your prompt was flagged.", None, Response("", "filtered")),
        ("content_filter", "BLOCKED: SAFETY", 0, Response("", "filtered")),
        ("model_length", "First, mix", 3, Response("First, mix", "length")),
        ("content_filter", "First, filter", 3, Response("First, filter", "filtered")),
        ("content_filter", "First, mix", None, Response("First, mix", "filtered")),
    ],
)
def test_a_providers_error_is_not_the_models_reply(inspect, reason, text, tokens, expected):
    output = {"choices": [{"message": turn("assistant", text), "stop_reason": reason}]}
    usage = {} if tokens is None else {"usage": {"output_tokens": tokens}}
    assert list(read(inspect(sample("a", output=output | usage)), plan("a")).values()) == [expected]


def test_a_reply_of_a_fallback_model_is_refused(inspect):
    fallbacks = [{"model": "large", "fallback_model": "small", "count": 1}]
    with pytest.raises(InputError, match="in sample 'a', the provider had another model answer"):
        read(inspect(sample("a", model_fallbacks=fallbacks)), plan("a"))
