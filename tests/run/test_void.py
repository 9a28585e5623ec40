import json
import shutil

import pytest

from govern.core.changes import changes_between
from govern.core.format.frozen import Frozen
from tests.support.forgery import Forgery
from tests.support.lab import Lab
from tests.support.server import ChatServer, error

ITEMS = [{"id": f"q{n}", "question": f"Say {n}.", "answer": str(n)} for n in range(12)]
REGISTRY = {
    "sources": {"said": {"kind": "dataset", "path": "said.jsonl", "licence": "MIT"}},
    "endpoints": {
        "say": {
            "title": "Saying a number",
            "source": "said",
            "fields": {"id": "id", "prompt": "question", "answer": "answer"},
            "scorer": {"kind": "exact"},
            "limits": "It is a toy.",
        }
    },
}
VOID = ("run", "study", "--void", "--reason", "The server was down.")


def right(call):
    return call.prompt[4:-1]


def down(call):
    return error(400) if call.prompt.startswith("Say") and call.prompt[4].isdigit() else "Hello."


@pytest.fixture(scope="module")
def servers():
    with ChatServer() as first, ChatServer(right) as second:
        yield first, second


@pytest.fixture(scope="module")
def _stuck(servers, tmp_path_factory):
    """An attempt whose server answered nothing."""
    plan = {
        "arms": {"base": {"trivial": "echo"}, "candidate": {"url": servers[0].url, "name": "mock"}},
        "endpoints": {"say": {"items": "all"}},
        "rules": [{"id": "right", "metric": "say.accuracy", "arm": "candidate", "at_least": 0.5}],
    }
    lab = Lab.of(tmp_path_factory.mktemp("stuck"), REGISTRY, plan, {"said.jsonl": ITEMS})
    lab.ok("freeze", "study")
    servers[0].script = down
    done = lab.govern("run", "study")
    assert done.code == 2
    assert "govern run study --void" in done.err
    return lab


@pytest.fixture
def stuck(_stuck, servers, tmp_path):
    servers[0].script = down
    return _stuck.copy(tmp_path)


def move(lab, servers):
    lab.edit_plan(servers[0].url, servers[1].url, "study")
    return lab.ok("amend", "study", "--reason", "Another port.")


def test_a_voided_attempt_is_not_used_up_and_is_a_caution(stuck, servers):
    stuck.ok(*VOID)
    stuck.ok(*VOID)
    assert stuck.report("study")["verdict"] == "inconclusive"
    servers[0].script = right
    stuck.ok("run", "study")
    report = stuck.report("study")
    assert (report["verdict"], report["attempt"]) == ("pass", 1)
    assert [one for one in report["warnings"] if "voided" in one and "The server was down." in one]
    assert stuck.records("study") == ["freeze", "attempt", "void", "attempt", "result"]
    assert stuck.findings(severity="warning") == ["voided"]
    stuck.ok("site")


@pytest.mark.parametrize("amend_first", [False, True])
def test_a_new_address_binds_whether_it_is_amended_before_or_after_the_void(stuck, servers, amend_first):
    if amend_first:
        assert "Next: govern run study --void" in move(stuck, servers).err
    stuck.ok(*VOID)
    if not amend_first:
        assert "post hoc" not in move(stuck, servers).err
    stuck.ok("run", "study")
    report = stuck.report("study")
    assert (report["verdict"], report["amendments"][0]["post_hoc"]) == ("pass", False)
    assert stuck.findings(severity="warning") == ["voided"]


