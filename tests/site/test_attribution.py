"""Each verdict goes to the model that earned it, and a gate's page agrees with `govern report`."""

import os
import re
import shutil
from unittest import mock

import pytest
from huggingface_hub import ModelCard

from govern.audit.workspace import Audit
from govern.core.format.plan import Rule
from govern.report.roles import arm_judged
from govern.workspace.layout import Workspace
from tests.support import gates
from tests.support.fleet import model_pages
from tests.support.lab import Lab
from tests.support.pages import banner, contents, read_page
from tests.support.server import ChatServer, completion, error
from tests.support.studies import RIGHT, dataset, endpoint, questions, rule

FOLDER = "zqhome"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab.empty(tmp_path_factory.mktemp("attribution"))
    lab.write("data/items.jsonl", questions(24))
    lab.write("registry/registry.yaml", {"sources": {"items": dataset()}, "endpoints": {"quiz": endpoint()}})
    lab.pinned()
    with (
        ChatServer() as server,
        ChatServer() as other,
        mock.patch.dict(os.environ, XDG_STATE_HOME=str(lab.home / "state")),
    ):
        gates.serve(server, "bad-1", "bad-2", "bad-3", "bad-4", "default", "idle", f"/{FOLDER}/ckpt")
        gates.serve(other, "default")
        _studies(lab, server, other)
    lab.commit()
    shutil.rmtree(lab.ledger(f"{gates.GATE}.lost"))
    lab.commit()
    lab.ok("withdraw", f"{gates.GATE}.lost", "--reason", "It was lost in a merge.")
    lab.ok("site")
    return lab


def _studies(lab, server, other):
    def frozen(study, arms, rules, **plan):
        lab.plan(study, title=study, arms=arms, endpoints={"quiz": {"items": "all"}}, rules=rules, **plan)
        lab.ok("freeze", study)

    def served(name, at=server):
        return {"url": at.url, "name": name}

    def lead(arm):
        """It names the old model first, though the new one must keep up."""
        return rule(f"{arm}-keeps-up", arm="old", versus=arm, at_most=0.3)

    old = {"old": served("base")}
    frozen("declared", old | {"new": served("bad-1")}, [lead("new")], baseline="old")
    frozen("undeclared", {"old": served("default", other), "new": served("bad-2")}, [lead("new")])
    arms = {f"arm-{n}": served(name) for n, name in enumerate(("bad-1", "bad-2", "bad-3", "default"))}
    frozen("easy", arms, [rule(arm, arm=arm, max_failures=23) for arm in arms])
    for study in ("declared", "undeclared", "easy"):
        lab.ok("run", study)
    arms = old | {"candidate": {"pending": "The next model.", "url": server.url}}
    frozen(gates.GATE, arms, [lead("candidate")], standing=True)
    gates.run(lab, "failed", "bad-3")
    server.script = lambda call: completion(RIGHT, model=f"/{FOLDER}/{call.body['model'][-4:]}-real")
    assert gates.run(lab, "passed", f"/{FOLDER}/ckpt")["verdict"] == "pass"
    server.script = gates.by_name
    gates.run(lab, "lost", "bad-4")
    frozen("voided", {"new": served("idle")}, [rule(at_least=0.5)])
    server.script = lambda call: error(400)
    lab.govern("run", "voided")
    lab.ok("run", "voided", "--void", "--reason", "The server was down.")


@pytest.fixture(scope="module")
def built(lab):
    return lab.root / "build/site"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("bad-1", r"✗ (Passed one, failed another|Fail) .*missed the rule “new-keeps-up”"),
        ("bad-3", r"✗ (Passed one, failed another|Fail) .*missed the rule “candidate-keeps-up”"),
        ("base", "– No verdict"),
        ("bad-2", r"\? (Partly|Not) passed .*had to keep up with another model"),
        ("ckpt", "✓ Pass"),
        ("default", r"✗ .*one of 2 set-ups only.* used on 2 servers"),
        ("idle", "– Voided"),
    ],
)
def test_a_verdict_goes_to_the_model_that_it_is_about(built, name, said):
    (path,) = model_pages(built, name)
    assert re.match(said, banner(path))


@pytest.mark.parametrize(("study", "model"), [("declared", "bad-1"), (f"{gates.GATE}.failed", "bad-3")])
def test_a_card_gives_the_verdict_to_the_same_model_as_the_site(lab, study, model):
    card = ModelCard(lab.govern("report", study, "--format", "model-card").out)
    assert (card.data.model_name, "**FAIL.**" in card.text) == (model, True)
    assert "a rule on it failed" in card.data.eval_results[0].metric_name
    assert "NO VERDICT" in lab.govern("report", study, "--format", "model-card", "--arm", "old").out


def test_a_gates_rule_can_reach_its_candidate_through_a_pairwise_judge(lab):
    frozen = Audit.of(Workspace(lab.root)).study(f"{gates.GATE}.failed").ledger.frozen
    on_old = Rule(**rule(arm="old", at_most=0.5))
    assert arm_judged(frozen, on_old) == "old"
    plan = frozen.plan.model_copy(update={"baseline": "candidate"})
    tasks = {"quiz": frozen.tasks["quiz"].model_copy(update={"compares": True})}
    assert arm_judged(frozen.model_copy(update={"plan": plan, "tasks": tasks}), on_old) == "candidate"


def test_a_gate_whose_latest_run_is_lost_does_not_show_the_pass_before_it(lab, built):
    report = lab.report(gates.GATE)
    assert [run["verdict"] for run in report["runs"]] == ["fail", "pass", report["verdict"]]
    said = banner(built / f"studies/{gates.GATE}/trend.html")
    assert said.startswith("✗ Does not verify The records of the latest run are lost.")
    assert "3 candidates so far" in said
    assert f"✗ Does not verify latest run {gates.GATE}" in read_page(built).words
    assert lab.findings("--site", built) == []


def test_a_voided_study_is_not_called_never_run(built):
    assert banner(built / "studies/voided/index.html").startswith("– Voided")


def test_only_a_record_holds_the_path_by_which_a_server_names_a_model(lab, built):
    holders = [name for name, data in contents(built).items() if FOLDER.encode() in data]
    assert holders
    assert [name for name in holders if not re.search(r"/\d{4}-", name)] == []
    assert "answered as '…/ckpt-real'" in read_page(built, f"{gates.GATE}.passed").words
    assert FOLDER not in lab.ok("report", f"{gates.GATE}.passed", "--format", "html").out
