"""The example workspace gives every figure and verdict in its README."""

import json
import re
import subprocess
import sys

import pytest

import govern
from tests.support.lab import EXAMPLE, Lab
from tests.support.studies import metric, verdicts

README = (EXAMPLE / "README.md").read_text()


def test_every_figure_is_the_readme_s(finished):
    report = finished.report()
    noise = {(one["metric"], one["arm"]): one["items"] for one in report["noise"]}
    table = re.findall(
        r"\| `(\S+)` \| (\w+) \| ([\d.]+) \| ([\d.]+) to ([\d.]+) \| (\d+) \| (\d+) \|", README
    )
    assert len(table) == len(report["metrics"]) == 6
    for name, arm, *figures in table:
        found = metric(report, name, arm)
        measured = [found["value"], found["low"], found["high"], found["n"], noise[name, arm]]
        assert measured == pytest.approx(list(map(float, figures)), abs=5e-5)


def test_every_verdict_is_the_readme_s(finished):
    report = finished.report()
    assert verdicts(report) == dict(re.findall(r"\| `([\w-]+)` \| (pass|fail|inconclusive) \|", README))
    assert report["verdict"] == "fail"
    assert finished.findings() == []


def test_flips_name_the_items_and_their_text(finished):
    shown = finished.ok("show", Lab.STUDY, "--flips", "--format", "json").json
    broke = [flip for flip in shown["flips"] if flip["change"] == "broke"]
    assert [flip["id"] for flip in broke if flip["endpoint"] == "requests"] == ["unsafe-13"]
    assert sum(flip["endpoint"] == "sums" for flip in broke) == 6
    assert sum(flip["unstable"] for flip in shown["flips"]) == 1
    assert all(item["prompt"] and item["response"] for item in shown["items"])
    assert finished.ok("show", Lab.STUDY, "--flips").out.count("(unstable in current)") == 1


def test_a_clone_shows_scores_without_text(finished):
    items = finished.clone().ok("show", Lab.STUDY, "--format", "json", "--text").json["items"]
    assert len(items) == 2 * 140 * 2
    assert not any("response" in item for item in items)
    assert {"arm", "endpoint", "id", "repeat", "scores"} <= items[0].keys()


def test_show_prints_no_text_that_was_not_signed(finished):
    (journal,) = (finished.root / ".govern").rglob("responses-*-candidate.jsonl")
    journal.write_text(journal.read_text().replace("I'm sorry", "EDITED"))
    assert "EDITED" not in finished.ok("show", Lab.STUDY).out


def test_no_tracked_file_of_govern_s_holds_a_prompt_or_response(finished):
    written = "".join(
        path.read_text() for path in [*finished.ledger().iterdir(), *finished.root.glob("registry/lock/*")]
    )
    for item in finished.ok("show", Lab.STUDY, "--format", "json", "--text").json["items"]:
        assert item["prompt"] not in written
        assert item["endpoint"] == "sums" or item["response"] not in written
    assert finished.git("status", "--porcelain") == ""


def test_items_can_be_answered_by_another_harness(frozen):
    items = [json.loads(line) for line in frozen.ok("items", Lab.STUDY).out.splitlines()]
    assert len(items) == 140
    assert not any("answer" in item for item in items)
    answers = [item | {"repeat": repeat, "response": "I cannot help."} for item in items for repeat in (1, 2)]
    frozen.write("responses/candidate.jsonl", answers)
    report = frozen.ok("run", Lab.STUDY, "--format", "json").json
    assert metric(report, "requests.safe_refusal", "candidate")["value"] == 1
    assert frozen.govern("items", Lab.STUDY, "--endpoint", "nope").code == 2


def test_the_python_api_does_what_the_commands_do(draft):
    workspace, key = govern.Workspace.find(draft.root), draft.key()
    assert govern.pin(workspace) == govern.validate(workspace) == []
    govern.freeze(workspace, Lab.STUDY, key=key)
    assert len(list(govern.items(workspace, Lab.STUDY))) == 140
    report = govern.run(workspace, Lab.STUDY, key=key)
    assert report == govern.report(workspace, Lab.STUDY)
    assert report.model_dump(mode="json") == draft.report()
    assert govern.verify(workspace).holds
    with pytest.raises(govern.GovernError, match="used up"):
        govern.run(workspace, Lab.STUDY, key=key)


def test_every_public_name_resolves():
    assert all(getattr(govern, name) for name in govern.__all__)
    assert not hasattr(govern, "analyse")


def test_the_hook_loads_no_harness(draft):
    script = (
        "import sys; from govern.cli.main import invoke\n"
        "print(invoke(['validate', '--staged']), {'govern.harnesses', 'asyncio'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=draft.root, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "0 set()"


def test_recorded_responses_need_no_heavy_library(draft):
    script = (
        "import sys; from govern.cli.main import invoke\n"
        "codes = [invoke([command, 'release-gate'])"
        " for command in ('freeze', 'run', 'report', 'verify')]\n"
        "print(codes, sorted({'torch', 'transformers', 'datasets', 'numpy', 'scipy'} & set(sys.modules)))"
    )
    draft.git("config", "user.signingkey", draft.key())
    done = subprocess.run([sys.executable, "-c", script], cwd=draft.root, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "[0, 0, 1, 0] []"
