"""A Python function as the scorer and as the arm."""

import json
from contextlib import closing

import pytest

from govern.backends.base import Generate, Key, Request, Setup
from govern.backends.catalogue import open_runner
from govern.core.format.plan import Arm, Decoding
from govern.workspace.code.files import SignedCode
from govern.workspace.code.permission import permitting
from tests.support.studies import dataset, endpoint, marked, metric, questions, quiz, rule

SCORER = """import json, os
from scorers.weights import WEIGHT

def score(response, row):
    print("scoring")
    with open(os.environ["CALLS"], "a") as calls:
        print(json.dumps([response, row]), file=calls)
    if row["id"] in os.environ.get("FAILS", ""):
        return eval(os.environ["WITH"])
    return WEIGHT * (response == row["city"])
"""
ARM = """def answer(messages):
    assert messages[0] == {"role": "system", "content": "Be brief."}
    number = int(messages[1]["content"].split()[1].rstrip("?"))
    return {"role": "assistant", "content": "Oslo"} if number else "Rome"
"""
PYTHON = {"kind": "python", "function": "scorers/mine.py:score"}
FILES = {"scorers/mine.py": SCORER, "scorers/weights.py": "WEIGHT = 0.5\n", "app/rag.py": ARM}
RULES = [rule(metric="quiz.score", at_least=0.3, basis="estimate")]
RUN = ("run", "study", "--allow-code", "--format", "json")


@pytest.fixture(scope="module")
def _frozen(tmp_path_factory):
    arms = {"new": {"python": "app/rag.py:answer", "system": "Be brief."}}
    rows = questions(4, city=lambda _: "Oslo", more=lambda _: {"big": 2**70})
    lab = quiz(
        tmp_path_factory.mktemp("python"), arms, RULES, rows=rows, entry=endpoint(PYTHON, {}), files=FILES
    )
    lab.git("rm", "--cached", "scorers/weights.py")  # Left for the freeze to commit.
    lab.git("commit", "--message", "Untrack")
    lab.ok("freeze", "study")
    return lab


@pytest.fixture
def lab(_frozen, tmp_path, calls):
    return _frozen.copy(tmp_path / "lab")


@pytest.fixture
def calls(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(file := tmp_path / "calls"))
    file.touch()
    return lambda: [json.loads(line) for line in file.read_text().splitlines()]


def test_a_study_runs_only_when_allowed_and_stands_when_its_code_moves_on(lab, calls):
    refused = lab.govern("run", "study")
    assert (refused.code, "--allow-code" in refused.err, lab.records("study")) == (2, True, ["freeze"])
    report = lab.ok(*RUN).json
    assert (report["verdict"], metric(report, "quiz.score")["value"]) == ("pass", 0.375)
    assert calls()[-1] == ["Oslo", questions(4, city=lambda _: "Oslo", more=lambda _: {"big": 2**70})[3]]
    for said in ("services and installed packages", "`model_graded`", "new can vary"):
        assert said in " ".join(report["limits"])
    attempt = json.loads((lab.ledger("study") / "0002-attempt.json").read_text())
    assert list(attempt["predicate"]["body"]["artifacts"]["new"]["files"]) == ["app/rag.py"]

    lab.write("scorers/weights.py", "WEIGHT = 1\n")
    lab.git("rm", "app/rag.py")
    lab.commit()
    assert "scorers/weights.py has changed" in lab.ok("report", "study").out
    assert lab.govern("verify", "--replay").code == 2
    assert "4 have the same scores" in lab.ok("verify", "--replay", "--allow-code").out


def test_an_edited_helper_is_noticed_before_the_attempt(lab):
    lab.write("scorers/weights.py", "WEIGHT = 1\n")
    assert "plan-changed" in lab.govern("validate").text
    done = lab.govern(*RUN)
    assert (done.code, "scorers/weights.py" in done.err, lab.records("study")) == (3, True, ["freeze"])
    assert "scorers/weights.py" in lab.ok("amend", "study", "--reason", "A fairer weight.").out
    assert metric(lab.ok(*RUN).json, "quiz.score")["value"] == 0.75


@pytest.mark.parametrize(
    ("path", "code", "said"),
    [
        ("scorers/weights.py", "\nimport absent", "scorers/weights.py:2: score raised ModuleNotFoundError"),
        (
            "scorers/mine.py",
            "def score(a, row):\n return row['town']",
            "scorers/mine.py:2: score raised KeyError",
        ),
        (
            "app/rag.py",
            "import os\ndef answer(m):\n return os.environ['NO_KEY']",
            "app/rag.py:3: answer raised",
        ),
        ("app/rag.py", "def answer(m): ...", "app/rag.py:1: answer returned None"),
    ],
)
def test_what_can_be_seen_first_spends_no_attempt(lab, path, code, said):
    lab.write(path, code)
    lab.ok("amend", "study", "--reason", "Edited.")
    done = lab.govern(*RUN)
    assert (done.code, said in done.err, lab.records("study")) == (2, True, ["freeze", "amendment"]), (
        done.text
    )


def test_a_late_failure_is_no_score_and_nothing_is_scored_twice(lab, calls, monkeypatch):
    monkeypatch.setenv("FAILS", "q2")
    for result in ("1 / 0", "float('nan')", "7", "'1'"):
        monkeypatch.setenv("WITH", result)
        done = lab.govern(*RUN)
        assert (done.code, "item 'q2': scorers/mine.py:" in done.err, "--finish" in done.err) == (
            2,
            True,
            True,
        )
    assert [row["id"] for _, row in calls()] == [
        "q0",
        "q0",
        "q1",
        "q2",
        "q3",
        "q2",
        "q2",
        "q2",
    ]  # With a trial.
    assert lab.govern("run", "study", "--finish").code == 2
    assert metric(lab.ok(*RUN, "--finish").json, "quiz.score")["unclear"] == 1
    for fails, code in (("q2", 0), ("", 0), ("q1", 2)):
        monkeypatch.setenv("FAILS", fails)
        assert lab.govern("verify", "--replay", "--allow-code").code == code


