"""From a CSV file and a served model to a verdict, with no file edited by hand."""

import re

import pytest
import yaml

import govern
from govern.cli.main import invoke
from govern.ledger.keys import SigningKey
from govern.plan.power.study import power as power_of
from tests.support.lab import Lab
from tests.support.server import ChatServer

PLAN = "preregistrations/quiz.yaml"
CSV = "question,answer\n" + "".join(f"Say word{n}.,word{n}\n" for n in range(30))
SERVED = ("--url", "http://localhost:8000/v1", "--model", "mock")


def test_six_commands_give_a_verdict(tmp_path, monkeypatch, capsys):
    lab, system = Lab(tmp_path, tmp_path / "evals"), 'Say: the "answer" alone.\n# 😀'
    lab.write("words.csv", CSV)
    monkeypatch.chdir(lab.root)
    monkeypatch.setenv("MOCK_KEY", "made-up-key")
    with ChatServer(lambda call: call.prompt[4:], key="made-up-key") as server:
        served = ["--url", server.url, "--model", "mock", "--key-env", "MOCK_KEY", "--system", system]
        for command in (
            ["init", "--key", str(lab.key()), "--allow", "private"],
            ["add", "words.csv", "--private"],
            ["pin"],
            ["new", "quiz", *served, "--at-least", "0.8"],
            ["freeze", "quiz"],
            ["run", "quiz"],
        ):
            assert invoke(command) == 0, capsys.readouterr()
    printed = capsys.readouterr().out
    assert "chat models reply in sentences" in printed and "list it in .gitignore" in printed
    assert [call.body["messages"][0]["content"] for call in server.calls] == [system] * 30
    report = lab.report("quiz")
    assert (report["verdict"], report["rules"][0]["rule"]["at_least"]) == ("pass", 0.8)
    assert "words.csv" not in lab.git("ls-files")
    assert "preregistrations/.gitattributes" in lab.git("ls-files")


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    lab = Lab.empty(tmp_path_factory.mktemp("first"))
    lab.ok("init")
    lab.write("words.csv", CSV)
    lab.ok("add", "words.csv", "--licence", "MIT")
    return lab.pinned()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (SERVED[:2], "--model NAME"),
        (SERVED[2:], "--url URL"),
        (("--model", "words"), "--url URL"),
        (("--url", "http://me:sk-secret@localhost/v1", "--model", "mock"), "no password"),
        ((*SERVED, "--key-env", "sk-secret"), "never the key itself"),
        (("--url", "https://api.invalid/v1", "--model", "mock"), "--allow hosted"),
        (("--at-least", "80"), "Write 80% as 0.8"),
        (("--at-least", "80%"), "Write 80% as 0.8"),
        (("--at-least", "1"), "0.8"),
        (("--at-least", "0.95"), "at least 0.88"),
    ],
)
def test_new_refuses_a_draft_that_could_not_work(pinned, options, said):
    done = pinned.govern("new", "quiz", *options)
    assert (done.code, pinned.git("status", "--porcelain")) == (2, "")
    assert said in done.err
    assert "sk-secret" not in done.text


def test_new_warns_of_what_would_waste_the_attempt(pinned, tmp_path):
    lab = pinned.copy(tmp_path)
    warned = lab.ok("new", "quiz", *SERVED, "--at-least", "0.8").err
    [power] = power_of(govern.Workspace.find(lab.root), "quiz")
    assert "On words, a right answer inside a sentence counts as wrong" in warned
    assert (
        f"is 90%, its chance to pass is {power.chance:.0%}. For 80%, it needs {power.items_needed} " in warned
    )
    assert "warning" not in lab.ok("new", "easy", *SERVED, "--at-least", "0.3", "--system", "Be brief.").err


@pytest.mark.parametrize(
    ("wrong", "said", "unsaid"),
    [
        (3, ["could be as low as", "govern power quiz"], []),
        (20, ["no higher than"], ["govern power"]),
        (1, ["--verdict wrong"], ["the rule needs"]),
        (0, [], ["Next", "the rule needs"]),
    ],
)
def test_a_run_says_why_it_did_not_pass_and_what_to_read(pinned, tmp_path, wrong, said, unsaid):
    lab = pinned.copy(tmp_path)
    with ChatServer(lambda call: "No" if int(call.prompt[8:-1]) < wrong else call.prompt[4:]) as server:
        lab.ok("new", "quiz", "--url", server.url, "--model", "mock", "--at-least", "0.8")
        lab.ok("freeze", "quiz")
        hints = lab.ok("run", "quiz").err
    assert [words for words in said + unsaid if words in hints] == said
    if wrong:
        command = re.search("`govern (show .*?)`", hints)[1].split()
        assert len(lab.ok(*command, "--format", "json").json["items"]) == wrong


def test_a_permission_can_be_added_later_and_only_once(pinned, tmp_path):
    lab = pinned.copy(tmp_path)
    assert lab.ok("init", "--allow", "hosted").out == "wrote registry/registry.yaml\n"
    assert lab.ok("init", "--allow", "hosted").out == "Nothing was missing.\n"
    assert yaml.safe_load((lab.root / "registry/registry.yaml").read_text())["policy"] == {"hosted": True}
    lab.ok("new", "quiz", "--url", "https://api.invalid/v1", "--model", "mock")
    assert lab.findings() == []
    with pytest.raises(govern.GovernError, match="'everything' cannot be allowed"):
        govern.init(lab.root, allow=["everything"])


def test_at_least_bounds_a_rate_of_bad_responses_from_above(draft):
    draft.ok("new", "quiz", *SERVED, "--at-least", "0.7", "--expect", "Yes: easily.")
    plan = yaml.safe_load((draft.root / PLAN).read_text())
    assert {(one.get("at_least"), one.get("at_most")) for one in plan["rules"]} == {(0.7, None), (None, 0.3)}
    assert plan["expect"] == "Yes: easily."


@pytest.mark.parametrize("has_own", [False, True])
def test_init_saves_only_the_first_key_and_never_over_gits_own(tmp_path, has_own):
    lab = Lab.empty(tmp_path)
    if has_own:
        lab.git("config", "user.signingkey", lab.key("own"))
    govern.init(lab.root, key=lab.key("first"))
    govern.init(lab.root, key=lab.key("second"))
    assert SigningKey.find(lab.root).file == lab.key("own" if has_own else "first")
