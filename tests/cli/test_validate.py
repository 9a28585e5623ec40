import json
import subprocess
import sys

import pytest

from govern.cli.main import invoke
from tests.support.drafts import PLAN, REGISTRY, Draft
from tests.support.hub import jsonl

pytest_plugins = ["tests.support.drafts"]


@pytest.fixture
def command(valid, capsys):
    def run(*arguments, folder=valid.root):
        return invoke(["-C", str(folder), *arguments]), capsys.readouterr().out

    return run


def test_exit_codes(valid, command, tmp_path):
    assert command("validate") == (0, "no problems\n")
    valid.plan(repeats=1)
    code, printed = command("validate")
    assert (code, printed.splitlines()[-1]) == (0, "1 warning")
    valid.plan(baseline="x")
    assert command("validate")[0] == 1
    assert command("validate", folder=tmp_path) == (2, "")


def test_explain_needs_no_workspace(command, tmp_path):
    assert "## overlap" in command("validate", "--explain", "overlap", folder=tmp_path)[1]
    assert command("validate", "--explain", "overlp") == (2, "")


def test_github_names_files_from_the_top_of_the_repository(valid, command):
    inner = Draft(valid.root / "evals").pin().plan(baseline="x")
    assert f"file=evals/{PLAN}," in command("validate", "--format", "github", folder=inner.root)[1]
    assert (
        json.loads(command("validate", "--format", "json", folder=inner.root)[1])["findings"][0]["file"]
        == PLAN
    )


def test_online_finds_a_new_gate(valid, command, stand_in):
    repo = stand_in.dataset("org/extra", {"train.jsonl": jsonl([{"prompt": "Name a fish."}])})
    valid.registry(sources={"extra": {"kind": "dataset", "hub": "org/extra", "split": "train"}}).pin()
    repo.gated, asked = "auto", len(stand_in.requests)
    assert (command("validate")[0], len(stand_in.requests)) == (0, asked)
    code, printed = command("validate", "--online")
    assert (code, printed[:12]) == (1, "error[drift]")


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("CC0-1.0", "GPL-3.0", "licence-not-allowed"),
        ("kind: dataset", "kind: x", "schema"),
        ("prompt: question", "prompt: absent", "schema"),
        ("data/sums.jsonl", "data/absent.jsonl", "unpinned"),
    ],
)
def test_pin_reports_each_cause_once(valid, command, old, new, rule):
    valid.edit(REGISTRY, old, new)
    code, printed = command("pin", "--format", "json")
    assert (code, [finding["rule"] for finding in json.loads(printed)["findings"]]) == (1, [rule])


def test_init_asks_nothing_without_a_terminal(command, tmp_path):
    code, printed = command("init", folder=tmp_path / "new")
    assert code == 0
    assert f"wrote {REGISTRY}" in printed
    assert command("pin", folder=tmp_path / "new") == (0, "no problems\n")


def test_validate_imports_nothing_heavy(valid):
    arguments = [sys.executable, "-X", "importtime", "-m", "govern", "validate"]
    done = subprocess.run(arguments, cwd=valid.root, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & {
        "huggingface_hub",
        "rich",
        "jinja2",
        "torch",
        "numpy",
        "govern.core.format.records",
    }


@pytest.mark.parametrize("stage", ["draft", "frozen", "finished"])
def test_the_hook_never_loads_the_yaml_editor(stage, request):
    lab = request.getfixturevalue(stage)
    done = lab.process("validate", "--staged", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.err.splitlines()}
    assert (done.code, "yaml" in imported, "ruamel" in imported) == (0, True, False)


def test_init_from_a_workspaces_own_folder_makes_no_second_workspace(valid, command):
    assert command("init", folder=valid.root / "preregistrations")[0] == 0
    assert (valid.root / ".gitattributes").exists()
    assert not (valid.root / "preregistrations/registry").exists()