@pytest.mark.parametrize("then_move", [False, True])
def test_a_threshold_lowered_after_a_void_is_post_hoc(stuck, servers, then_move):
    stuck.ok(*VOID)
    stuck.edit_plan('"at_least": 0.5', '"at_least": 0.01', "study")
    assert "post hoc" in stuck.ok("amend", "study", "--reason", "Easier.").err
    if then_move:  # This amendment lists only the address, but its plan still has the lower threshold.
        assert "post hoc" in move(stuck, servers).err
    servers[0].script = lambda call: right(call) if call.prompt in ("Say 1.", "Say 2.") else "no"
    stuck.ok("run", "study")
    report = stuck.report("study")
    assert (report["verdict"], report["rules"][0]["rule"]["at_least"]) == ("fail", 0.5)
    assert report["exploratory"][0]["verdict"] == "pass"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_an_attempt_with_a_response_cannot_be_voided(stuck, servers, is_deleted):
    servers[0].script = lambda call: "no" if call.prompt == "Say 1." else down(call)
    assert "--void" not in stuck.govern("run", "study").err
    for journal in stuck.root.glob(".govern/**/responses-*.jsonl") if is_deleted else ():
        journal.unlink()
    done = stuck.govern(*VOID)
    assert done.code == 2
    assert "has stored responses" in done.err


def test_answers_in_a_packed_job_stop_a_void(stuck, servers):
    stuck.ok("run", "study", "--pack", stuck.home / "job")
    servers[0].script = right
    stuck.ok("work", stuck.home / "job")
    assert "--collect" in stuck.govern(*VOID).err
    shutil.rmtree(stuck.home / "job")
    stuck.ok(*VOID)
    said = " ".join(stuck.report("study")["warnings"])
    assert "did not have its work at hand. govern cannot check that nobody saw a response" in said


def test_a_result_cannot_be_voided(stuck, servers):
    servers[0].script = lambda call: "no"
    stuck.ok("run", "study")
    assert "no unfinished attempt" in stuck.govern(*VOID).err
    forgery = Forgery(stuck, "study")
    void = {"kind": "void", "attempt": "", "reason": "Nothing was seen."}
    forgery.records.append({**forgery.record("attempt"), "time": forgery.records[-1]["time"], "body": void})
    assert forgery.publish().findings() == ["out-of-order"]


def test_a_fail_that_is_replaced_by_a_void_shows_in_the_history(stuck, servers):
    servers[0].script = lambda call: "no"
    stuck.ok("run", "study")
    forgery = Forgery(stuck, "study")
    del forgery.record("result")["rows"]
    forgery.record("result")["body"] = {"kind": "void", "attempt": "", "reason": "Nothing was seen."}
    forgery.sign().lab.commit()
    assert "history-rewritten" in stuck.findings()


def test_an_amendment_cannot_hide_another_pool_behind_a_new_address(stuck, servers):
    stuck.ok(*VOID)
    move(stuck, servers)
    forgery = Forgery(stuck, "study")
    forgery.body("amendment")["frozen"]["tasks"]["say"]["approximations"] = ["Another scorer."]
    pair = (
        Frozen.model_validate_json(json.dumps(forgery.body(k)["frozen"])) for k in ("freeze", "amendment")
    )
    assert len(changes_between(*pair)) == 1
    assert "post-hoc" in forgery.publish().findings(severity="warning")


def test_only_a_second_signer_voids_an_attempt_that_needs_an_independent_run(stuck):
    runner = stuck.enrol("runner")
    forgery = Forgery(stuck, "study")
    forgery.body("freeze")["frozen"]["policy"]["require"] = ["independent-run"]
    forgery.publish()
    assert "only a second signer" in stuck.govern(*VOID).err
    stuck.ok(*VOID, "--key", runner)


def test_a_runner_refuses_the_next_attempt_if_the_voided_one_had_answers(stuck, servers, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(stuck.home / "state"))
    runner, job = stuck.enrol("runner"), stuck.home / "job"
    stuck.ok(*VOID)
    stuck.ok("run", "study", "--pack", job)
    servers[0].script = lambda call: "no"
    stuck.ok("work", job, "--key", runner)
    shutil.rmtree(job)
    stuck.ok(*VOID)
    stuck.ok("run", "study", "--pack", job)
    assert "has stored answers for it" in stuck.govern("work", job, "--key", runner).err


@pytest.mark.parametrize("options", [("--void",), ("--reason", "Why."), (*VOID[2:], "--finish")])
def test_void_needs_a_reason_and_nothing_else(_stuck, options):
    assert _stuck.govern("run", "study", *options).code == 2
    assert _stuck.records("study") == ["freeze", "attempt"]
