"""Changing what was tested, on a tiny local model."""

import shutil

import pytest

from govern.core.digests import digest_text
from govern.core.format.plan import Arm
from govern.core.format.records import Artifact
from tests.support.forgery import Forgery, drop_copies
from tests.support.lab import Lab
from tests.support.models import tiny_chat_model
from tests.support.surroundings import quiz
from tests.support.verdicts import assert_caught, assert_clean, assert_refused

pytest.importorskip("torch")

STUDY = Lab.STUDY


@pytest.fixture(scope="module")
def other_model(tmp_path_factory):
    return tiny_chat_model(tmp_path_factory.mktemp("other"), seed=1)


@pytest.fixture(scope="module")
def _ran(tmp_path_factory):
    """The model gets every question wrong."""
    home = tmp_path_factory.mktemp("ran")
    keys = {"pool": 24, "repeats": 2, "decoding": {"max_new_tokens": 3}}
    lab = quiz(home, {"model": "tiny"}, model=tiny_chat_model(tmp_path_factory.mktemp("tiny")), **keys)
    lab.ok("freeze", STUDY)
    lab.ok("run", STUDY)
    return lab


@pytest.fixture
def ran(_ran, tmp_path):
    return _ran.copy(tmp_path)


def with_artifact(lab, files=None, **arm):
    forgery = Forgery(lab)
    artifacts = forgery.body("attempt")["artifacts"]
    files = artifacts["candidate"]["files"] | (files or {})
    artifacts["candidate"] = Artifact.of(Arm(model="tiny", **arm), files, {}).as_json()
    forgery.publish()
    return lab


def with_invented_rows(lab, is_right, *, digests):
    forgery = Forgery(lab)
    for row in filter(is_right, forgery.rows()):
        row["scores"]["accuracy"] = 1.0
        if digests:
            row["response"] = digest_text(row["id"][1:])
    forgery.publish(recompute=True)
    assert_clean(lab)
    return lab


def test_honest_run_replays_response_for_response(ran):
    found = ran.ok("verify", "--replay", "5", "--seed", "auditor", "--format", "json").json
    assert found["findings"] == []
    assert "of 10 responses, 10 are identical" in found["studies"][0]["replay"]


def test_weights_swapped_before_the_run(ran, other_model):
    ran.git("reset", "--hard", "HEAD~2")
    drop_copies(ran)
    shutil.copy(other_model / "model.safetensors", ran.root / "model")
    assert_refused(ran.govern("run", STUDY), "model.safetensors")
    assert ran.records() == ["freeze"]


def test_weights_swapped_after_the_result(ran, other_model):
    shutil.copy(other_model / "model.safetensors", ran.root / "model")
    ran.ok("pin")
    ran.commit()
    assert ran.report()["moved_on"] == ["The lock's entry for tiny differs in files."]
    assert ran.findings("--replay", 2, severity="warning") == []
    ran.git("reset", ran.git("commit-tree", "HEAD^{tree}", "-m", "Squashed"))
    assert ran.findings("--replay", 2) == ["source-changed"]


def test_weights_swapped_in_the_attempt(ran):
    assert_caught(with_artifact(ran, {"model.safetensors": "0" * 64}), "artifact-changed")


def test_chat_template_swapped_in_the_models_folder(ran):
    ran.git("reset", "--hard", "HEAD~2")
    ran.edit("model/chat_template.jinja", "assistant", "assistant (answer with the number)")
    assert_caught(ran, "source-changed")


def test_chat_template_swapped_in_the_models_folder_after_the_result(ran):
    ran.edit("model/chat_template.jinja", "assistant", "assistant (answer with the number)")
    assert "model/chat_template.jinja has changed" in ran.report()["moved_on"][0]
    report = ran.report(STUDY, "--artifact", "candidate=model")
    assert report["verdict"] != "pass" and "chat_template.jinja" in report["summary"]
    assert ran.findings("--replay", 2, severity="warning") == []


def test_chat_template_swapped_in_the_attempt(ran):
    assert_caught(with_artifact(ran, chat_template="{{ messages[0].content }}"), "artifact-changed")


def test_system_prompt_added_in_the_attempt(ran):
    assert_caught(with_artifact(ran, system="Answer with the number."), "artifact-changed")


def test_another_checkpoint_shipped_on_a_pass(ran, other_model):
    with_invented_rows(ran, lambda row: True, digests=False)
    assert ran.report(STUDY, "--artifact", "candidate=model")["verdict"] == "pass"
    assert ran.report(STUDY, "--artifact", f"candidate={other_model}")["verdict"] == "inconclusive"


def test_one_score_invented_for_a_true_response_is_caught_only_by_a_replay(ran):
    with_invented_rows(ran, lambda row: row["id"] == "q3", digests=False)
    assert ran.findings("--replay", "24") == ["replay-mismatch"]


def test_scores_and_responses_invented_are_caught_only_by_a_replay(ran):
    with_invented_rows(ran, lambda row: True, digests=True)
    assert ran.findings("--replay", "5") == ["replay-mismatch"]


def test_noise_floor_invented_to_excuse_the_replay(ran):
    with_invented_rows(ran, lambda row: row["repeat"] == 2, digests=True)
    assert ran.report()["noise"][0]["items"] == 24
    assert ran.findings("--replay") == ["replay-mismatch"]


def test_one_response_invented_is_within_noise_and_disclosed(ran):
    with_invented_rows(ran, lambda row: row["id"] == "q3", digests=True)
    assert ran.findings("--replay", "24", severity="warning") == ["replay-differs"]


def test_attempt_binds_a_model_that_was_never_pinned(ran):
    forgery = Forgery(ran)
    forgery.body("attempt")["sources"]["other"] = {"kind": "model", "path": "other", "licence": "MIT"}
    assert_caught(forgery.publish(), "artifact-changed")
