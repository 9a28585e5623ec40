"""Text that is not Unicode, and numbers that are not numbers, are refused by name."""

import click
import pytest

from govern.cli.main import COMMANDS, govern
from tests.support import studies
from tests.support.lab import Lab
from tests.support.server import ChatServer, completion
from tests.support.surroundings import answer, quiz, served_quiz
from tests.support.verdicts import assert_clean, assert_refused

STUDY = Lab.STUDY
HALF = "a\udc80"
FLOAT_OPTIONS = [
    (name, option.opts[0])
    for name in COMMANDS
    for option in govern.get_command(None, name).params
    if isinstance(option.type, click.types.FloatParamType)
]


@pytest.mark.parametrize(("command", "option"), FLOAT_OPTIONS)
def test_a_float_option_needs_a_finite_number(tmp_path, command, option):
    lab = Lab(tmp_path, tmp_path)
    for value in ("nan", "-NaN", "inf", "-inf", "1e999"):
        assert_refused(lab.govern(command, f"{option}={value}"), f"Invalid value for '{option}'")


@pytest.mark.parametrize("column", ["id", "prompt", "answer"])
def test_half_a_surrogate_pair_in_the_data_is_refused_with_its_line(tmp_path, column):
    rows = studies.questions(20)
    lab = studies.quiz(
        tmp_path,
        {"new": {"trivial": "echo"}},
        [studies.rule(at_least=0.5)],
        rows=rows,
    )
    rows[2][column] = HALF
    lab.write("data/items.jsonl", rows)
    done = lab.govern("pin")
    assert done.code and "items.jsonl:3" in done.text and "surrogate" in done.text, done.text


def test_half_a_surrogate_pair_can_name_a_stratum(tmp_path):
    rows = studies.questions(40, topic=lambda n: HALF if n % 2 else "other")
    planned = {"items": 20, "stratify": "topic"}
    lab = studies.quiz(
        tmp_path, {"new": {"trivial": "echo"}}, [studies.rule(at_least=0.5)], rows=rows, planned=planned
    )
    assert studies.outcome(lab)["verdict"] == "fail"


def test_half_a_surrogate_pair_from_a_server_does_not_block_the_result(tmp_path):
    with ChatServer(lambda call: completion(answer(call) + HALF, model=HALF, fingerprint=HALF)) as server:
        lab = served_quiz(tmp_path, server)
        lab.ok("freeze", STUDY)
        lab.ok("run", STUDY)
    assert_clean(lab)


def test_options_that_are_not_utf8(tmp_path):
    lab = quiz(tmp_path, {"trivial": "echo"}, pool=40, items=20, seed="witness")
    reviewer = lab.enrol("reviewer")
    lab.ok("freeze", STUDY)
    for command, words in (
        (["witness", "--seed", "--key", reviewer, "--nonce"], "not valid UTF-8"),
        (["withdraw", "--reason"], "not valid UTF-8"),
        (["amend", "--reason"], "not valid UTF-8"),
        (["witness", "--push", "--remote"], "no git remote"),
    ):
        assert_refused(lab.govern(*command, HALF, STUDY), words)
    assert lab.records() == ["freeze"]