def test_a_packed_job_carries_the_code_and_collecting_runs_none(lab, calls, tmp_path):
    job = tmp_path / "job"
    lab.ok("run", "study", "--pack", job, "--allow-code")
    assert lab.govern("work", job).code == 2
    (job / "code/scorers/weights.py").write_text("WEIGHT = 1\n")
    assert "has changed" in lab.govern("work", job, "--allow-code").err
    (job / "code/scorers/weights.py").write_bytes(b"WEIGHT = 0.5\r\n")
    lab.ok("work", job, "--allow-code")
    made = calls()
    report = lab.ok("run", "study", "--collect", job, "--format", "json").json
    assert (metric(report, "quiz.score")["value"], calls()) == (0.375, made)


def test_an_arm_takes_tools_and_returns_a_call(tmp_path):
    code = b"async def f(messages, tools): return {'tool_calls': tools}"
    ask = Generate([{"role": "user", "content": "Hi"}], tools=[{"function": {"name": "book"}}])
    for source, calls, taken in (
        (code, [("book", "{}", "")], None),
        (b"f = lambda m: 'No'", [], "not taken"),
    ):
        setup = Setup(Arm(python="a.py:f"), Decoding(), code=SignedCode(tmp_path, {"a.py": source}))
        with permitting(tmp_path, True), closing(open_runner(setup)) as runner:
            ((_, response),) = runner.respond([Request(Key("quiz", "q0", 1), ask, 0)])
        assert (list(response.tool_calls), runner.describe().get("tools")) == (calls, taken)


def test_an_arm_may_give_any_providers_finish_reason(tmp_path):
    code = {"a.py": b"f = lambda messages: {'content': 'Os', 'finish_reason': messages[0]['content']}"}
    setup = Setup(Arm(python="a.py:f"), Decoding(), code=SignedCode(tmp_path, code))
    requests = [
        Request(Key("quiz", reason, 1), Generate([{"role": "user", "content": reason}]), 0)
        for reason in ("", "max_tokens", "content_filter", "error")
    ]
    with permitting(tmp_path, True), closing(open_runner(setup)) as runner:
        finishes = [getattr(reply, "finish", "failed") for _, reply in runner.respond(requests)]
    assert finishes == ["stop", "length", "filtered", "failed"]


def test_an_arm_may_say_that_it_was_given_no_reply(tmp_path):
    replies = [
        {"content": None, "finish_reason": "content_filter"},
        {"content": "Error: too many tokens", "finish_reason": "too_long"},
    ]
    code = {"a.py": f"f = lambda messages: {replies}[int(messages[0]['content'])]".encode()}
    setup = Setup(Arm(python="a.py:f"), Decoding(), code=SignedCode(tmp_path, code))
    requests = [Request(Key("quiz", n, 1), Generate([{"role": "user", "content": n}]), 0) for n in "01"]
    with permitting(tmp_path, True), closing(open_runner(setup)) as runner:
        found = [(reply.text, reply.finish) for _, reply in runner.respond(requests)]
    assert found == [(None, "filtered"), (None, "too_long")]


def test_a_binary_score_can_be_counted_and_a_fraction_is_refused(lab):
    lab.edit("registry/registry.yaml", '"kind": "python"', '"kind": "python", "binary": true')
    lab.edit_plan('"at_least": 0.3', '"max_failures": 1', "study")
    lab.write("scorers/mine.py", "def score(response, row): return 0.5")
    lab.ok("amend", "study", "--reason", "Counted.")
    assert "returned 0.5, which is not 0 or 1" in lab.govern(*RUN).err


def test_code_that_git_ignores_is_not_frozen(lab):
    lab.write(".gitignore", "secret.py\n")
    lab.write("secret.py", "")
    lab.write("scorers/weights.py", "import secret")
    assert "git ignores secret.py" in lab.govern("amend", "study", "--reason", "Edited.").err


def test_a_model_graded_function_is_calibrated_without_its_labels_or_gets_a_caution(tmp_path):
    code = "def score(text, row):\n assert 'good' not in row\n return 0.9 if text == row['answer'] else 0.2"
    labelled = questions(
        8, said=lambda n: ["Rome", "Oslo"][n % 2], good=lambda n: n % 2, prompt=lambda n: f"No {n}"
    )
    calibration = {
        "source": "labelled",
        "fields": {"prompt": "prompt", "response": "said"},
        "positive": {"good": 1},
        "labelled_by": "model",
    }
    for name, keys in (("plain", {}), ("calibrated", {"calibration": calibration})):
        lab = quiz(
            tmp_path / name,
            {"new": marked("1110 ")},
            RULES,
            entry=endpoint(PYTHON | {"model_graded": True}, **keys),
            sources={"labelled": dataset("data/labelled.jsonl")},
            files={"scorers/mine.py": code, "data/labelled.jsonl": labelled},
        )
        lab.ok("freeze", "study")
        report = lab.ok(*RUN).json
        assert metric(report, "quiz.score")["value"] == pytest.approx(0.6 if keys else 0.58)
        assert ("a model grades quiz" in " ".join(report["warnings"])) == (name == "plain")
    assert metric(report, "quiz.score")["corrected"]
