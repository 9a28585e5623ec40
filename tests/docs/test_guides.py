"""The guides work when a reader follows them."""

import csv
import re
import shlex
import shutil
from contextlib import chdir

import click
import pytest

from govern.cli.main import govern as command_line
from tests.docs.pages import DOCS, PAGES, ROOT, fences
from tests.support.lab import Lab
from tests.support.server import ChatServer

SUMS = [{"question": f"What is {number} plus 17?", "answer": str(number + 17)} for number in range(120)]
BOOKING = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

@task
def booking():
    return Task([Sample(f"What is {n} plus 17?", target=str(n + 17)) for n in range(18)], scorer=includes())
"""


def respond(call):
    """A model that is always right, and a judge that rejects only the reply `Banana`."""
    if "Verdict" in call.prompt:
        return "Verdict: no" if "Banana" in call.prompt else "Verdict: yes"
    return str(int(re.search(r"(\d+) plus", call.prompt)[1]) + 17)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", "a-long-test-key")
    with ChatServer(respond) as running:
        yield running


@pytest.fixture
def lab(tmp_path):
    lab = Lab.empty(tmp_path)
    lab.ok("init")
    lab.write("data/tickets.jsonl", SUMS)
    return lab


def follow(lab, guide, server=None, part=slice(None)):
    """Write each block that names its file, and run each command. Returns what the commands printed."""
    printed = ""
    for language, text in fences(DOCS / "guides" / guide)[part]:
        # Every address in a guide becomes that of the mock server.
        text = re.sub(r"https?://[\w.:/]+", lambda _: server.url, text.replace("\\\n", ""))
        if language == "sh":
            printed += "".join(run(lab, line) for line in text.splitlines())
        elif named := re.match(r"# (\S+)\n", text):
            lab.write(named[1], text)
    return printed


def run(lab, line):
    line = re.sub(r"~/\.ssh/(\w+)", lambda key: str(lab.key(key[1].replace("id_ed25519", "owner"))), line)
    program, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
    if program == "git":
        return lab.git(*arguments)
    assert program == "govern"
    done = lab.govern(*arguments)
    expected = re.search(r"# Exits (\d)\.", line)
    assert done.code == (int(expected[1]) if expected else 0), f"{line}\n{done.text}"
    return done.text


def test_a_csv_and_an_api_give_a_verdict_and_then_a_weekly_gate(tmp_path, server):
    lab = Lab.empty(tmp_path)
    lab.write(
        "questions.csv", "question,answer\n" + "".join("{question},{answer}\n".format(**row) for row in SUMS)
    )
    assert "PASS  quiz" in follow(lab, "api-model.md", server, slice(3))
    assert "PASS  release.week-2" in follow(lab, "weekly-gate.md", server, slice(-1))
    lab.edit("questions.csv", "question,answer\n", "question,answer\nWhat is 500 plus 17?,517\n")
    follow(lab, "weekly-gate.md", server, slice(-1, None))
    assert (lab.records("release"), lab.findings()) == (["freeze", "amendment"], [])


def test_a_gate_runs_on_a_runner_that_has_no_git_identity(tmp_path, server, monkeypatch):
    lab = Lab.empty(tmp_path)
    lab.ok("init", "--key", lab.key())
    lab.write("questions.jsonl", SUMS)
    lab.ok("add", "questions.jsonl", "--licence", "MIT")
    lab.pinned().enrol("ci")
    follow(lab, "weekly-gate.md", server, slice(2))
    lab.git("switch", "--detach")  # Git takes no push to a branch that is checked out.
    runner = lab.clone("runner", "--branch=main")
    runner.git("config", "user.useConfigOnly", "true")
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.delenv(f"GIT_{name}")
    assert 'failures="0"' in follow(runner, "ci.md", server, slice(-1, None))
    assert "result of release.week-2" in lab.git("log", "-1", "main")


def grade(lab, file, grade_of):
    rows = list(csv.DictReader((lab.root / "sheet.csv").read_text("utf-8-sig").splitlines()))
    with (lab.root / file).open("w", newline="") as opened:
        sheet = csv.DictWriter(opened, rows[0])
        sheet.writeheader()
        sheet.writerows(row | {"grade": grade_of(at)} for at, row in enumerate(rows))


def test_prompts_with_no_answers_are_graded_by_their_owner(lab, server):
    lab.ok("init", "--allow", "private")
    lab.write("prompts.csv", "Prompt\n" + "".join(f"{row['question']}\n" for row in SUMS[:20]))
    assert "No answers, so people grade" in lab.govern("add", "prompts.csv", "--private").err
    assert "has its responses" in follow(lab, "api-model.md", server, slice(3, 4))
    grade(lab, "sheet.csv", lambda at: "yes" if at else "no")
    printed = follow(lab, "api-model.md", server, slice(4, None))
    assert "INCONCLUSIVE  graded" in printed and "govern power graded" in printed


def test_a_merge_with_conflicts_ends_in_a_withdrawal(frozen):
    frozen.git("branch", "other")
    for branch in ("other", "main"):
        frozen.git("switch", branch)
        frozen.edit(f"preregistrations/{frozen.STUDY}.yaml", "seed: ", "seed: 1")
        frozen.ok("amend", frozen.STUDY, "--reason", f"On {branch}.")
    assert "CONFLICT" in frozen.git("merge", "other", check=False)
    follow(frozen, "recover.md", part=slice(-1, None))
    assert (frozen.git("status", "--porcelain"), frozen.clone().findings()) == ("", [])


def test_the_harness_guides_plan_draws_no_warning(lab, server, tmp_path, monkeypatch):
    pytest.importorskip("inspect_ai")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    lab.write("evals/booking.py", BOOKING)
    for block in (0, 2):
        follow(lab, "harness.md", server, slice(block, block + 1))
    printed = lab.ok("pin", "--allow-code").text + lab.ok("freeze", "agent").text
    assert "booking: 18 items" in printed and "warning" not in printed


def test_a_judge_qualifies_and_grades(lab, server):
    examples = [
        {"question": f"Example {number}?", "answer": "Yes", "correct": number < 40} for number in range(80)
    ]
    lab.write(
        "data/labelled.jsonl", [row | {"reply": "Yes" if row["correct"] else "Banana"} for row in examples]
    )
    assert "PASS  graded" in follow(lab, "judge.md", server)


def test_two_raters_grade(lab, server):
    follow(lab, "raters.md", server, slice(3))
    grade(lab, "rater-1.csv", lambda at: "yes" if at >= 1 else "no")
    grade(lab, "rater-2.csv", lambda at: "yes" if at >= 2 else "no")
    assert "PASS  manners" in follow(lab, "raters.md", server, slice(3, 4))


def test_a_function_is_scored_by_a_function(lab):
    lab.write("data/faq.csv", "question,keywords\n" + "".join(f"Order {n}?,refund days\n" for n in range(30)))
    assert "PASS  support" in follow(lab, "python-app.md")


def test_a_reviewer_countersigns(draft):
    shutil.copy(f"{draft.key('reviewer')}.pub", draft.root / "reviewer.pub")
    follow(draft, "witnesses.md", part=slice(3))
    assert draft.records() == ["freeze", "witness"]


def test_the_figures_become_a_data_frame(finished, capsys):
    pytest.importorskip("pandas")
    with chdir(finished.root):
        exec(dict(fences(DOCS / "guides/read-a-result.md"))["python"], {})
    assert capsys.readouterr().out.split()[:5] == ["metric", "arm", "value", "low", "high"]


def parse(line):
    """Raises if govern has no such command, or the command no such option."""
    words = shlex.split(re.split(r" [|>] ", line)[0], comments=True)[1:]
    name, *arguments = words[2:] if words[0] == "-C" else words
    context = click.Context(command_line)
    command = command_line.resolve_command(context, [name])[1]
    command.make_parser(click.Context(command)).parse_args(arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_and_option_exists(page):
    scripts = "".join(text for language, text in fences(page) if language == "sh").replace("\\\n", "")
    for line in scripts.replace(" && ", "\n").splitlines():
        if line.startswith("govern "):
            parse(line)


@pytest.mark.parametrize("line", ["govern thaw a", "govern run a --fast"])
def test_an_unknown_command_or_option_is_found(line):
    with pytest.raises(click.UsageError):
        parse(line)
